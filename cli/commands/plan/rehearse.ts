// Takes a Rollout through one update with the controller's own plan, and notes where each step ends.
import type { ReplicaSet } from '../../../controller/api/objects.ts';
import type { Plan } from '../../../controller/api/plan.ts';
import { needsAUser, readRelease } from '../../../controller/api/release/read.ts';
import { REPLICA_SETS } from '../../../controller/api/resources.ts';
import type { AnalysisTemplate, Rollout } from '../../../controller/api/types.ts';
import { hashOf, sum } from '../../../controller/rollout/observe/revision.ts';
import { replicasOf } from '../../../controller/rollout/spec/spec.ts';
import { describeStep, maxWeightOf, stepWeight } from '../../../controller/rollout/spec/steps.ts';
import { IdealCluster } from './ideal-cluster.ts';

export const MOST_REPLICAS = 1000;
const MOST_PASSES = 20_000;
/**
 * Warn when the canary's share of pods misses its weight by this many percentage points, or by half of the smaller
 * side's weight.
 */
const FAR_POINTS = 10;

export interface Row {
  /** Counted from 1. Absent for rows that are not steps, such as the promotion. */
  readonly step?: number;
  readonly what: string;
  /** `weight` is what the step asks for, and `share` what the canary gets. Both are percentages. */
  readonly weight: number;
  readonly share: number;
  readonly stablePods: number;
  readonly canaryPods: number;
  readonly peakPods: number;
  readonly leastSeconds: number;
  readonly needsApproval: boolean;
}

export interface Rehearsal {
  readonly name: string;
  readonly strategy: 'canary' | 'blueGreen';
  readonly replicas: number;
  readonly rows: readonly Row[];
  readonly warnings: readonly string[];
}

type Milestone = Pick<Row, 'step' | 'what' | 'weight'>;

/** The steps, cutover or promotion that a plan completes, read from the events attached to its writes. */
function milestonesOf({ writes }: Plan, { spec, status }: Rollout): Milestone[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  return writes.flatMap(({ events = [], name }) =>
    events.flatMap(({ reason, stepIndex = NaN }): Milestone[] => {
      if (reason === 'RolloutCompleted') return [{ what: 'promotion', weight: 100 }];
      const cutsOver =
        reason === 'SwitchService' && name === blueGreen?.activeService && status?.stableRS !== undefined;
      if (cutsOver) return [{ what: 'preview', weight: 0 }];
      const step = stepIndex + 1;
      const done = canary?.steps?.[step - 1];
      if (canary === undefined || done === undefined) return [];
      return [{ step, what: describeStep(done), weight: (100 * stepWeight(canary, step - 1)) / maxWeightOf(canary) }];
    }),
  );
}

function podCounts(
  cluster: IdealCluster,
  oldHash: string | undefined,
): Pick<Row, 'stablePods' | 'canaryPods' | 'share'> {
  const { spec, status } = cluster.rollout;
  const replicaSets = cluster.api.all<ReplicaSet>(REPLICA_SETS.kind);
  const stablePods = sum(replicaSets, (it) => (hashOf(it) === oldHash ? it.spec.replicas : 0));
  const canaryPods = sum(replicaSets, (it) => it.spec.replicas) - stablePods;
  const { canary, blueGreen } = spec.strategy ?? {};
  const split = cluster.api.all<{ metadata: { name: string }; spec: { backends: { weight: string }[] } }>(
    'TrafficSplit',
  )[0];
  let share = (100 * canaryPods) / (stablePods + canaryPods || 1);
  if (blueGreen !== undefined) share = 0;
  if (canary !== undefined && split !== undefined)
    share = (100 * Number(split.spec.backends[0]?.weight)) / maxWeightOf(canary);
  return { stablePods, canaryPods, share: status?.stableRS === oldHash ? share : 100 };
}

function warningsFor(rows: readonly Row[], replicas: number, cluster: IdealCluster): string[] {
  const isFar = ({ weight, share }: Row): boolean =>
    Math.abs(share - weight) >= Math.min(FAR_POINTS, Math.min(weight, 100 - weight) / 2) && share !== weight;
  const far = rows.filter((row) => replicas > 0 && row.what.startsWith('setWeight') && isFar(row));
  const routed = cluster.rollout.spec.strategy?.canary?.trafficRouting !== undefined;
  const remedy = routed
    ? 'Give it pods with setCanaryScale.'
    : 'Use more replicas, another weight, or a traffic router.';
  return [
    ...far.map(
      ({ step, weight, share, stablePods, canaryPods }) =>
        `step ${step} asks for ${weight}%, but the canary gets ${Math.round(share)}% with ${canaryPods} of ${stablePods + canaryPods} pods. ${remedy}`,
    ),
    ...[...cluster.missingTemplates].map(
      (name) => `the analysis template "${name}" is not among the files, so it counts as taking no time.`,
    ),
  ];
}

export async function rehearse(rollout: Rollout, templates: readonly AnalysisTemplate[]): Promise<Rehearsal> {
  const cluster = new IdealCluster(rollout, templates);
  let [passes, approved, peakPods, since] = [0, false, 0, 0];
  const playOn = async (watch?: (next: Plan) => void): Promise<void> => {
    for (let more = true; more;) {
      const next = cluster.plan();
      watch?.(next);
      more = await cluster.play(next);
      const { phase, message } = cluster.rollout.status ?? {};
      const stuck = (!more && phase !== 'Healthy') || ++passes > MOST_PASSES;
      if (stuck) throw new Error(`the update does not finish: ${phase} - ${message}`);
      if (!needsAUser(cluster.rollout, readRelease(cluster.rollout).release)) continue;
      cluster.edit({ status: { pauseConditions: null } });
      approved = true;
    }
  };

  const rows: Row[] = [];
  await playOn();
  const oldHash = cluster.rollout.status?.stableRS;
  const record = (milestone: Milestone): void => {
    const now = podCounts(cluster, oldHash);
    const share = milestone.what === 'promotion' ? 100 : now.share;
    rows.push({
      ...milestone,
      ...now,
      share,
      peakPods,
      leastSeconds: Math.round((cluster.api.now - since) / 1000),
      needsApproval: approved,
    });
    [approved, peakPods, since] = [false, now.stablePods + now.canaryPods, cluster.api.now];
  };
  since = cluster.api.now;
  cluster.edit({ spec: { template: { metadata: { annotations: { 'outrider/rehearsal': 'next' } } } } });
  await playOn((next) => {
    const { stablePods, canaryPods } = podCounts(cluster, oldHash);
    peakPods = Math.max(peakPods, stablePods + canaryPods);
    milestonesOf(next, cluster.rollout).forEach(record);
    const last = rows.at(-1);
    if (stablePods > 0 || last?.what !== 'promotion' || last.stablePods === 0) return;
    if (cluster.api.now === since) rows.splice(-1, 1, { ...last, stablePods });
    else record({ what: 'old pods removed', weight: 100 });
  });

  const replicas = replicasOf(rollout);
  const strategy = rollout.spec.strategy?.blueGreen === undefined ? 'canary' : 'blueGreen';
  return { name: rollout.metadata.name, strategy, replicas, rows, warnings: warningsFor(rows, replicas, cluster) };
}
