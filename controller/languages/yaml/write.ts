import { Document, Scalar, visit } from 'yaml';
import { resolvePlain } from './scalars.ts';

/** Characters that YAML 1.1 forbids, or reads as a line break, and that the library would write as they are. */
const NEEDS_ESCAPE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** YAML that kubectl reads back as the same value: `yes`, `0644` and `1e3` are quoted when they are text. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_key, node) {
      const text = node.value;
      if (typeof text !== 'string') return;
      // A block of text whose first line is blank or indented does not survive every parser.
      const fragile = text === '<<' || /^\s[^]*\n|^\n/.test(text) || text.search(NEEDS_ESCAPE) >= 0;
      if (fragile || resolvePlain(text) !== text) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document
    .toString({ lineWidth: 0, indentSeq: false, doubleQuotedAsJSON: true })
    .replace(NEEDS_ESCAPE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
