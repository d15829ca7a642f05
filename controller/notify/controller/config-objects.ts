import { parseLabelSelector } from '../../api/label-selector.ts';
import type { KubeObject, StringMap } from '../../api/objects.ts';
import { type Config, readConfig } from '../config.ts';

/** A ConfigMap or a Secret. Only a manifest has `stringData`. */
export interface DataObject extends KubeObject {
  readonly data?: StringMap;
  readonly stringData?: StringMap;
}

export function configOf(configMap: DataObject, secret: DataObject | undefined, selfService?: string): Config {
  const decoded = Object.entries(secret?.data ?? {}).map(
    ([key, value]) => [key, Buffer.from(value, 'base64').toString()] as const,
  );
  const secrets = { ...Object.fromEntries(decoded), ...secret?.stringData };
  return readConfig({ data: configMap.data ?? {}, secrets, selfService, parseSelector: parseLabelSelector });
}
