// What a HorizontalPodAutoscaler or a KEDA ScaledObject scales.
import type { JsonObject } from '../../controller/api/json.ts';
import { valueAt } from '../../controller/api/paths.ts';
import { defineResource } from '../../controller/api/resources.ts';

const HPAS = defineResource('autoscaling/v2', 'horizontalpodautoscalers', 'HorizontalPodAutoscaler');
const SCALED_OBJECTS = defineResource('keda.sh/v1alpha1', 'scaledobjects', 'ScaledObject');
export const AUTOSCALERS = [HPAS, SCALED_OBJECTS];
export const SCALE_TARGET = ['spec', 'scaleTargetRef'];

export interface ScaleTarget {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
}

export function textAt(object: JsonObject, ...path: string[]): string | undefined {
  const value = valueAt(object, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** Undefined for any other kind of object. */
export function scaleTargetOf(object: JsonObject): ScaleTarget | undefined {
  const { group } = defineResource(textAt(object, 'apiVersion') ?? '', '', '');
  const name = textAt(object, ...SCALE_TARGET, 'name');
  if (name === undefined || !AUTOSCALERS.some((it) => it.group === group && it.kind === object.kind)) return undefined;
  // These are KEDA's defaults. A HorizontalPodAutoscaler without a kind is refused by the API server.
  const apiVersion = textAt(object, ...SCALE_TARGET, 'apiVersion') ?? 'apps/v1';
  return { ...defineResource(apiVersion, '', textAt(object, ...SCALE_TARGET, 'kind') ?? 'Deployment'), name };
}
