// The names by which manifests and the ConfigMap refer to plugins.
import type { Metric } from './types.ts';

export const PLUGIN_CONFIG_MAP = 'argo-rollouts-config';

/** `owner/name`. It becomes part of a file's path, so the name is not dots alone. */
export function isPluginName(name: string): boolean {
  return /^[a-z\d-]+\/(?!\.+$)[\w.-]+$/i.test(name);
}

/** The Go plugin that takes this metric's measurements. Names under `outrider/` are kept for what is built in. */
export function goPluginOf({ provider }: Metric): string | undefined {
  return Object.keys(provider?.plugin ?? {}).find((name) => !name.startsWith('outrider/'));
}
