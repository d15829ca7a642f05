// Cuts a file into documents before any is parsed, as kubectl does, so that a broken one does not hide the rest.

export interface Chunk {
  /** Within the file. */
  readonly offset: number;
  readonly text: string;
}

/** One at a time, since a file may hold millions. */
export function splitDocuments(text: string): Iterable<Chunk> {
  return isJsonStream(text) ? splitJson(text) : splitYaml(text);
}

/** A separator line with more than a comment on it stays at the start of its chunk, to be refused there. */
function* splitYaml(text: string): Generator<Chunk> {
  const separator = /---[ \t]*(#[^\n]*)?(\n|$)/y;
  for (let offset = 0; offset < text.length;) {
    const end = text.indexOf('\n---', offset) + 1 || text.length;
    separator.lastIndex = offset;
    if (separator.test(text)) offset = separator.lastIndex;
    if (offset < end) yield { offset, text: text.slice(offset, end) };
    offset = end;
  }
}

/** JSON objects one after another, as `jq` prints them. */
function isJsonStream(text: string): boolean {
  if (!/^\s*\{\s*"/.test(text)) return false;
  const chunks = splitJson(text);
  for (let next = chunks.next(); ; next = chunks.next()) if (next.done === true) return next.value;
}

/** Returns false if it finds anything but whitespace between the objects. */
function* splitJson(text: string): Generator<Chunk, boolean> {
  let [depth, offset, quoted] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (quoted) {
      if (character === '\\') at++;
      else quoted = character !== '"';
    } else if (character === '{') {
      if (depth++ === 0) offset = at;
    } else if (depth === 0) {
      if (character.trim() !== '') return false;
    } else if (character === '"') quoted = true;
    else if (character === '}' && --depth === 0) yield { offset, text: text.slice(offset, at + 1) };
  }
  if (depth > 0) yield { offset, text: text.slice(offset) };
  return true;
}
