// Counts without building anything, so that refusing what is too large takes little time and no memory.
import { CST, Lexer } from 'yaml';
import { MAX_DOCUMENT_TOKENS } from './limits.ts';
import { splitDocuments } from './split.ts';

/** Each of these introduces about two values at most. */
const SEPARATORS = [',', '\n', '[', '{', '- '];

function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}

/** Stops once the token limit is passed. `values` may be too low, since some values have no token of their own. */
export function countDocument(text: string): { tokens: number; values: number } {
  let [tokens, values, inScalar, afterDash, ended] = [0, 0, false, false, false];
  for (const lexeme of new Lexer().lex(text)) {
    // A block scalar is one lexeme, but the parser then splits it into lines, so each line counts as a token.
    tokens += lexeme.length > 2 ? 1 + occurrences(lexeme, '\n') : 1;
    if (tokens > MAX_DOCUMENT_TOKENS) break;
    // What follows `...` is not read.
    ended ||= !inScalar && lexeme === '...';
    if (ended) continue;
    if (inScalar) {
      inScalar = false;
      // Reading does not count the key of a merge.
      if (lexeme === '<<') values--;
    } else if (lexeme === '-') {
      if (afterDash) values++;
      afterDash = true;
    } else if (lexeme === CST.SCALAR || `"'*[{`.includes(lexeme[0] ?? ' ')) {
      values++;
      inScalar = lexeme === CST.SCALAR;
      afterDash = false;
    }
  }
  return { tokens, values };
}

/** A quick estimate that answers false if in doubt. The parser enforces the exact limit later. */
export function hasMoreValuesThan(most: number, text: string): boolean {
  // A single document would reach the token limit first, so only files of several are counted.
  const [, second] = splitDocuments(text);
  if (second === undefined && most >= MAX_DOCUMENT_TOKENS) return false;
  // Counting adds a fifth to the cost of parsing, so skip it for a file with few separators.
  if (text.length < most || SEPARATORS.reduce((sum, it) => sum + occurrences(text, it), 0) < most / 2) return false;
  let values = 0;
  for (const chunk of splitDocuments(text)) {
    values += countDocument(chunk.text).values;
    if (values > most) return true;
  }
  return false;
}
