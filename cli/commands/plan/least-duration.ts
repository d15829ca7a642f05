import { isComparison } from '../../../controller/analysis/compare/metric.ts';
import { fewestWindows } from '../../../controller/analysis/compare/sequential-test.ts';
import { readComparison } from '../../../controller/analysis/compare/settings.ts';
import { limitsOf, plannedCount } from '../../../controller/analysis/limits.ts';
import { parseDuration } from '../../../controller/api/time.ts';
import type { AnalysisRunSpec, Metric } from '../../../controller/api/types.ts';

/** The shortest time in which an AnalysisRun can succeed. Infinity if it measures until it is stopped. */
export function leastRunMs({ metrics, args = [] }: AnalysisRunSpec): number {
  const filled = <Value>(written: Value): Value | string =>
    typeof written !== 'string'
      ? written
      : written.replace(/\{\{\s*args\.(\S+?)\s*\}\}/g, (_, name) => args.find((arg) => arg.name === name)?.value ?? '');
  const ofMetric = (written: Metric): number => {
    const { count, consecutiveSuccessLimit, interval, initialDelay } = written;
    const metric = { ...written, count: filled(count), consecutiveSuccessLimit: filled(consecutiveSuccessLimit) };
    const measurements = Math.min(plannedCount(metric), limitsOf(metric).consecutiveSuccessLimit || Infinity);
    if (measurements === Infinity) return Infinity;
    const [gap, delay] = [interval, initialDelay].map((text) => parseDuration(filled(text) ?? '0'));
    if (isComparison(metric))
      return (delay ?? 0) + fewestWindows(readComparison(metric, metrics).comparison) * (gap ?? 0);
    return (delay ?? 0) + (measurements - 1) * (gap ?? 0);
  };
  return Math.max(0, ...metrics.map(ofMetric));
}
