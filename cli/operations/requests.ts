// The verbs that set one field.
import type { JsonObject } from '../../controller/api/json.ts';
import { ANALYSIS_RUNS, EXPERIMENTS } from '../../controller/api/resources.ts';
import { formatTime, parseDuration } from '../../controller/api/time.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { isPromoted } from '../view/rollout-health.ts';
import { patchAsRead, readForEdit, readForRequest, retryOnConflict } from './guarded-write.ts';
import { warnOfMissingConfig } from './missing-config.ts';
import { Refusal, type Expecting, type Named, type OperationResult } from './operation.ts';
import { rolloutTarget } from './read.ts';
import { retryPatch } from './retry-inconclusive.ts';
import { managerFor } from './sign.ts';

/** A full promotion that was stored beside the abort would otherwise take effect. */
const RETRY = { abort: false, promoteFull: null };

function patchStatus(client: KubeClient, named: Named, status: JsonObject, fieldManager: string): Promise<Rollout> {
  return client.patch(rolloutTarget(named), { status }, { subresource: 'status', fieldManager });
}

export async function abort(client: KubeClient, named: Named, options: Expecting = {}): Promise<OperationResult> {
  const manager = await managerFor(client, named, options.signature);
  return retryOnConflict(async () => {
    const { rollout, notes } = await readForRequest(client, named, options);
    // A plain abort has no precondition: it must get through however busy the Rollout is.
    const written = await (options.ifRevision === undefined
      ? patchStatus(client, named, { abort: true }, manager)
      : patchAsRead(client, rollout, 'status', { abort: true }, manager));
    const tooLate = isPromoted(written) && notes.length === 0;
    return {
      message: `rollout '${named.name}' aborted`,
      notes: tooLate
        ? ['No update is under way, so nothing changes. "rollback" returns to the revision before.']
        : [...notes, ...(await warnOfMissingConfig(client, written))],
    };
  });
}

export interface RetryOptions extends Expecting {
  /** The user means an inconclusive run, and has seen no abort. */
  readonly ifInconclusive?: boolean;
}

export async function retry(client: KubeClient, named: Named, options: RetryOptions = {}): Promise<OperationResult> {
  const manager = await managerFor(client, named, options.signature);
  await retryOnConflict(async () => {
    const rollout = await readForEdit(client, named, options);
    const again = retryPatch(rollout);
    if (again !== undefined) return patchAsRead(client, rollout, 'status', again, manager);
    if (options.ifInconclusive)
      throw new Refusal(`rollout '${named.name}' no longer waits at an inconclusive result; nothing was changed`);
    if (options.ifRevision === undefined) return patchStatus(client, named, RETRY, manager);
    return patchAsRead(client, rollout, 'status', RETRY, manager);
  });
  return { message: `rollout '${named.name}' retried` };
}

async function patchSpec(client: KubeClient, named: Named, spec: JsonObject, options: Expecting): Promise<Rollout> {
  const fieldManager = await managerFor(client, named, options.signature);
  if (options.ifRevision === undefined) return client.patch(rolloutTarget(named), { spec }, { fieldManager });
  return retryOnConflict(async () =>
    patchAsRead(client, await readForEdit(client, named, options), 'spec', spec, fieldManager),
  );
}

export async function pause(client: KubeClient, named: Named, options: Expecting = {}): Promise<OperationResult> {
  await patchSpec(client, named, { paused: true }, options);
  return { message: `rollout '${named.name}' paused` };
}

export async function resume(client: KubeClient, named: Named, options: Expecting = {}): Promise<OperationResult> {
  await patchSpec(client, named, { paused: false }, options);
  return { message: `rollout '${named.name}' resumed` };
}

export async function restart(
  client: KubeClient,
  named: Named,
  delay = '0s',
  options: Expecting = {},
): Promise<OperationResult> {
  const ms = parseDuration(delay);
  if (ms === undefined || ms < 0)
    throw new Refusal(`${JSON.stringify(delay)} is not a delay: write one such as 30s or 1h`);
  // Pods get their creation times from the API server's clock, which may not agree with this machine's.
  const { date = '' } = await client.request({ method: 'GET', path: '/version' }).catch(() => ({ date: undefined }));
  await patchSpec(client, named, { restartAt: formatTime((Date.parse(date) || Date.now()) + ms) }, options);
  return { message: `rollout '${named.name}' restarts in ${delay}` };
}

export async function retryExperiment(client: KubeClient, named: Named): Promise<OperationResult> {
  await client.patch({ resource: EXPERIMENTS, ...named }, { status: null });
  return { message: `experiment '${named.name}' retried` };
}

export async function terminateExperiment(client: KubeClient, named: Named): Promise<OperationResult> {
  await client.patch({ resource: EXPERIMENTS, ...named }, { spec: { terminate: true } });
  return { message: `experiment '${named.name}' terminated` };
}

export async function terminateAnalysisRun(client: KubeClient, named: Named): Promise<OperationResult> {
  await client.patch({ resource: ANALYSIS_RUNS, ...named }, { spec: { terminate: true } });
  return { message: `analysisRun '${named.name}' terminated` };
}
