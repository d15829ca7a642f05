// A window that repeats, such as every weekend. Both ends are cron expressions, so both follow the wall clock when
// daylight saving time changes.
import { Cron } from 'croner';

export interface Window {
  readonly starts: Cron;
  readonly ends: Cron;
}

export interface WindowState {
  readonly open: boolean;
  /** When it next opens or closes. */
  readonly changesAt?: number;
}

/** Undefined unless the text has five fields and names a time that comes. */
export function parseCron(text: string, timezone: string): Cron | undefined {
  if (text.length > 200 || text.split(/\s+/).length !== 5) return undefined;
  try {
    const cron = new Cron(text, { timezone });
    return cron.nextRun(new Date(0)) === null ? undefined : cron;
  } catch {
    return undefined;
  }
}

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** Every Rollout under a window asks in each pass, and the answer stands until the window next changes. */
const known = new WeakMap<Window, WindowState & { readonly since: number }>();

export function windowAt(window: Window, now: number): WindowState {
  const state = known.get(window);
  if (state !== undefined && state.since <= now && now < (state.changesAt ?? Infinity)) return state;
  // `previousRuns` leaves out the second that it is given.
  const last = (cron: Cron): number =>
    cron.previousRuns(1, new Date(Math.floor(now / 1000) * 1000 + 1000))[0]?.getTime() ?? -Infinity;
  const open = last(window.starts) >= last(window.ends);
  const changesAt = (open ? window.ends : window.starts).nextRun(new Date(now))?.getTime();
  known.set(window, { open, changesAt, since: now });
  return { open, changesAt };
}
