// Resource quantities (`250m`, `1.5Gi`, `1e3`), read and printed as the API server does.

export interface Quantity {
  /** Exact, in billionths. Anything finer is rounded away from zero. */
  readonly nanos: bigint;
  /** The family of suffixes that it was written in, and is printed in. */
  readonly notation: 'decimal' | 'binary' | 'exponent';
}

interface Written {
  readonly negative: boolean;
  /** Without leading zeros, but at least `0`. */
  readonly whole: string;
  readonly fraction: string;
  readonly notation: Quantity['notation'];
  /** The suffix as a power of 1024 in binary notation, and of 10 otherwise. */
  readonly power: number;
}

export const QUANTITY_PATTERN = /^([-+]?)(\d*)(?:\.(\d*))?([numkMGTPE]|[KMGTPE]i|[eE][-+]?\d+)?$/;

const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const BILLION = 10n ** 9n;
const LARGEST_BINARY = (2n ** 63n - 1n) * BILLION;
/** Longer text and larger exponents are refused, since the arithmetic is exact. */
const LIMIT = 1000;

function read(text: string): Written | undefined {
  const match = text === '' || text.length > LIMIT ? null : QUANTITY_PATTERN.exec(text);
  if (match === null) return undefined;
  const [, sign, digits = '', fraction = '', suffix = ''] = match;
  const number = { negative: sign === '-', whole: digits.replace(/^0+/, '') || '0', fraction };
  if (suffix.endsWith('i')) return { ...number, notation: 'binary', power: BINARY_SUFFIXES.indexOf(suffix) };
  if (suffix.length <= 1) return { ...number, notation: 'decimal', power: DECIMAL_SUFFIXES.indexOf(suffix) * 3 - 9 };
  const power = Number(suffix.slice(1));
  return Math.abs(power) > LIMIT ? undefined : { ...number, notation: 'exponent', power };
}

function evaluate({ negative, whole, fraction, notation, power }: Written): Quantity {
  const binary = notation === 'binary';
  const digits = BigInt(whole + fraction) * (binary ? 1024n ** BigInt(power) : 1n);
  const shift = 9 - fraction.length + (binary ? 0 : power);
  const scale = 10n ** BigInt(Math.abs(shift));
  const size = shift >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  const capped = binary && size > LARGEST_BINARY ? LARGEST_BINARY : size;
  return { nanos: negative ? -capped : capped, notation };
}

const textOf = (value: unknown): string =>
  typeof value === 'number' ? String(value) : typeof value === 'string' ? value.trim() : '';

/** Undefined for anything that the API server would refuse. */
export function parseQuantity(value: unknown): Quantity | undefined {
  const written = read(textOf(value));
  return written && evaluate(written);
}

/** The shortest exact form with a whole number before the suffix: `1500m`, `1536Mi`. */
export function formatQuantity({ nanos, notation }: Quantity): string {
  if (nanos === 0n) return '0';
  const binary = notation === 'binary' && nanos % BILLION === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * BILLION;
  const base = binary ? 1024n : 1000n;
  const mostSteps = notation === 'exponent' ? Infinity : (binary ? BINARY_SUFFIXES : DECIMAL_SUFFIXES).length - 1;
  let number = binary ? nanos / BILLION : nanos;
  let steps = 0;
  for (; number % base === 0n && steps < mostSteps; steps++) number /= base;
  if (notation === 'exponent') return steps === 3 ? `${number}` : `${number}e${steps * 3 - 9}`;
  return `${number}${(binary ? BINARY_SUFFIXES : DECIMAL_SUFFIXES)[steps] ?? ''}`;
}

/** Kubernetes keeps text that looks canonical as written, even `+1` or `1.500`. Template hashes depend on that. */
function isEchoed({ whole, fraction, notation, power }: Written): boolean {
  if (notation === 'binary') return fraction === '' && whole.length + power * 3 <= 14 && BigInt(whole) % 8n !== 0n;
  const digits = whole + fraction;
  const scale = power - fraction.length;
  return digits.length <= 18 && scale >= -9 && scale % 3 === 0 && !digits.endsWith('000') && whole !== '0';
}

/** What Kubernetes prints after reading this value: `0.5` is `500m`, `1024Mi` is `1Gi`. Undefined if it is malformed. */
export function canonicalQuantity(value: unknown): string | undefined {
  const text = textOf(value);
  const written = read(text);
  return written && (isEchoed(written) ? text : formatQuantity(evaluate(written)));
}

export function compareQuantities(a: Quantity, b: Quantity): number {
  return a.nanos < b.nanos ? -1 : Number(a.nanos > b.nanos);
}
