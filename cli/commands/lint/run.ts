import { settingsFrom, type SettingValues } from '../../../controller/api/settings.ts';
import { readManifests } from '../../manifests/read.ts';
import { chooseTargets, type SchemaOptions } from './choose-schema.ts';
import { lintApplication, type Report } from './lint-application.ts';
import { formatAnnotations, formatSarif, repositoryRoot } from './pull-request-formats.ts';
import { formatJson, formatSummary, formatText } from './report.ts';
import { withoutUnrelated } from './unrelated-files.ts';

const FORMATS = {
  text: formatText,
  json: formatJson,
  sarif: (report: Report): string => formatSarif(report, repositoryRoot()),
  github: (report: Report): string => formatAnnotations(report, repositoryRoot()),
};

export interface LintOptions extends SchemaOptions, Partial<Pick<SettingValues, 'compat' | 'droppedFields'>> {
  readonly filename?: readonly string[];
  readonly recursive: boolean;
  readonly output: keyof typeof FORMATS;
  readonly complete?: boolean;
  readonly skipUnrelated?: boolean;
  readonly strict?: boolean;
  readonly namespace?: string;
}

/** Returns the exit code. */
export async function runLint(paths: readonly string[], options: LintOptions): Promise<number> {
  const sources = [...(options.filename ?? []), ...paths];
  if (sources.length === 0) throw new Error('name what to check: -f FILE, -f FOLDER, or -f - for standard input');

  const { output, namespace, complete } = options;
  const targets = await chooseTargets(options);
  const read = await readManifests(sources, { recursive: options.recursive });
  const report = lintApplication(options.skipUnrelated ? withoutUnrelated(read) : read, targets, {
    settings: settingsFrom(options),
    namespace,
    complete,
  });

  process.stdout.write(FORMATS[output](report));
  // A clean run prints no count, unless it is clean only because there was nothing to check.
  if (output !== 'json' && (report.findings.length > 0 || report.checked === 0)) console.error(formatSummary(report));
  return Number(report.findings.some(({ severity }) => severity === 'error' || options.strict));
}
