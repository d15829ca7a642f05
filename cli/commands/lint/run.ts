import { settingsFrom, type SettingValues } from '../../../controller/api/settings.ts';
import { readManifests } from '../../manifests/read.ts';
import { chooseSchema, type SchemaOptions } from './choose-schema.ts';
import { lintManifests } from './lint-manifests.ts';
import { formatJson, formatSummary, formatText } from './report.ts';

export interface LintOptions extends SchemaOptions, Partial<Pick<SettingValues, 'compat' | 'droppedFields'>> {
  readonly filename?: readonly string[];
  readonly recursive: boolean;
  readonly output: 'text' | 'json';
  readonly strict?: boolean;
  readonly namespace?: string;
}

/** Returns the exit code. */
export async function runLint(paths: readonly string[], options: LintOptions): Promise<number> {
  const sources = [...(options.filename ?? []), ...paths];
  if (sources.length === 0) throw new Error('name what to check: -f FILE, -f FOLDER, or -f - for standard input');

  const { namespace } = options;
  const schema = await chooseSchema(options);
  const read = await readManifests(sources, { recursive: options.recursive });
  const result = lintManifests(read, {
    ...schema,
    settings: settingsFrom(options),
    namespace,
  });

  if (options.output === 'json') process.stdout.write(formatJson(result, schema.podSchema.kubernetes));
  else {
    process.stdout.write(formatText(result));
    // A clean run prints nothing, unless it is clean only because there was nothing to check.
    if (result.findings.length > 0 || result.checked === 0) console.error(formatSummary(result));
  }
  return Number(result.findings.some(({ severity }) => severity === 'error' || options.strict));
}
