export type PathSegment = string | number;

/** Something wrong with an object: where, what was found, and what to write instead. */
export interface Problem {
  readonly severity: 'error' | 'warning';
  /** For programs, in PascalCase. */
  readonly code: string;
  /** From the object's root. */
  readonly path: readonly PathSegment[];
  readonly message: string;
  readonly hint?: string;
  /** Argo Rollouts lets this pass, so `--compat=argo` makes it a warning. */
  readonly stricterThanArgo?: boolean;
  /** Only an update would suffer, so it is a warning while the Rollout's template is the stable one. */
  readonly harmlessAtRest?: boolean;
}

export const isError = (problem: Problem): boolean => problem.severity === 'error';

/** `spec.template.spec.containers[0].image`, with keys that are not plain words in brackets. */
export function formatPath(path: readonly PathSegment[]): string {
  return path
    .map((segment, index) => {
      if (typeof segment === 'number') return `[${segment}]`;
      if (!/^[A-Za-z_][\w-]*$/.test(segment)) return `[${JSON.stringify(segment)}]`;
      return index === 0 ? segment : `.${segment}`;
    })
    .join('');
}

export function describeProblem({ path, message, hint }: Problem): string {
  return `${path.length === 0 ? '' : `${formatPath(path)}: `}${message}${hint === undefined ? '' : ` (${hint})`}`;
}
