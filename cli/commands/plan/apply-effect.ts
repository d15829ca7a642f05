// What applying a manifest would do to a Rollout that exists. The controller's own rules decide.
import { applyMergePatch, withoutNulls } from '../../../controller/api/json.ts';
import { CONFIG, CONFIG_EXCLUDE, CONFIG_SECRETS } from '../../../controller/api/keys.ts';
import { isControlledBy, type ReplicaSet, type Workload } from '../../../controller/api/objects.ts';
import { type Answer, NO_PREVIOUS_RESULTS } from '../../../controller/api/plan.ts';
import { describeProblem } from '../../../controller/api/problem.ts';
import { describeRejection } from '../../../controller/api/release/revision-record.ts';
import { DEFAULT_SETTINGS, settingsFor } from '../../../controller/api/settings.ts';
import type { PodTemplateSpec, Rollout } from '../../../controller/api/types.ts';
import { cacheReplicaSet } from '../../../controller/pods/identity/cached-replica-set.ts';
import type { FindConfig } from '../../../controller/rollout/config/content.ts';
import { observeRollout, type ObservedRollout } from '../../../controller/rollout/observe/observed-rollout.ts';
import { revisionNumberOf } from '../../../controller/rollout/observe/revision.ts';
import { takeInCommands } from '../../../controller/rollout/release/commands.ts';
import { restartOf } from '../../../controller/rollout/release/state.ts';
import { templateOf } from '../../view/related.ts';
import { standsFor } from '../../view/revision-template.ts';

export interface ApplyEffect {
  readonly effect: 'nothing' | 'create' | 'release' | 'restartSteps' | 'rollback' | 'rejected' | 'held';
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

function observeApplied(
  live: Version,
  applied: Version,
  replicaSets: readonly ReplicaSet[],
  findConfig: FindConfig,
): ObservedRollout {
  const template = asStored(live, templateOf(applied.rollout, applied.workload));
  const isSame = template === templateOf(live.rollout, live.workload);
  // A manifest without these turns versioning off, which is a release.
  const unset = { [CONFIG]: null, [CONFIG_SECRETS]: null, [CONFIG_EXCLUDE]: null };
  const annotations = { ...unset, ...applied.rollout.metadata.annotations };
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
    findConfig,
  };
  // The dry run is taken to pass, and the wait for further edits to be over.
  const passed: Answer = { ok: true, at: 0, value: { problems: [], lost: [] } };
  const answers = new Map<string, Answer>();
  for (;;) {
    const observed = observeRollout({ ...snapshot, answers }, owned, Date.now());
    const open = observed.effects.questions?.filter(({ key }) => !answers.has(key)) ?? [];
    if (open.length === 0) return observed;
    for (const { key } of open) answers.set(key, passed);
  }
}

export function applyEffect(
  live: Version,
  applied: Version,
  replicaSets: readonly ReplicaSet[],
  findConfig: FindConfig,
): ApplyEffect {
  const observed = observeApplied(live, applied, replicaSets, findConfig);
  const { current, matched, specState } = observed;
  const missing =
    specState.kind === 'invalid' ? specState.problems.find(({ code }) => code === 'MissingConfig') : undefined;
  if (missing !== undefined)
    return { effect: 'held', message: `the release would wait: ${describeProblem({ ...missing, path: [] })}` };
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
