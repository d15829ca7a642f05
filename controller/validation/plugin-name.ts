import type { Path } from '../api/paths.ts';
import { isPluginName, PLUGIN_CONFIG_MAP } from '../api/plugins.ts';
import type { Problem } from '../api/problem.ts';
import { refusal } from './rule.ts';
import { showValue } from './suggest.ts';

/** Whether a plugin is configured shows only when it is called. A name of another form never can be. */
export function pluginNameProblems(name: string, path: Path): Problem[] {
  if (isPluginName(name)) return [];
  const hint = `write OWNER/NAME, as in the ConfigMap ${PLUGIN_CONFIG_MAP}`;
  return [refusal('InvalidValue', path, `${showValue(name)} is not the name of a plugin`, hint)];
}
