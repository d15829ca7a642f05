import { setTimeout as delay } from 'node:timers/promises';

export type Truthy<Value> = Exclude<Value, false | 0 | '' | null | undefined>;

export interface WaitOptions {
  readonly timeoutMs?: number;
}

/** Generous, because it is only ever spent on a failure. */
export const DEFAULT_TIMEOUT_MS = 90_000;
/** For a whole test or command, whose time grows with all else that the machine does. It ends only what is stuck. */
export const WHOLE_JOB_TIMEOUT_MS = 900_000;

/** Polls what cannot be watched, until it is truthy. An error thrown by `probe` ends the wait. */
export async function eventually<Value>(
  what: string,
  probe: () => Value | Promise<Value>,
  { timeoutMs = DEFAULT_TIMEOUT_MS }: WaitOptions = {},
): Promise<Truthy<Value>> {
  const deadline = performance.now() + timeoutMs;
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 1.5, 200)) {
    const value = await probe();
    if (value) return value as Truthy<Value>;
    if (performance.now() > deadline) throw new Error(`Waited ${timeoutMs / 1000} s in vain for ${what}`);
    await delay(pauseMs);
  }
}
