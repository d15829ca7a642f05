// Puts a pass's writes in order. A gate that is passed is stored first, under the Rollout's resourceVersion, and
// whatever it allows comes after. So an abort that a user wrote meanwhile is neither overtaken nor overwritten.
import { jsonEqual, mergePatchBetween } from '../api/json.ts';
import { IGNORE_FREEZE, REVISION, ROLLBACK, WORKLOAD_GENERATION } from '../api/keys.ts';
import { type LogLine, type PlannedEvent, targetOf, type Write } from '../api/plan.ts';
import { readGroupRecord } from '../api/release/group-record.ts';
import type { Release } from '../api/release/release.ts';
import { readRollbackRequest, type RollbackRequest } from '../api/release/rollback-request.ts';
import { detailOf } from '../api/release/wording.ts';
import { isStoredIn } from '../api/release/write.ts';
import { ROLLOUTS } from '../api/resources.ts';
import type { RolloutStatus } from '../api/types.ts';
import { dependingOn, STATUS_WRITE } from './observe/effects.ts';
import type { ObservedRollout } from './observe/observed-rollout.ts';
import { type ReleaseState, restartOf } from './release/state.ts';
import { exemptionOf } from './release/under-freeze.ts';

const METADATA_WRITE = 'rollout';
const DEBOUNCE_MS = 1000;
const UPDATE_DEBOUNCE_MS = 3000;

/** The other members of a group learn of a rollback from status, so the request stays until that is stored. */
function isNewsToGroup({ rollout, stored }: ObservedRollout, status: RolloutStatus): boolean {
  return (
    readGroupRecord(status)?.rollback !== readGroupRecord(stored)?.rollback &&
    readRollbackRequest(rollout) !== undefined
  );
}

/** The spec has led straight back to the revision that was stable before, so status will never show the request as done. */
function isOvertaken({ to, stable }: RollbackRequest, release: Release): boolean {
  return to !== stable && release.stableHash === stable;
}

function metadataWrite(observed: ObservedRollout, release: Release, status: RolloutStatus): Write | undefined {
  const { rollout, current, matched, rollback, replicas, specState } = observed;
  const { annotations = {}, resourceVersion } = rollout.metadata;
  const before = Object.fromEntries(
    [REVISION, WORKLOAD_GENERATION, ROLLBACK, IGNORE_FREEZE].map((key) => [key, annotations[key]]),
  );
  const changed = mergePatchBetween(before, {
    [REVISION]: matched === undefined ? before[REVISION] : String(current.number),
    [WORKLOAD_GENERATION]: status.workloadObservedGeneration,
    // A request is removed once it has been carried out.
    [ROLLBACK]:
      (rollback && !isOvertaken(rollback, release)) || isNewsToGroup(observed, status) ? before[ROLLBACK] : undefined,
    [IGNORE_FREEZE]: exemptionOf(observed, release) && before[IGNORE_FREEZE],
  });
  // The scale subresource cannot answer without `replicas`. An invalid spec may not have found what it takes over.
  const spec = rollout.spec.replicas === undefined && specState.kind !== 'invalid' ? { replicas } : undefined;
  if (changed === undefined && spec === undefined) return undefined;
  const patch = { metadata: { resourceVersion, annotations: changed }, spec };
  return {
    id: METADATA_WRITE,
    ...targetOf(ROLLOUTS, rollout),
    verb: 'patch',
    patch,
    ...(spec && { unowned: ['f:spec', 'f:replicas'] }),
  };
}

/** What a program may be waiting for. Counts and timestamps alone can wait a moment. */
function significantFields(status: RolloutStatus): unknown {
  const { replicas, updatedReplicas, readyReplicas, availableReplicas, HPAReplicas, message, conditions, ...rest } =
    status;
  const { weights, ...canary } = status.canary ?? {};
  const split = [weights?.canary.weight, weights?.stable.weight, weights?.verified];
  const healthy = conditions?.find(({ type }) => type === 'Healthy')?.status;
  return { ...rest, canary, split, healthy, group: readGroupRecord(status) };
}

/** While pods start, the step that they complete is about to be stored, and brings their counts along. */
function debounceFor(stored: RolloutStatus, status: RolloutStatus): number {
  const onlyCounts = status.phase === 'Progressing' && detailOf(stored) === detailOf(status);
  return onlyCounts ? UPDATE_DEBOUNCE_MS : DEBOUNCE_MS;
}

function passesAGate({ stored }: ObservedRollout, state: ReleaseState): boolean {
  if (restartOf(state) !== undefined) return true;
  // A user's abort is stored already, and acting on it must not wait for anything.
  if (stored.abort === true && state.release.kind === 'aborted') return false;
  return !isStoredIn(stored, state.release);
}

export interface PassResult {
  readonly state: ReleaseState;
  /** The ids of earlier writes that the status must wait for. */
  readonly after: readonly string[];
  readonly status: RolloutStatus;
  readonly events: readonly PlannedEvent[];
  readonly logs?: readonly LogLine[];
  /** To everything but the Rollout. */
  readonly writes: readonly Write[];
}

/** Under a CRD that prunes, any write to the Rollout would make the loss permanent. */
export function isSilent({ specState }: ObservedRollout): boolean {
  return (
    specState.kind === 'frozen' ||
    (specState.kind === 'unchecked' && specState.error === undefined && !specState.awaitsConfig)
  );
}

export function orderWrites(
  observed: ObservedRollout,
  { state, after, status, events, logs = [], writes }: PassResult,
): Write[] {
  const { rollout, snapshot, stored } = observed;
  if (isSilent(observed)) return [...writes];

  const metadata = metadataWrite(observed, state.release, status);
  const first = metadata === undefined ? [] : [metadata];
  const changes = mergePatchBetween(stored, status);
  if (changes === undefined) return [...first, ...writes];

  const mayWait = observed.settings.policy.batchesWrites && events.length + logs.length === 0;
  const lazy = mayWait && jsonEqual(significantFields(stored), significantFields(status));
  // A resize brings new counts at once, and they can share a write with these.
  const resizes = writes.some((write) => write.events?.some(({ reason }) => reason === 'ScalingReplicaSet'));
  if (lazy && resizes && snapshot.failures.length === 0) return [...first, ...writes];

  // `--if-revision` reads the annotation once the generation is observed, so the annotation is never behind.
  const refused = snapshot.failures.some(({ id }) => id === METADATA_WRITE);
  const write: Write = {
    id: STATUS_WRITE,
    ...targetOf(ROLLOUTS, rollout),
    verb: 'patch',
    subresource: 'status',
    patch: { metadata: { resourceVersion: rollout.metadata.resourceVersion }, status: changes },
    after: refused ? after : [...after, METADATA_WRITE],
    events,
    logs,
    debounceMs: lazy ? debounceFor(stored, status) : undefined,
  };
  if (!passesAGate(observed, state)) return [...writes, ...first, write];
  return [...first, write, ...writes.map((later) => dependingOn(later, STATUS_WRITE))];
}
