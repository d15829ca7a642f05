// Keeps an argument's value inside the quoted string or the query parameter that it is put in.
import { spend, spendOnText } from '../api/budget.ts';
import { keepInLiteral, keepInParameter } from '../languages/string-literal.ts';
import { findTags } from './substitute.ts';

interface Syntax {
  readonly quotes: string;
  /** What starts a comment. All but a block comment run to the end of the line. A quote in a comment opens nothing. */
  readonly comments?: readonly string[];
}

const EXPRESSION: Syntax = { quotes: '"\'`' };
const PLAIN: Syntax = { quotes: '"\'' };
const QUERY_LANGUAGES: readonly (readonly [field: RegExp, Syntax])[] = [
  [/^provider\.(prometheus\.query|plugin\.outrider\/compare\.\w+Query)$/, { ...EXPRESSION, comments: ['#'] }],
  [/^provider\.newRelic\.query$/, { ...EXPRESSION, comments: ['--', '//', '/*'] }],
  [/^provider\.influxdb\.query$/, { quotes: '"', comments: ['//'] }],
  [/^provider\.skywalking\.query$/, { quotes: '"', comments: ['#'] }],
  [/^provider\.(wavefront\.query|datadog\.quer|cloudWatch\.metricDataQueries\.\d+\.expression$)/, PLAIN],
];

/** `start` is where the tag stands in the text, and `before` is the text up to it, with earlier tags filled. */
type Escape = (value: string, start: number, before: string) => string;

/** Conditions and JSON bodies are always escaped, and queries only if `inQueries`. */
export function escaperFor(text: string, field: string, inQueries: boolean): Escape {
  if (/^((success|failure)Condition|provider\.prometheus\.rangeQuery\.(start|end))$/.test(field))
    return inQuotes(text, EXPRESSION);
  if (field === 'provider.web.body' && /^\s*("|\{\s*"|\[)/.test(text))
    return inQuotes(text, EXPRESSION, (value) => JSON.stringify(value).slice(1, -1));
  if (!inQueries) return (value) => value;
  if (/^provider\.(web\.url|\w+\.address)$/.test(field)) return inParameter(text, '');
  if (field === 'provider.graphite.query') return inParameter(text, '?');
  const syntax = QUERY_LANGUAGES.find(([pattern]) => pattern.test(field))?.[1];
  return syntax === undefined ? (value) => value : inQuotes(text, syntax);
}

function inQuotes(text: string, syntax: Syntax, escape = keepInLiteral): Escape {
  const quotes = enclosingQuotes(text, syntax);
  return (value, start) => {
    const quote = quotes.get(start);
    if (quote === undefined) return value;
    spend(value.length);
    return escape(value, quote);
  };
}

/** Only after `name=`. Anywhere else the argument may be a whole address, or whole parameters. */
function inParameter(text: string, impliedStart: string): Escape {
  const quoted = inQuotes(text, PLAIN);
  return (value, start, before) => {
    spendOnText(before.length);
    const address = impliedStart + before;
    const query = address.indexOf('?');
    if (query < 0 || !address.includes('=', Math.max(query, address.lastIndexOf('&')))) return value;
    spend(value.length);
    return keepInParameter(quoted(value, start, before));
  };
}

/** For each tag inside a string literal: the literal's quote character, keyed by the tag's position. */
function enclosingQuotes(text: string, { quotes, comments = [] }: Syntax): Map<number, string> {
  const tagEnds = new Map(findTags(text).map(({ start, end }) => [start, end]));
  const found = new Map<number, string>();
  let open: string | undefined;
  for (let at = 0; at < text.length; at++) {
    const [character, tagEnd] = [text.charAt(at), tagEnds.get(at)];
    if (tagEnd !== undefined) {
      if (open !== undefined) found.set(at, open);
      at = tagEnd - 1;
    } else if (open !== undefined) {
      if (character === '\\' && open !== '`' && !tagEnds.has(at + 1)) at++;
      else if (character === open) open = undefined;
    } else if (comments.some((start) => text.startsWith(start, at))) {
      const closer = text.startsWith('/*', at) ? '*/' : '\n';
      const closedAt = text.indexOf(closer, at);
      if (closedAt < 0) break;
      at = closedAt + closer.length - 1;
    } else if (quotes.includes(character)) open = character;
  }
  return found;
}
