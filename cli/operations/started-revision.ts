// The controller numbers revisions, so a command that changes the template has to wait a moment to learn its number.
import { jsonEqual } from '../../controller/api/json.ts';
import type { Workload } from '../../controller/api/objects.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { templateWasNotTaken } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { sleep, systemClock } from '../../controller/kube/clock.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { settlingOf } from '../../controller/rollout/spec/config-sources.ts';
import { templateOf } from '../view/related.ts';
import { revisionOf } from '../view/rollout-health.ts';
import type { Named, OperationResult } from './operation.ts';
import { readWorkload, rolloutTarget } from './read.ts';

const POLL_MS = 100;

export interface Numbering {
  /** How long to wait for the number of the revision. Without it, the result has none. */
  readonly revisionWaitMs?: number;
}

/** The number, or why there is none. */
async function revisionFor(
  client: KubeClient,
  named: Named,
  written: Workload,
  waitMs: number,
): Promise<number | string> {
  const deadline = systemClock.monotonic() + waitMs;
  for (; ; await sleep(systemClock, POLL_MS)) {
    const rollout = await client.get<Rollout>(rolloutTarget(named));
    const workload = await readWorkload(client, rollout);
    if (!jsonEqual(templateOf(rollout, workload), written.spec?.template ?? written.template))
      return 'another template has replaced this one';
    if (isObserved(rollout, workload)) {
      const revision = templateWasNotTaken(rollout) ? undefined : revisionOf(rollout);
      return revision ?? rollout.status?.message ?? 'the controller has given it none';
    }
    if (systemClock.monotonic() >= deadline + settlingOf(rollout)) return 'no controller has seen the template yet';
  }
}

/** `written` is the server's reply to the change. That has been made, so nothing here fails the command. */
export async function withRevision(
  client: KubeClient,
  named: Named,
  written: Workload,
  { revisionWaitMs }: Numbering,
  result: OperationResult,
): Promise<OperationResult> {
  if (revisionWaitMs === undefined) return result;
  const found = await revisionFor(client, named, written, revisionWaitMs).catch(messageOf);
  const note = typeof found === 'number' ? `The template is revision ${found}.` : `Its revision is not known: ${found}`;
  return { ...result, ...(typeof found === 'number' && { revision: found }), notes: [note, ...(result.notes ?? [])] };
}
