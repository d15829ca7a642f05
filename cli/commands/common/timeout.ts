/** Node's timers end at once if they are asked for more. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** No time, or 0, means no limit. */
export function timeoutSignal(ms: number | undefined): AbortSignal | undefined {
  return ms ? AbortSignal.timeout(Math.min(Math.ceil(ms), LONGEST_TIMER_MS)) : undefined;
}
