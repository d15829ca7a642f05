// The metric `plugin: {outrider/compare: …}`, of which the CRD checks nothing.
import { withoutNulls } from '../../api/json.ts';
import { type Path, valueAt } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { Metric } from '../../api/types.ts';
import { newestPodSchema } from '../../schema/bundled-schemas.ts';
import { provider } from '../../schema/kinds/providers.ts';
import { checkStructure } from '../../schema/structure.ts';
import { caution, refusal } from '../../validation/rule.ts';
import { isComparison } from '../compare/metric.ts';
import { QUERY_FIELDS, readComparison, SETTINGS_PATH } from '../compare/settings.ts';
import { SECRET_STAND_IN } from '../resolve-metric.ts';

const IGNORED = [
  'successCondition',
  'failureCondition',
  'failureLimit',
  'inconclusiveLimit',
  'consecutiveSuccessLimit',
] as const;

/** `metric` has a stand-in for each argument whose value is not known yet. */
export function* comparisonProblems(metric: Metric, path: Path): Generator<Problem> {
  if (!isComparison(metric)) return;
  const { comparison, problems } = readComparison(metric);
  for (const problem of problems) {
    const found = valueAt(metric, problem.path);
    const isOpen = problem.code === 'InvalidValue' && typeof found === 'string' && found.includes(SECRET_STAND_IN);
    if (!isOpen) yield { ...problem, path: [...path, ...problem.path] };
  }
  for (const field of IGNORED.filter((it) => metric[it] !== undefined)) {
    yield caution('NoEffect', [...path, field], 'a comparison ignores this', '`toleratedRatio` decides; remove it');
  }

  const settings = [...path, ...SETTINGS_PATH];
  for (const field of QUERY_FIELDS.filter((it) => /\bi?rate\s*\(/.test(comparison[it]))) {
    const message = 'rate() gives events a second, but a comparison needs their number';
    yield caution('InvalidValue', [...settings, field], message, 'write increase()');
  }
  const { source, connection } = comparison;
  for (const field of ['query', 'rangeQuery'].filter((it) => it in connection)) {
    const hint = 'write `badQuery` and `totalQuery` beside it';
    yield refusal('UnknownField', [...settings, source, field], 'a comparison has two queries of its own', hint);
  }
  const pods = newestPodSchema();
  const check = { schema: provider, definitions: pods.definitions, path: [], context: { root: provider, ...pods } };
  for (const problem of checkStructure(withoutNulls({ [source]: connection }), check)) {
    yield { ...problem, path: [...settings, ...problem.path] };
  }
}
