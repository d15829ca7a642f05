/** The shortest decimal that round-trips, with no exponent, or `NaN`, `+Inf`, `-Inf`. */
export function formatDecimal(number: number): string {
  if (Number.isNaN(number)) return 'NaN';
  if (!Number.isFinite(number)) return number > 0 ? '+Inf' : '-Inf';
  const [mantissa = '', exponentText] = String(Math.abs(number)).split('e');
  if (exponentText === undefined) return String(number);
  const digits = mantissa.replace('.', '');
  const exponent = Number(exponentText);
  const plain = exponent < 0 ? `0.${'0'.repeat(-exponent - 1)}${digits}` : digits.padEnd(exponent + 1, '0');
  return number < 0 ? `-${plain}` : plain;
}

/** A float as Go reads it: `NaN` and `Inf` too, but no spaces and no empty text. */
export function parseDecimal(text: string): number | undefined {
  if (/^nan$/i.test(text)) return NaN;
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (!/^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text)) return undefined;
  const number = Number(text);
  return Number.isFinite(number) ? number : undefined;
}
