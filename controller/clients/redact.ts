// Removes secrets from text that will be stored or logged, in every form in which a service may echo them.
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

export function redactor(secrets: Iterable<string>): (text: string) => string {
  const forms = new Set([...secrets].flatMap(partsOf).flatMap(formsOf).map(foldCase));
  return (text) => {
    if (forms.size === 0) return text;
    const folded = foldCase(text);
    const hidden = new Uint8Array(text.length);
    for (const form of forms) if (form.trim() !== '') hide(folded, form, hidden);
    let redacted = '';
    for (let at = 0; at < text.length; at++) {
      if (hidden[at] === 0) redacted += text.charAt(at);
      else if (hidden[at - 1] !== 1) redacted += MASK;
    }
    return redacted;
  };
}

function hide(text: string, form: string, hidden: Uint8Array): void {
  const start = form.slice(0, RECOGNISED_PREFIX_LENGTH + (/^https?:\/\//.exec(form)?.[0].length ?? 0));
  for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
    let length = start.length;
    while (length < form.length && text[at + length] === form[length]) length++;
    hidden.fill(1, at, at + length);
  }
}
