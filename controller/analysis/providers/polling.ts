import { parseTime } from '../../api/time.ts';
import type { Measurement } from '../../api/types.ts';

export const SHORTEST_POLL_MS = 1000;

export const ageOf = ({ startedAt }: Measurement, now: number): number =>
  Math.max(now - (parseTime(startedAt) ?? now), 0);

/** Polls often at first, to notice quick work soon, and less often as the work goes on. */
export function pollDelay(measurement: Measurement, now: number, longestMs: number): number {
  const delay = 1000 * Math.floor(Math.sqrt(ageOf(measurement, now) / 1000));
  return Math.max(Math.min(delay, longestMs), SHORTEST_POLL_MS);
}
