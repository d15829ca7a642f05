import { spend } from '../api/budget.ts';

const LONGEST_WORD = 64;
/** Suggestions are expensive to compute, so only this many problems in one value get one. */
export const MOST_GUESSES = 100;

/** Insertions, deletions, replacements and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  spend(a.length * b.length);
  let before: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const swapped = a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      current[column] = Math.min(
        (above[column] ?? Infinity) + 1,
        (current[column - 1] ?? Infinity) + 1,
        (above[column - 1] ?? Infinity) + Number(a[row - 1] !== b[column - 1]),
        swapped ? (before[column - 2] ?? Infinity) + 1 : Infinity,
      );
    }
    [before, above] = [above, current];
  }
  return above[b.length] ?? Infinity;
}

const fold = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');

/** The candidate that the word is most likely a typo of. Case, dashes and underscores are ignored. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > LONGEST_WORD) return undefined;
  const written = fold(word);
  let best: string | undefined;
  let bound = Math.min(3, Math.floor(written.length / 5) + Number(written.length > 2)) + 1;
  for (const candidate of candidates) {
    spend(2 + candidate.length / 4);
    if (Math.abs(fold(candidate).length - written.length) >= bound) continue;
    const distance = editDistance(written, fold(candidate));
    if (distance < bound) [best, bound] = [candidate, distance];
  }
  return best;
}

export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  const meant = closest(word, candidates);
  return meant === undefined ? undefined : `did you mean \`${meant}\`?`;
}

/** A value as a message shows it: quoted if it is text, and never long. */
export function showValue(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object' && value !== null) return 'an object';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 77)}...` : value);
}
