// Hands a workloadRef Rollout's pods back to its Deployment. Every step may be repeated, so a second run finishes the first.
import { readConfigPin } from '../../controller/api/config-records.ts';
import { HASH_LABEL, INSTANCE_ID_LABEL, MANAGED_BY } from '../../controller/api/keys.ts';
import type { Service, Workload } from '../../controller/api/objects.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { targetOf, type Target } from '../../controller/api/plan.ts';
import { templateWasNotTaken } from '../../controller/api/release/wording.ts';
import { DEPLOYMENTS, SERVICES } from '../../controller/api/resources.ts';
import { DEFAULT_SETTINGS, settingsFor } from '../../controller/api/settings.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { Client } from '../../controller/kube/client.ts';
import { sleep, systemClock } from '../../controller/kube/clock.ts';
import { isPromoted } from '../view/rollout-health.ts';
import { followObject } from './follow.ts';
import { readForRequest } from './guarded-write.ts';
import { Refusal, type Named, type OperationResult } from './operation.ts';
import { rolloutTarget, workloadTarget } from './read.ts';

/** An instance id that no controller has. */
const EJECTING = 'outrider-ejecting';

export interface EjectOptions {
  /** Ends the wait for the Deployment. */
  readonly signal?: AbortSignal;
  readonly onProgress: (line: string) => void;
}

const isEjecting = (rollout: Rollout): boolean => rollout.metadata.labels?.[INSTANCE_ID_LABEL] === EJECTING;

/** The Deployment to hand over to, if that is safe. */
export function ejectTarget(rollout: Rollout): Target {
  const refuse = (why: string): Refusal => new Refusal(`cannot eject rollout '${rollout.metadata.name}': ${why}`);
  const target = workloadTarget(rollout);
  if (target?.resource !== DEPLOYMENTS) throw refuse('it has no workloadRef to a Deployment');
  const istio = rollout.spec.strategy?.canary?.trafficRouting?.istio;
  if (istio?.destinationRule != null) {
    throw refuse("its DestinationRule's subsets select its own pods only. Route without them first");
  }
  if (!isPromoted(rollout) || templateWasNotTaken(rollout)) {
    throw refuse(
      "the Deployment's template is not the stable one, and would go to every pod at once. Promote or undo first",
    );
  }
  if (readConfigPin(rollout) !== undefined) {
    throw refuse(
      "it was taken back to earlier configuration, and the Deployment's pods would read the sources. Revert those first",
    );
  }
  return target;
}

export function isFullyAvailable({ metadata, spec, status }: Workload, replicas: number): boolean {
  const { observedGeneration = 0, updatedReplicas = 0, availableReplicas = 0 } = status ?? {};
  const rolledOut = updatedReplicas >= replicas && (status?.replicas ?? 0) === updatedReplicas;
  const sized = (spec?.replicas ?? 1) >= replicas && observedGeneration >= (metadata.generation ?? 0);
  return sized && rolledOut && availableReplicas >= replicas;
}

export async function eject(
  client: Client,
  named: Named,
  { signal, onProgress }: EjectOptions,
): Promise<OperationResult> {
  const target = rolloutTarget(named);
  const { rollout: found, notes } = await readForRequest(client, named, {});
  const deployment = ejectTarget(found);
  const { spec: before } = await client.get<Workload>(deployment);
  if (notes.length > 0 && !isEjecting(found)) {
    throw new Refusal(`cannot eject rollout '${named.name}': no controller has seen its latest spec`);
  }
  await client.patch(target, { spec: { workloadRef: { scaleDown: 'never' } } });
  onProgress(`waiting for deployment "${deployment.name}" to be available`);

  for await (const { object: rollout, related } of followObject<Rollout>(client, target, [], { signal })) {
    const { workload } = related;
    if (workload === undefined) throw new Error(`deployment "${deployment.name}" cannot be read; the Rollout stays`);
    // Until the controller has seen `never`, it may scale the Deployment down again.
    if (!isEjecting(rollout) && !isObserved(rollout, workload)) continue;
    ejectTarget(rollout);
    const replicas = rollout.spec.replicas ?? 1;
    if ((workload.spec?.replicas ?? 1) < replicas || (workload.spec as { paused?: boolean }).paused) {
      await client.patch(deployment, { spec: { replicas: Math.max(replicas, before?.replicas ?? 0), paused: null } });
    } else if (isFullyAvailable(workload, replicas)) {
      await unpinServices(client, named, rollout, onProgress);
      await client.delete(target, { preconditions: { uid: rollout.metadata.uid }, propagationPolicy: 'Background' });
      return {
        message: `rollout '${named.name}' ejected; deployment "${deployment.name}" runs its pods`,
        notes: ['Remove the Rollout from your manifests, and point any autoscaler at the Deployment.'],
      };
    }
  }
  throw new Error(
    `deployment "${deployment.name}" is not available yet, so the Rollout stays. Run eject again to go on`,
  );
}

/** A Service that is pinned to a hash would lose its last pod with the Rollout, so its traffic moves first. */
async function unpinServices(
  client: Client,
  named: Named,
  rollout: Rollout,
  onProgress: (line: string) => void,
): Promise<void> {
  const pinned = async (): Promise<Service[]> =>
    (await client.list<Service>({ resource: SERVICES, namespace: named.namespace })).filter(
      (service) => service.metadata.annotations?.[MANAGED_BY] === named.name,
    );
  let services = await pinned();
  if (services.length === 0) return;

  await client.patch(rolloutTarget(named), { metadata: { labels: { [INSTANCE_ID_LABEL]: EJECTING } } });
  const unpin = { metadata: { annotations: { [MANAGED_BY]: null } }, spec: { selector: { [HASH_LABEL]: null } } };
  // A pass that was under way when the label changed may pin a Service once more.
  for (let round = 0; services.length > 0; round++, services = await pinned()) {
    if (round === 3)
      throw new Error(`a controller keeps pinning service "${services[0]?.metadata.name}"; the Rollout stays`);
    for (const service of services) {
      await client.patch(targetOf(SERVICES, service), unpin);
      onProgress(`service "${service.metadata.name}" now selects the Deployment's pods too`);
    }
    await sleep(systemClock, settingsFor(rollout.metadata.annotations, DEFAULT_SETTINGS).drainSeconds * 1000);
  }
}
