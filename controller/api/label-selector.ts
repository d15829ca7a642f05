import type { LabelSelector } from './types.ts';

const WORD = String.raw`[\w./-]`;
const TERM = new RegExp(
  String.raw`\s*(?:(!)\s*(${WORD}+)|(${WORD}+)(?:\s*(==|=|!=)\s*(${WORD}*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?)\s*(?:,|$)`,
  'y',
);

/** The text form of a selector: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a` and `!a`, joined by commas. */
export function parseLabelSelector(text: string): LabelSelector {
  const matchExpressions: { key: string; operator: string; values?: string[] }[] = [];
  for (TERM.lastIndex = 0; TERM.lastIndex < text.length;) {
    const match = TERM.exec(text);
    if (match === null) {
      throw new Error(`${JSON.stringify(text)} is not a label selector: write terms such as a=b, a in (b,c) or !a`);
    }
    const [, not, absentKey, presentKey, sign, value, setWord, set] = match;
    const key = absentKey ?? presentKey ?? '';
    const values = (value ?? set)?.split(',').map((it) => it.trim());
    if (values === undefined) matchExpressions.push({ key, operator: not ? 'DoesNotExist' : 'Exists' });
    else matchExpressions.push({ key, operator: sign === '!=' || setWord === 'notin' ? 'NotIn' : 'In', values });
  }
  return { matchExpressions };
}
