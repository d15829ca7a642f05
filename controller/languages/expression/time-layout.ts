// Go's time layouts, which spell out the moment `Mon Jan 2 15:04:05 MST 2006`.
import { Time, UTC, Zone } from './values.ts';

export const RFC3339_NANO = '2006-01-02T15:04:05.999999999Z07:00';
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
export const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** Splitting on this puts plain text at even positions and fields at odd ones. */
const FIELD =
  /(January|Jan|Monday|Mon|MST|2006|0[1-6]|15|_2(?!006)|[1-5]|PM|pm|[-Z]07(?::?00)?|[.,](?:0{1,9}|9{1,9})(?!\d))/;

const pad = (number: number, width = 2): string => String(number).padStart(width, '0');

/** A Date whose UTC fields are what a clock in the time's zone shows. */
export function wallClock(time: Time): Date {
  return new Date(Math.floor(time.ms) + time.zone.offsetAt(time.ms));
}

export function fromWallClock(wallMs: number, zone: Zone): Time {
  const guess = new Time(wallMs).ms - zone.offsetAt(wallMs);
  return new Time(wallMs - zone.offsetAt(guess), zone);
}

export function formatLayout(time: Time, layout: string): string {
  const clock = wallClock(time);
  const offset = clock.getTime() - Math.floor(time.ms);
  const hour = clock.getUTCHours();
  const numbers: Readonly<Record<string, number>> = {
    1: clock.getUTCMonth() + 1,
    2: clock.getUTCDate(),
    3: hour % 12 || 12,
    4: clock.getUTCMinutes(),
    5: clock.getUTCSeconds(),
    6: clock.getUTCFullYear() % 100,
  };
  const field = (name: string): string => {
    if (name === '2006') return pad(clock.getUTCFullYear(), 4);
    if (name === '15') return pad(hour);
    if (name === '_2') return String(clock.getUTCDate()).padStart(2);
    if (/^\d/.test(name)) return pad(numbers[name.slice(-1)] ?? 0, name.length);
    if (name.startsWith('Jan')) return (MONTHS[clock.getUTCMonth()] ?? '').slice(0, name === 'Jan' ? 3 : undefined);
    if (name.startsWith('Mon')) return (WEEKDAYS[clock.getUTCDay()] ?? '').slice(0, name === 'Mon' ? 3 : undefined);
    if (name === 'PM') return hour < 12 ? 'AM' : 'PM';
    if (name === 'pm') return hour < 12 ? 'am' : 'pm';
    if (name === 'MST') return /^[A-Z]{3,5}$/.test(time.zone.name) ? time.zone.name : formatOffset(offset, '-0700');
    if (name.includes('07')) return formatOffset(offset, name);
    const fraction =
      name.charAt(0) +
      pad(clock.getUTCMilliseconds(), 3)
        .padEnd(9, '0')
        .slice(0, name.length - 1);
    return name.endsWith('9') ? fraction.replace(/[.,]?0*$/, '') : fraction;
  };
  return layout
    .split(FIELD)
    .map((piece, index) => (index % 2 === 0 ? piece : field(piece)))
    .join('');
}

function formatOffset(offsetMs: number, field: string): string {
  if (offsetMs === 0 && field.startsWith('Z')) return 'Z';
  const minutes = Math.floor(Math.abs(offsetMs) / 60_000);
  const hours = (offsetMs < 0 ? '-' : '+') + pad(Math.floor(minutes / 60));
  return hours + field.slice(3).replace('00', pad(minutes % 60));
}

function patternOf(field: string): RegExp {
  if (field === '2006') return /^\d{4}/;
  // Seconds may have a fraction although the layout shows none.
  if (field === '05') return /^\d\d([.,]\d{1,9})?/;
  if (/^0\d$/.test(field)) return /^\d\d/;
  if (/^[\d_]/.test(field)) return /^ ?\d\d?/;
  if (field === 'Jan' || field === 'Mon') return /^[a-z]{3}/i;
  if (field === 'MST') return /^[A-Z]{3,5}/;
  if (field === 'PM' || field === 'pm') return /^[ap]m/i;
  if (/^[.,]/.test(field)) return /^/;
  if (!field.includes('07')) return /^[a-z]{3,9}/i;
  return new RegExp(`^(${field.startsWith('Z') ? 'Z|' : ''}[-+]\\d\\d${field.slice(3).replace('00', '\\d\\d')})`);
}

/** Undefined if the text does not fit the layout, or names a day that does not exist. */
export function parseLayout(text: string, layout: string, defaultZone: Zone): Time | undefined {
  const found = new Map<string, string>();
  let rest = text;
  for (const [index, piece] of layout.split(FIELD).entries()) {
    const read = index % 2 === 0 ? piece : patternOf(piece).exec(rest)?.[0];
    if (read === undefined || !rest.startsWith(read)) return undefined;
    if (index % 2 === 1) found.set(piece.includes('07') ? 'offset' : piece.replace(/^[0_]/, ''), read);
    rest = rest.slice(read.length);
  }
  const number = (field: string, fallback: number): number => Number(found.get(field)?.replace(',', '.') ?? fallback);
  const named = (names: readonly string[], written: string): number =>
    names.findIndex((name) => [name, name.slice(0, 3)].some((it) => it.toLowerCase() === written.toLowerCase()));

  const shortYear = number('6', NaN);
  const year = found.has('6') ? shortYear + (shortYear >= 69 ? 1900 : 2000) : number('2006', 0);
  const monthName = found.get('January') ?? found.get('Jan');
  const month = monthName === undefined ? number('1', 1) - 1 : named(MONTHS, monthName);
  const half = found.get('PM') ?? found.get('pm');
  const written = number('15', number('3', 0));
  const hour = half === undefined ? written : (written % 12) + (/^p/i.test(half) ? 12 : 0);
  const [day, minute, second] = [number('2', 1), number('4', 0), number('5', 0)];

  const midnight = new Date(0);
  midnight.setUTCFullYear(year, month, day);
  const exists = midnight.getUTCMonth() === month && hour < 24 && minute < 60 && second < 60;
  if (rest !== '' || !exists || named(WEEKDAYS, found.get('Monday') ?? found.get('Mon') ?? 'Mon') < 0) return undefined;
  const wallMs = midnight.getTime() + (hour * 60 + minute) * 60_000 + Math.round(second * 1e6) / 1000;
  return fromWallClock(wallMs, zoneOf(found.get('offset'), found.get('MST')) ?? defaultZone);
}

/** An abbreviation says nothing certain about its offset, so it counts as UTC. */
function zoneOf(offset: string | undefined, abbreviation: string | undefined): Zone | undefined {
  if (offset === undefined) return abbreviation === undefined ? undefined : new Zone(abbreviation, () => 0);
  if (offset === 'Z') return UTC;
  const digits = offset.slice(1).replace(':', '');
  const minutes = Number(digits.slice(0, 2)) * 60 + Number(digits.slice(2));
  return minutes === 0 ? UTC : new Zone('', () => (offset.startsWith('-') ? -minutes : minutes) * 60_000);
}
