// Constructors for the problems that validation rules report.
import type { Path } from '../api/paths.ts';
import type { Problem } from '../api/problem.ts';

export const CANARY: Path = ['spec', 'strategy', 'canary'];
export const BLUE_GREEN: Path = ['spec', 'strategy', 'blueGreen'];

/** An error that Argo Rollouts reports too. The message starts with its wording, for tools that match on that. */
export function refusal(code: string, path: Path, message: string, hint: string): Problem {
  return { severity: 'error', code, path, message, hint };
}

/** An error that Argo Rollouts accepts, although the result is not what the user meant. */
export function stricter(code: string, path: Path, message: string, hint: string): Problem {
  return { ...refusal(code, path, message, hint), stricterThanArgo: true };
}

export function caution(code: string, path: Path, message: string, hint: string): Problem {
  return { severity: 'warning', code, path, message, hint };
}

export function* negatives<Key extends string>(
  object: { readonly [key in Key]?: number | null } | undefined,
  path: Path,
  keys: readonly Key[],
  report: typeof refusal,
): Generator<Problem> {
  for (const key of keys) {
    const value = object?.[key] ?? 0;
    if (value >= 0) continue;
    const message = `must be greater than or equal to 0, found ${value}`;
    yield report('OutOfRange', [...path, key], message, 'write 0 or more, or leave it out');
  }
}

/** The index of every name that an earlier item has too. */
export function repeatedAt(names: readonly (string | undefined)[]): number[] {
  const seen = new Set<string>();
  return names.flatMap((name, index) => (name && seen.size === seen.add(name).size ? [index] : []));
}
