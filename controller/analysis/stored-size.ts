// Keeps a run small enough for etcd, whatever its providers return.
import { memoize } from '../api/memoize.ts';
import type { StringMap } from '../api/objects.ts';
import type { AnalysisRun, Measurement, MetricResult } from '../api/types.ts';
import { PROGRESS_KEY } from './compare/progress.ts';

/** For the results of all metrics, whatever the retention rules. */
const MOST_RESULT_BYTES = 750_000;
/** For the spec and the results together. etcd refuses an object of more than 1.5 MiB. */
const MOST_RUN_BYTES = 1_300_000;
/** Times and the names of Jobs are shorter, and stay whole. */
const SHORTEST_CUT = 64;

/** The API server stores each of these characters as an escape of six bytes. */
function storedBytes(value: object): number {
  const json = JSON.stringify(value);
  return Buffer.byteLength(json) + 5 * (json.match(/[<>&\u2028\u2029]/g)?.length ?? 0);
}

const specBytes = memoize(storedBytes);

/** What one metric's result may take. */
export function bytesPerMetric({ spec }: AnalysisRun): number {
  return Math.min(MOST_RESULT_BYTES, MOST_RUN_BYTES - specBytes(spec)) / spec.metrics.length;
}

/** How many of the newest `most` measurements fit in `bytes`. The latest one is always kept. */
export function countThatFit({ measurements = [], ...rest }: MetricResult, most: number, bytes: number): number {
  const newest = measurements.slice(-most);
  let left = bytes - storedBytes(rest);
  const tooMany = newest.findLastIndex((it) => (left -= storedBytes(it)) < 0);
  return Math.max(newest.length - 1 - tooMany, Math.min(newest.length, 1));
}

function cutTo<Holder extends Pick<Measurement, 'message' | 'value' | 'metadata'>>(length: number, it: Holder): Holder {
  const cut = (text: string): string => (text.length > length ? `${text.slice(0, length)}…` : text);
  const cutAll = (map: StringMap): StringMap =>
    Object.fromEntries(Object.entries(map).map(([k, v]) => [k, k === PROGRESS_KEY ? v : cut(v)]));
  const { message, value, metadata } = it;
  return {
    ...it,
    ...(message && { message: cut(message) }),
    ...(value && { value: cut(value) }),
    ...(metadata && { metadata: cutAll(metadata) }),
  };
}

/** Shortens the texts of a result that is too large even with the few measurements that it must keep. */
export function shortened(whole: MetricResult, bytes: number): MetricResult {
  let result = whole;
  for (let length = 4096; length >= SHORTEST_CUT && storedBytes(result) > bytes; length /= 2) {
    result = { ...cutTo(length, whole), measurements: whole.measurements?.map((it) => cutTo(length, it)) };
  }
  return result;
}
