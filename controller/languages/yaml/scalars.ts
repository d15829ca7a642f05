// What an unquoted word means to kubectl: YAML 1.1, except that dates and `1:30` stay text.

export type ScalarValue = string | number | boolean | null;

const meaning = (value: ScalarValue, words: string): [string, ScalarValue][] =>
  words.split(' ').map((word) => [word, value]);

const WORDS = new Map([
  ...meaning(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...meaning(false, 'n N no No NO false False FALSE off Off OFF'),
  ...meaning(null, ' ~ null Null NULL'),
  ...meaning(NaN, '.nan .NaN .NAN'),
  ...meaning(Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...meaning(-Infinity, '-.inf -.Inf -.INF'),
]);

const PREFIXED_INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

export function resolvePlain(text: string): ScalarValue {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;

  const digits = text.startsWith('.') ? text.replace(/(?<=\d)_(?=\d)/g, '') : text.replaceAll('_', '');
  const [, sign, integer] = PREFIXED_INTEGER.exec(digits) ?? [];
  if (integer !== undefined) {
    const magnitude = Number(integer.replace(/^0(?=\d)/, '0o'));
    if (magnitude < 2 ** 64) return sign === '-' ? 0 - magnitude : magnitude;
  }
  // A commit hash such as 12e4567 overflows, and so stays text.
  const number = DECIMAL.test(digits) ? Number(digits) : NaN;
  return Number.isFinite(number) ? number + 0 : text;
}
