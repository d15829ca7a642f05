// Removes secrets from text that will be stored or logged, in every form in which a service may echo them.
import { spend, withinBudget } from '../api/budget.ts';
import { escapeCharacter } from '../languages/expression/print.ts';
import { keepInLiteral, keepInParameter } from '../languages/string-literal.ts';

export const MASK = '*****';
/** A secret that was cut short is still recognised by this many of its first characters. */
const RECOGNISED_PREFIX_LENGTH = 8;
/** Shorter runs of base64 or hex occur by chance. */
const SHORTEST_ENCODED = 6;
const HTML: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** A service may echo a host or a percent escape in another case. Only ASCII is folded, so that offsets stay the same. */
const foldCase = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

function percentEncoded(secret: string): string[] {
  const encode = (unsafe: RegExp): string =>
    secret.replace(unsafe, (character) => Buffer.from(character).toString('hex').replace(/../g, '%$&'));
  // Encoders differ in which punctuation they spare: RFC 3986, a component, a form, a whole URL, a query, a path.
  const unsafe = [
    /[^\w.~-]/gu,
    /[^\w.~!*'()-]/gu,
    /[^\w.*-]/gu,
    /[^!-~]|["%<>[\\\]^`{|}]/gu,
    /[^!-~]|["#<>']/gu,
    /[^!-~]|["#<>?`{}]/gu,
  ];
  return unsafe.map(encode).flatMap((form) => [form, form.replaceAll('%20', '+')]);
}

/** Inside a longer text, as in Basic credentials, a secret starts at any of three alignments. */
function base64Encoded(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inside = [0, 1, 2].map((shift) => {
    const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString('base64');
    return encoded.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
  });
  return [bytes.toString('base64'), ...inside].flatMap((form) => [
    form,
    form.replaceAll('+', '-').replaceAll('/', '_'),
  ]);
}

function formsOf(secret: string): string[] {
  const quoted = (text: string): string => JSON.stringify(text).slice(1, -1);
  const json = quoted(secret);
  const html = secret.replace(/[&<>"']/g, (character) => HTML[character] ?? character);
  const escaped = [
    json,
    json.replace(/[<>&]/g, escapeCharacter),
    json.replace(/[^ -~]/g, escapeCharacter),
    json.replaceAll('/', '\\/'),
  ];
  return [
    secret,
    secret.replace(/\s/g, ''),
    secret.replace(/\s+/g, ' '),
    ...['"', "'", '`'].map((quote) => keepInLiteral(secret, quote)),
    ...escaped,
    ...escaped.map(quoted),
    html,
    html.replaceAll('&quot;', '&#34;'),
    ...percentEncoded(secret),
    ...percentEncoded(keepInParameter(secret)),
    ...[...base64Encoded(secret), Buffer.from(secret).toString('hex')].filter((it) => it.length >= SHORTEST_ENCODED),
  ];
}

/** An error may quote only a part of a secret: the host or password of a URL, or a token without its `Bearer`. */
function partsOf(secret: string): string[] {
  const trimmed = secret.trim();
  const url = /^https?:\/\//i.test(trimmed) && URL.canParse(trimmed) ? new URL(trimmed) : undefined;
  const ofUrl = url === undefined ? [] : [url.host, url.hostname, url.password, url.pathname + url.search];
  const token = trimmed.replace(/^(Bearer|Basic|Token) +/i, '');
  return [secret, trimmed, token, ...ofUrl.filter((part) => part.length > 1)];
}

/** Enough of a secret for the start of each of its forms. */
const HEAD = /^(?:\s*\S){0,32}/u;
const STEPS_PER_SECRET = 400;
const STEPS_PER_PUNCTUATION = 60;

function foldedForms(secret: string): string[] {
  spend(STEPS_PER_SECRET + 8 * secret.length);
  spend(STEPS_PER_PUNCTUATION * secret.replace(/\w/g, '').length);
  return [...new Set(formsOf(secret).map(foldCase))].filter((form) => form.trim() !== '');
}

const startOf = (form: string): string =>
  form.slice(0, RECOGNISED_PREFIX_LENGTH + (/^https?:\/\//.exec(form)?.[0].length ?? 0));

/** A text that it cannot search within the budget is hidden whole. */
export function redactor(secrets: Iterable<string>): (text: string) => string {
  const all = [...secrets];
  // The forms of a long secret are costly, and are needed only if one of them starts in a text.
  const starts = new Map<string, readonly string[]>();
  const startsOf = (part: string): readonly string[] => {
    const known = starts.get(part) ?? [...new Set(foldedForms(HEAD.exec(part)?.[0] ?? '').map(startOf))];
    starts.set(part, known);
    return known;
  };
  const redact = (text: string): string => {
    spend(text.length / 2);
    const folded = foldCase(text);
    const hidden = new Uint8Array(text.length);
    for (const part of new Set(all.flatMap((secret) => (spend(10 + secret.length / 64), partsOf(secret))))) {
      spend((startsOf(part).length * text.length) / 256);
      if (!startsOf(part).some((start) => folded.includes(start))) continue;
      for (const form of foldedForms(part)) hide(folded, form, hidden);
    }
    let redacted = '';
    for (let at = 0; at < text.length; at++) {
      if (hidden[at] === 0) redacted += text.charAt(at);
      else if (hidden[at - 1] !== 1) redacted += MASK;
    }
    return redacted;
  };
  return (text) =>
    all.length === 0 || text === ''
      ? text
      : withinBudget(
          () => redact(text),
          () => MASK,
        );
}

function hide(text: string, form: string, hidden: Uint8Array): void {
  const start = startOf(form);
  for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
    let length = start.length;
    while (length < form.length && text[at + length] === form[length]) length++;
    spend(1 + length / 16);
    hidden.fill(1, at, at + length);
  }
}
