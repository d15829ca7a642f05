// What applying a manifest would do to a Rollout that exists. The controller's own rules decide.
import { applyMergePatch, withoutNulls } from '../../../controller/api/json.ts';
import { isControlledBy, type ReplicaSet, type Workload } from '../../../controller/api/objects.ts';
import { NO_PREVIOUS_RESULTS } from '../../../controller/api/plan.ts';
import { describeRejection } from '../../../controller/api/release/revision-record.ts';
import { DEFAULT_SETTINGS, settingsFor } from '../../../controller/api/settings.ts';
import type { PodTemplateSpec, Rollout } from '../../../controller/api/types.ts';
import { cacheReplicaSet } from '../../../controller/pods/identity/cached-replica-set.ts';
import { observeRollout, type ObservedRollout } from '../../../controller/rollout/observe/observed-rollout.ts';
import { revisionNumberOf } from '../../../controller/rollout/observe/revision.ts';
import { takeInCommands } from '../../../controller/rollout/release/commands.ts';
import { restartOf } from '../../../controller/rollout/release/state.ts';
import { templateOf } from '../../view/related.ts';
import { standsFor } from '../../view/revision-template.ts';

export interface ApplyEffect {
  readonly effect: 'nothing' | 'create' | 'release' | 'restartSteps' | 'rollback' | 'rejected';
  readonly message: string;
}

export interface Version {
  readonly rollout: Rollout;
  readonly workload?: Workload;
}

/** The stored template has the CRD's defaults, and its digest may be all that ties it to its ReplicaSet. */
function asStored(live: Version, template: PodTemplateSpec | undefined): PodTemplateSpec | undefined {
  const stored = templateOf(live.rollout, live.workload);
  if (stored === undefined || template === undefined) return template;
  const twin = { metadata: { name: '' }, spec: { selector: {}, template: stored } };
  return standsFor(live.rollout, twin, template) ? stored : template;
}

function observeApplied(live: Version, applied: Version, replicaSets: readonly ReplicaSet[]): ObservedRollout {
  const template = asStored(live, templateOf(applied.rollout, applied.workload));
  const isSame = template === templateOf(live.rollout, live.workload);
  const { annotations } = applied.rollout.metadata;
  const generation = (live.rollout.metadata.generation ?? 0) + Number(!isSame);
  const selector = applied.rollout.spec.selector ?? applied.workload?.spec?.selector;
  const rollout = withoutNulls({
    ...live.rollout,
    metadata: applyMergePatch(live.rollout.metadata, { annotations, generation }),
    spec: { ...applied.rollout.spec, workloadRef: undefined, selector, template },
  });
  const owned = replicaSets.filter((it) => isControlledBy(it, rollout)).map(cacheReplicaSet);
  const snapshot = {
    ...NO_PREVIOUS_RESULTS,
    rollout,
    settings: settingsFor(rollout.metadata.annotations, DEFAULT_SETTINGS),
    fleetDialect: 'v1.9' as const,
    problems: [],
    prunedPaths: [],
    leftBehind: [],
    freezes: [],
    routesAreContested: false,
    replicaSets: owned,
    pods: new Map(),
    services: new Map(),
    analysisRuns: [],
    experiments: [],
    findTemplate: () => undefined,
  };
  return observeRollout(snapshot, owned, Date.now());
}

export function applyEffect(live: Version, applied: Version, replicaSets: readonly ReplicaSet[]): ApplyEffect {
  const observed = observeApplied(live, applied, replicaSets);
  const { current, matched } = observed;
  if (matched === undefined || current.replicaSet === undefined)
    return { effect: 'release', message: 'a new release would start at the first step' };

  const state = takeInCommands(observed);
  const { kind } = state.release;
  const revision = `revision ${revisionNumberOf(current.replicaSet)}`;
  if (kind === 'aborted') {
    const why = describeRejection(current.rejection ?? {});
    return {
      effect: 'rejected',
      message: `this is the template of ${revision}, which was ${why}; it would stay aborted`,
    };
  }
  const restart = restartOf(state);
  if (restart === 'newRevision') {
    if (kind !== 'progressing') return { effect: 'rollback', message: `a rollback to ${revision}, without the steps` };
    return current.stableOrder === undefined
      ? { effect: 'release', message: `a new release of the template of ${revision} would start at the first step` }
      : { effect: 'rollback', message: `a rollback to ${revision}, through every step` };
  }
  if (restart === 'newSteps' && kind === 'progressing')
    return { effect: 'restartSteps', message: `the steps change, so ${revision} would start again at the first` };
  return { effect: 'nothing', message: `no release would start or change: the template is that of ${revision}` };
}
