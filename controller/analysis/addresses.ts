// Whether a run's metrics are aimed at a Service or a revision, which they then cannot measure before it serves.
import { spend } from '../api/budget.ts';
import type { AnalysisRunSpec, Metric } from '../api/types.ts';
import { isComparison } from './compare/metric.ts';
import { checkRun } from './run-rules.ts';
import { mapStrings } from './substitute.ts';

function wordsOf({ provider }: Metric, separators: RegExp): string[] {
  const texts: string[] = [];
  mapStrings(provider, (text) => String(texts.push(text)));
  const text = texts.join(' ');
  spend(text.length / 4);
  return text.split(separators);
}

/** The first metric that names one of the Services or the hash, as a clause. */
export function aimAt(
  spec: AnalysisRunSpec,
  { services, hash }: { readonly services: readonly string[]; readonly hash?: string },
): string | undefined {
  const checked = checkRun(spec);
  for (const { metric, dryRun } of checked.ok ? checked.metrics : []) {
    if (dryRun) continue;
    const service = wordsOf(metric, /[^a-z\d-]+/i).find((word) => services.includes(word));
    if (service !== undefined) return `metric '${metric.name}' addresses the Service ${service}`;
    if (hash !== undefined && isComparison(metric)) return `metric '${metric.name}' compares the canary with stable`;
    // To a Job a hash is only a label, as for a migration that must come before the new pods.
    if (hash !== undefined && metric.provider.job === undefined && wordsOf(metric, /[^a-z\d]+/i).includes(hash))
      return `metric '${metric.name}' addresses the canary's hash`;
  }
  return undefined;
}
