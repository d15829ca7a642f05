// The namespace whose notification settings apply: that of the controller.
import type { Workload } from '../../../controller/api/objects.ts';
import { CONFIG_MAPS, DEPLOYMENTS } from '../../../controller/api/resources.ts';
import { hasCode, type KubeClient } from '../../../controller/kube/client-interface.ts';
import { CONFIG_MAP_NAME } from '../../../controller/notify/config.ts';
import { installationOf } from '../doctor/cluster/installations.ts';

const USUAL = ['argo-rollouts', 'outrider'];

function unlessDenied(error: unknown): undefined {
  if (!hasCode(error, 403)) throw error;
}

/** A user who may not list Deployments gets the first of the usual namespaces, and their own, that has the ConfigMap. */
export async function findSettings(client: Pick<KubeClient, 'list' | 'find'>, current: string): Promise<string> {
  const deployments = (await client.list<Workload>({ resource: DEPLOYMENTS }).catch(unlessDenied)) ?? [];
  const installations = deployments
    .flatMap((it) => installationOf(it) ?? [])
    .filter(({ watched = current, replicas }) => watched === current && replicas > 0);
  const ours = installations.filter(({ program }) => program === 'Outrider');
  const homes = [...new Set((ours.length > 0 ? ours : installations).map(({ namespace }) => namespace))];
  if (homes.length > 1)
    throw new Error(`there are controllers in ${homes.join(' and ')}: choose with --config-namespace`);
  if (homes[0] !== undefined) return homes[0];

  const candidates = [...new Set([...USUAL, current])];
  for (const namespace of candidates) {
    if (await client.find({ resource: CONFIG_MAPS, namespace, name: CONFIG_MAP_NAME }).catch(unlessDenied))
      return namespace;
  }
  throw new Error(
    `found no controller, and no ConfigMap ${CONFIG_MAP_NAME} that you may read in ${candidates.join(', ')}: name the controller's namespace with --config-namespace`,
  );
}
