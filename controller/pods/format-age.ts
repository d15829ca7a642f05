const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
type Unit = keyof typeof UNIT_SECONDS;
const { m: MINUTE, h: HOUR, d: DAY, y: YEAR } = UNIT_SECONDS;

const PRECISION: readonly (readonly [belowSeconds: number, major: Unit, minor?: Unit])[] = [
  [2 * MINUTE, 's'],
  [10 * MINUTE, 'm', 's'],
  [3 * HOUR, 'm'],
  [8 * HOUR, 'h', 'm'],
  [2 * DAY, 'h'],
  [8 * DAY, 'd', 'h'],
  [2 * YEAR, 'd'],
  [8 * YEAR, 'y', 'd'],
];

/** An age as kubectl writes it: `90s`, `4m10s`, `25m`, `3d2h`. A time in the future, as from a skewed clock, is `0s`. */
export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [, major, minor] = PRECISION.find(([below]) => seconds < below) ?? [Infinity, 'y'];
  const rest = minor === undefined ? 0 : Math.floor((seconds % UNIT_SECONDS[major]) / UNIT_SECONDS[minor]);
  return `${Math.floor(seconds / UNIT_SECONDS[major])}${major}${rest === 0 ? '' : `${rest}${minor}`}`;
}
