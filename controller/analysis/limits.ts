import type { Metric } from '../api/types.ts';
import { isComparison } from './compare/metric.ts';

export interface Limits {
  /** As written; 0 when unset. */
  readonly count: number;
  /** -1 turns the check off. */
  readonly failureLimit: number;
  readonly inconclusiveLimit: number;
  readonly consecutiveErrorLimit: number;
  /** 0 turns the check off. */
  readonly consecutiveSuccessLimit: number;
}

export const LIMIT_FIELDS = [
  'count',
  'failureLimit',
  'inconclusiveLimit',
  'consecutiveErrorLimit',
  'consecutiveSuccessLimit',
] as const;

export function parseWholeNumber(written: number | string): number | undefined {
  if (typeof written === 'number') return written;
  return /^[-+]?\d{1,15}$/.test(written) ? Number(written) : undefined;
}

/** A string that is no number counts as 0. */
export function limitsOf(metric: Metric): Limits {
  const limits = {
    count: parseWholeNumber(metric.count ?? 0) ?? 0,
    failureLimit: parseWholeNumber(metric.failureLimit ?? 0) ?? 0,
    inconclusiveLimit: parseWholeNumber(metric.inconclusiveLimit ?? 0) ?? 0,
    consecutiveErrorLimit: parseWholeNumber(metric.consecutiveErrorLimit ?? 4) ?? 0,
    consecutiveSuccessLimit: parseWholeNumber(metric.consecutiveSuccessLimit ?? 0) ?? 0,
  };
  if (!isComparison(metric)) return limits;
  // A comparison's first verdict ends it. Every window before that is Inconclusive.
  return { ...limits, failureLimit: 0, consecutiveSuccessLimit: 1, inconclusiveLimit: Math.max(limits.count - 1, 0) };
}

/** How many measurements the metric takes, not counting errors. Infinity if it runs until it is stopped. */
export function plannedCount(metric: Metric): number {
  const { count } = limitsOf(metric);
  if (count > 0) return count;
  return metric.interval ? Infinity : 1;
}
