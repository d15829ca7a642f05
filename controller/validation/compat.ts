import type { Problem } from '../api/problem.ts';
import type { Settings } from '../api/settings.ts';

/** Under `--compat=argo`, what only Outrider refuses is a warning. A feature that is not built stays refused. */
export function applyCompat(problems: readonly Problem[], { policy }: Pick<Settings, 'policy'>): Problem[] {
  const softens = (problem: Problem): boolean =>
    !policy.refusesDoubtfulSpecs && problem.stricterThanArgo === true && problem.code !== 'Unsupported';
  return problems.map((problem) => (softens(problem) ? { ...problem, severity: 'warning' } : problem));
}
