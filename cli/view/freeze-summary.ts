// One line of `list freezes`.
import { describeProblem } from '../../controller/api/problem.ts';
import { formatTime } from '../../controller/api/time.ts';
import { freezeAt, type FreezeConfigMap, readFreeze } from '../../controller/rollout/freeze/freeze.ts';

export interface FreezeSummary {
  readonly namespace: string;
  readonly name: string;
  /** An `Invalid` one is in force too. */
  readonly state: 'InForce' | 'Scheduled' | 'Over' | 'Invalid';
  readonly changesAt?: string;
  readonly allNamespaces: boolean;
  readonly selector?: string;
  readonly by?: string;
  readonly reason: string;
  readonly problem?: string;
}

export function freezeSummary(object: FreezeConfigMap, now: number): FreezeSummary {
  const freeze = readFreeze(object);
  const { namespace, name, allNamespaces, by, reason } = freeze;
  const { open, changesAt } = freezeAt(freeze, now);
  const problem = freeze.problems[0] && describeProblem(freeze.problems[0]);
  const state = problem ? 'Invalid' : open ? 'InForce' : changesAt === undefined ? 'Over' : 'Scheduled';
  const when = changesAt === undefined ? undefined : formatTime(changesAt);
  return {
    namespace,
    name,
    state,
    changesAt: when,
    allNamespaces,
    selector: object.data?.selector,
    by,
    reason,
    problem,
  };
}
