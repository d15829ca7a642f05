import { parseLabelSelector } from '../../api/label-selector.ts';
import type { KubeObject, StringMap } from '../../api/objects.ts';
import { type Config, type ConfigSource, readConfig } from '../config.ts';

/** A ConfigMap or a Secret. Only a manifest has `stringData`. */
export interface DataObject extends KubeObject {
  readonly data?: StringMap;
  readonly stringData?: StringMap;
}

export function configSourceOf(
  configMap: DataObject,
  secret: DataObject | undefined,
  selfService?: string,
): ConfigSource {
  const decoded = Object.entries(secret?.data ?? {}).map(
    ([key, value]) => [key, Buffer.from(value, 'base64').toString()] as const,
  );
  const secrets = { ...Object.fromEntries(decoded), ...secret?.stringData };
  return { data: configMap.data ?? {}, secrets, selfService, parseSelector: parseLabelSelector };
}

export function configOf(...objects: Parameters<typeof configSourceOf>): Config {
  return readConfig(configSourceOf(...objects));
}
