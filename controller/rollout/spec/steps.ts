// What a canary's steps ask for at a given index.
import type { CanaryStep, CanaryStrategy, SetCanaryScale } from '../../api/types.ts';
import type { ManagedRoute } from '../../traffic/core/router.ts';

/** In the order in which they decide when a step that has several is complete. */
export const STEP_KINDS = [
  'pause',
  'setCanaryScale',
  'setWeight',
  'experiment',
  'analysis',
  'setHeaderRoute',
  'setMirrorRoute',
  'plugin',
] as const;

export type StepKind = (typeof STEP_KINDS)[number];

/** The field that names a step which sets several. */
export function kindOf(step: CanaryStep): StepKind | undefined {
  return STEP_KINDS.find((kind) => step[kind] !== undefined);
}

export function maxWeightOf(canary: CanaryStrategy): number {
  const written = canary.trafficRouting?.maxTrafficWeight ?? 0;
  return written > 0 ? written : 100;
}

/** The last `setWeight` at or before the index. Past the last step, and without steps, it is the maximum. */
export function stepWeight(canary: CanaryStrategy, index: number): number {
  const steps = canary.steps ?? [];
  if (index >= steps.length) return maxWeightOf(canary);
  return steps.slice(0, index + 1).findLast((step) => step.setWeight !== undefined)?.setWeight ?? 0;
}

export function canaryScaleAt(canary: CanaryStrategy, index: number): SetCanaryScale | undefined {
  const steps = canary.steps ?? [];
  if (index >= steps.length) return undefined;
  const scale = steps.slice(0, index + 1).findLast((step) => step.setCanaryScale !== undefined)?.setCanaryScale;
  return scale?.matchTrafficWeight === true ? undefined : scale;
}

/** The header and mirror routes that the steps so far leave in place, in their order of precedence. */
export function routesAt(canary: CanaryStrategy, index: number): ManagedRoute[] {
  const routes = new Map<string, ManagedRoute>();
  const record = (route: ManagedRoute, matches: readonly unknown[] = []): void => {
    if (matches.length > 0) routes.set(route.name, route);
    else routes.delete(route.name);
  };
  for (const { setHeaderRoute: header, setMirrorRoute: mirror } of (canary.steps ?? []).slice(0, index + 1)) {
    if (header !== undefined) record({ name: header.name ?? '', header }, header.match);
    if (mirror !== undefined) record({ name: mirror.name, mirror }, mirror.match);
  }
  return (canary.trafficRouting?.managedRoutes ?? []).flatMap(({ name }) => routes.get(name) ?? []);
}

export function describeStep(step: CanaryStep): string {
  const kind = kindOf(step);
  switch (kind) {
    case 'setWeight':
      return `setWeight: ${step.setWeight}`;
    case 'pause':
      return step.pause?.duration === undefined ? 'pause' : `pause: ${step.pause.duration}`;
    case 'setCanaryScale': {
      const fields = Object.entries(step.setCanaryScale ?? {}).map(([key, value]) => `${key}: ${String(value)}`);
      return `setCanaryScale{${fields.join(', ')}}`;
    }
    case 'setHeaderRoute':
    case 'setMirrorRoute':
    case 'plugin':
      return `${kind}: ${step[kind]?.name ?? ''}`;
    default:
      return kind ?? 'invalid';
  }
}

/** Whether the steps up to this one ask for any pod of the canary. */
export function hasCanaryPodsAt(canary: CanaryStrategy, index: number): boolean {
  const scale = canaryScaleAt(canary, index);
  return (scale?.replicas ?? scale?.weight ?? stepWeight(canary, index)) > 0;
}
