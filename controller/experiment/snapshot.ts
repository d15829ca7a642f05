import type { FindTemplate } from '../analysis/merge.ts';
import type { Service } from '../api/objects.ts';
import type { PreviousResults, WriteFailure } from '../api/plan.ts';
import type { Problem } from '../api/problem.ts';
import type { HashDialect, Settings } from '../api/settings.ts';
import type { AnalysisRun, Experiment, RolloutStatus } from '../api/types.ts';
import type { CachedReplicaSet } from '../pods/identity/cached-replica-set.ts';
import type { PodSummary } from '../pods/pod-summary.ts';

/** Everything that one pass over one Experiment may read. The look-ups are by name, in its namespace. */
export interface ExperimentSnapshot extends PreviousResults {
  readonly experiment: Experiment;
  /** The controller's flags with the Experiment's annotations on top. */
  readonly settings: Settings;
  readonly dialect: HashDialect;
  /** What validation finds in the Experiment itself. Its pod templates are checked by questions. */
  readonly problems: readonly Problem[];
  /** Those that the Experiment controls. */
  readonly replicaSets: readonly CachedReplicaSet[];
  readonly podsOf: (replicaSetUid: string) => readonly PodSummary[];
  readonly findService: (name: string) => Service | undefined;
  /** The status of the Rollout that made the Experiment. */
  readonly ownerStatus?: RolloutStatus;
  readonly findRun: (name: string) => AnalysisRun | undefined;
  readonly findTemplate: FindTemplate;
}

/** Whether retrying the write is pointless. Any other failure is retried until the progress deadline. */
export function isRefusal({ code, message }: WriteFailure): boolean {
  return code === 400 || code === 422 || (code === 403 && !message.includes('quota'));
}
