// Times are milliseconds since the epoch in code, and RFC 3339 text with whole seconds in objects.

export function formatTime(ms: number): string {
  return new Date(Math.floor(ms / 1000) * 1000).toISOString().replace('.000Z', 'Z');
}

export function parseTime(text: string | null | undefined): number | undefined {
  const ms = text == null ? NaN : Date.parse(text);
  return Number.isNaN(ms) ? undefined : ms;
}

const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
/** Go counts nanoseconds in 64 bits: about 292 years. */
const LONGEST_MS = 2 ** 63 / 1e6;
const LONGEST_TEXT = 256;

/** A Go duration such as `90s` or `-1h30m`, in milliseconds. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[-+]/, '');
  if (unsigned === '0') return 0;
  if (unsigned === '' || text.length > LONGEST_TEXT) return undefined;

  const term = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/y;
  let total = 0;
  while (term.lastIndex < unsigned.length) {
    const match = term.exec(unsigned);
    if (match === null) return undefined;
    total += Number(match[1]) * (UNIT_MS[match[2] ?? ''] ?? NaN);
  }
  if (total > LONGEST_MS) return undefined;
  return text.startsWith('-') && total > 0 ? -total : total;
}

/** A pause step also takes bare seconds, as a number or as digits. */
export function parsePauseDuration(written: number | string): number | undefined {
  if (typeof written === 'number') return written * 1000;
  return /^[-+]?\d{1,10}$/.test(written) ? Number(written) * 1000 : parseDuration(written);
}

/** As Go prints a duration of whole seconds: `0s`, `1m30s`, `2h0m0s`. */
export function formatDuration(ms: number): string {
  const seconds = Math.round(Math.abs(ms) / 1000);
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}h` : '';
  const minutes = seconds >= 60 ? `${Math.floor(seconds / 60) % 60}m` : '';
  return `${ms < 0 && seconds > 0 ? '-' : ''}${hours}${minutes}${seconds % 60}s`;
}
