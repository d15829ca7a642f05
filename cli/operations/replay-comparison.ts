// Tries a comparison on the past, since one window alone decides little: as if it had begun `count` windows ago.
import { readComparison } from '../../controller/analysis/compare/settings.ts';
import { measure } from '../../controller/analysis/providers/measure.ts';
import type { MeasureDependencies } from '../../controller/analysis/providers/provider.ts';
import type { MeasurementRequest } from '../../controller/analysis/questions.ts';
import { describeProblem } from '../../controller/api/problem.ts';
import type { Measurement, Metric } from '../../controller/api/types.ts';

export async function replay(
  request: MeasurementRequest,
  metric: Metric,
  dependencies: MeasureDependencies,
): Promise<Pick<Measurement, 'phase' | 'value' | 'message'>> {
  const { comparison, problems } = readComparison(metric);
  if (problems.length > 0) return { phase: 'Error', message: problems.map(describeProblem).join('; ') };
  const now = dependencies.now();
  let measurements: Measurement[] = [];
  for (let left = comparison.mostWindows - 1; ; left--) {
    const status = { phase: 'Running', metricResults: [{ name: metric.name, phase: 'Running', measurements }] };
    const asOf = now - left * comparison.windowMs;
    const answer = await measure({ ...request, run: { ...request.run, status } }, { ...dependencies, asOf });
    if (answer.kind === 'unresolvable') return { phase: 'Error', message: answer.message };
    const { phase, value, message } = answer.measurement;
    if (phase !== 'Inconclusive' || left === 0) return { phase, value, message };
    measurements = [answer.measurement];
  }
}
