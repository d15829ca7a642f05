import type { KubeObject, ObjectCondition, ReplicaSet, Workload } from '../../controller/api/objects.ts';
import type { AnalysisRun, Experiment, Pod, PodTemplateSpec, Rollout } from '../../controller/api/types.ts';

export interface Job extends KubeObject {
  readonly status?: { readonly conditions?: readonly ObjectCondition[] };
}

/** What a tree may be built from. It may hold more: owner references decide what belongs. */
export interface Related {
  readonly replicaSets: readonly ReplicaSet[];
  readonly pods: readonly Pod[];
  readonly experiments: readonly Experiment[];
  readonly analysisRuns: readonly AnalysisRun[];
  readonly jobs: readonly Job[];
  /** What `workloadRef` names, if it could be read. */
  readonly workload?: Workload;
  /** The API server's minor, if it could be read. A pod's STATUS depends on it. */
  readonly kubernetes?: string;
}

export const NOTHING_RELATED: Related = { replicaSets: [], pods: [], experiments: [], analysisRuns: [], jobs: [] };

export function templateOf(rollout: Rollout, workload?: Workload): PodTemplateSpec | undefined {
  return rollout.spec.workloadRef == null ? rollout.spec.template : (workload?.spec?.template ?? workload?.template);
}
