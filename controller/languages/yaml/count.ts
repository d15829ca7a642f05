// Counts without building anything, so that refusing what is too large takes little time and no memory.
import { CST, Lexer } from 'yaml';
import { MAX_DOCUMENT_TOKENS } from './limits.ts';
import { splitDocuments } from './split.ts';

/** Each brings in about two values at most. */
const SEPARATORS = [',', '\n', '[', '{', '- '];

function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}

/** It stops past the limit on tokens. `values` may fall short, since some have no token of their own. */
export function countDocument(text: string): { tokens: number; values: number } {
  let [tokens, values, inScalar, afterDash, ended] = [0, 0, false, false, false];
  for (const lexeme of new Lexer().lex(text)) {
    // The lines of a block of text are one lexeme, and are then taken apart at the cost of a token each.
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

/** False if in doubt: reading keeps the exact count. */
export function hasMoreValuesThan(most: number, text: string): boolean {
  // A document on its own meets the limit on tokens first.
  const [, second] = splitDocuments(text);
  if (second === undefined && most >= MAX_DOCUMENT_TOKENS) return false;
  // Counting is a fifth of the cost of reading, which a file with few separators is spared.
  if (text.length < most || SEPARATORS.reduce((sum, it) => sum + occurrences(text, it), 0) < most / 2) return false;
  let values = 0;
  for (const chunk of splitDocuments(text)) {
    values += countDocument(chunk.text).values;
    if (values > most) return true;
  }
  return false;
}
