// Writes that hold only for the state in which they were decided.
import type { JsonObject } from '../../controller/api/json.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { targetOf } from '../../controller/api/plan.ts';
import { timedOutBeforeCreation } from '../../controller/api/release/wording.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode, type KubeClient } from '../../controller/kube/client-interface.ts';
import { backoff, sleep, systemClock } from '../../controller/kube/clock.ts';
import { settlingOf } from '../../controller/rollout/spec/config-sources.ts';
import { currentReplicaSet } from '../view/holds.ts';
import { invalidSpecOf, revisionOf } from '../view/rollout-health.ts';
import { Refusal, type Expecting, type Named } from './operation.ts';
import { ifReadable, readReplicaSets, readWorkload, rolloutTarget } from './read.ts';

const MOST_ATTEMPTS = 20;
/** How long a controller gets to notice an edit. An autoscaler's edit should not make an approval fail. */
const OBSERVE_MS = 3000;
const POLL_MS = 100;

/** The attempt must read what it writes. */
export async function retryOnConflict<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, 409) || failures === MOST_ATTEMPTS) throw error;
      await sleep(systemClock, backoff(failures, 5, 250));
    }
  }
}

/** Fails with a conflict if the Rollout has changed since it was read. */
export function patchAsRead(
  client: KubeClient,
  rollout: Rollout,
  part: 'metadata' | 'spec' | 'status',
  fields: JsonObject,
  fieldManager?: string,
): Promise<Rollout> {
  const metadata = { ...(part === 'metadata' && fields), resourceVersion: rollout.metadata.resourceVersion };
  const patch = { [part]: fields, metadata };
  return client.patch(targetOf(ROLLOUTS, rollout), patch, {
    subresource: part === 'status' ? part : undefined,
    fieldManager,
  });
}

export interface Reading {
  readonly rollout: Rollout;
  readonly notes: readonly string[];
}

/**
 * Reads a Rollout for a request that is written to its status. A new template resets the status, so a request that
 * overtakes the controller would be lost: this waits a moment for it.
 */
export async function readForRequest(client: KubeClient, named: Named, expecting: Expecting): Promise<Reading> {
  const { ifRevision, ifUid, invalidGeneration } = expecting;
  const deadline = systemClock.monotonic() + OBSERVE_MS;
  for (; ; await sleep(systemClock, POLL_MS)) {
    const rollout = await client.get<Rollout>(rolloutTarget(named));
    const observed = isObserved(rollout, await readWorkload(client, rollout));
    const late = systemClock.monotonic() >= deadline + settlingOf(rollout);
    if (ifRevision === undefined) {
      if (observed) return { rollout, notes: [] };
      if (late)
        return { rollout, notes: ['No controller has seen the latest spec yet. A new template undoes this request.'] };
      continue;
    }

    if (ifUid !== undefined && ifUid !== rollout.metadata.uid) {
      throw new Refusal(`rollout '${named.name}' was deleted and created again; nothing was changed`);
    }
    if (observed && invalidGeneration === rollout.metadata.generation && invalidSpecOf(rollout) !== undefined) {
      return { rollout, notes: [] };
    }
    const doubt = observed ? await doubtAbout(client, named, rollout) : 'its spec has changed and has no revision yet';
    const revision = revisionOf(rollout) ?? 0;
    if (doubt === undefined && revision === ifRevision) return { rollout, notes: [] };
    if (doubt === undefined || revision > ifRevision) {
      throw new Refusal(`rollout '${named.name}' is at revision ${revision}, not ${ifRevision}; nothing was changed`);
    }
    if (late || (observed && invalidSpecOf(rollout) !== undefined)) {
      throw new Refusal(`rollout '${named.name}' may not be at revision ${ifRevision}: ${doubt}; nothing was changed`);
    }
  }
}

/** Reads a Rollout for a change of its spec, which need not wait for the controller unless a revision is expected. */
export async function readForEdit(client: KubeClient, named: Named, expecting: Expecting): Promise<Rollout> {
  if (expecting.ifRevision === undefined) return client.get<Rollout>(rolloutTarget(named));
  return (await readForRequest(client, named, expecting)).rollout;
}

/** The revision annotation and the status are separate writes, so for a moment they can speak of different releases. */
export async function doubtAbout(
  client: KubeClient,
  { namespace }: Named,
  rollout: Rollout,
): Promise<string | undefined> {
  if (invalidSpecOf(rollout) !== undefined) return 'its spec is invalid and has no revision';
  if (timedOutBeforeCreation(rollout)) return 'its newest template has no revision yet';
  const replicaSets = await ifReadable(readReplicaSets(client, namespace));
  if (replicaSets === undefined) return undefined;
  const current = currentReplicaSet(rollout, replicaSets);
  const agrees = current !== undefined && revisionOf(current) === revisionOf(rollout);
  return agrees ? undefined : 'its newest template has no revision yet';
}
