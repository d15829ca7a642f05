// The settings and the Rollout that a notifications command works on, from files or from the cluster.
import type { Command } from 'commander';
import { isControlledBy, type KubeObject, type Workload } from '../../../controller/api/objects.ts';
import { ANALYSIS_RUNS, CONFIG_MAPS, ROLLOUTS, SECRETS, workloadResource } from '../../../controller/api/resources.ts';
import type { AnalysisRun, Rollout } from '../../../controller/api/types.ts';
import { hasCode } from '../../../controller/kube/client-interface.ts';
import { type Config, CONFIG_MAP_NAME, SECRET_NAME } from '../../../controller/notify/config.ts';
import { configOf, type DataObject } from '../../../controller/notify/controller/config-objects.ts';
import { type TriggerContext, triggerContextOf } from '../../../controller/notify/variables.ts';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { printNote } from '../../terminal/output.ts';
import { withCluster } from '../common/session.ts';
import { findSettings } from './find-settings.ts';

export interface Options {
  readonly configNamespace?: string;
  readonly configMap?: string;
  readonly secret?: string;
  readonly recipient?: readonly string[];
  readonly namespace?: string;
}

async function fromFile<Item extends KubeObject>(file: string, kind: string, preferred?: string): Promise<Item> {
  const objects = wholeManifests(await readManifests([file])).map(
    ({ object }) => object as unknown as Partial<KubeObject>,
  );
  const ofKind = objects.filter((it) => it.kind === kind && it.metadata?.name !== undefined);
  const found = ofKind.find((it) => it.metadata?.name === preferred) ?? ofKind[0];
  if (found === undefined) throw new Error(`${file} holds no ${kind} with a name`);
  const { data, stringData } = found as DataObject;
  const [key] = Object.entries({ ...data, ...stringData }).find(([, value]) => typeof value !== 'string') ?? [];
  if (key !== undefined) throw new Error(`${file}: the value of ${key} must be text: put it in quotes, or after a |`);
  return found as Item;
}

export async function loadConfig(command: Command): Promise<Config> {
  const options = command.opts<Options>();
  const given = options.secret === undefined ? undefined : await fromFile(options.secret, 'Secret', SECRET_NAME);
  if (options.configMap !== undefined)
    return configOf(await fromFile(options.configMap, 'ConfigMap', CONFIG_MAP_NAME), given);
  return withCluster(command, async ({ client, namespace: current }) => {
    const namespace = options.configNamespace ?? (await findSettings(client, current));
    const configMap = await client.find({ resource: CONFIG_MAPS, namespace, name: CONFIG_MAP_NAME });
    if (configMap === undefined) {
      throw new Error(
        `there is no ConfigMap ${CONFIG_MAP_NAME} in ${namespace}: name the controller's namespace with --config-namespace`,
      );
    }
    const unlessDenied = (error: unknown): undefined => {
      if (!hasCode(error, 403)) throw error;
      printNote(`Warning: you may not read the Secret ${SECRET_NAME}, so its values are not filled in`);
    };
    return configOf(
      configMap,
      given ?? (await client.find({ resource: SECRETS, namespace, name: SECRET_NAME }).catch(unlessDenied)),
    );
  });
}

export async function loadOccasion(source: string, command: Command): Promise<TriggerContext> {
  if (/^-$|\/|\.(ya?ml|json)$/.test(source)) {
    const rollout = await fromFile<Rollout>(source, ROLLOUTS.kind);
    const { namespace = 'default' } = command.optsWithGlobals<Options>();
    return triggerContextOf({ ...rollout, metadata: { namespace, ...rollout.metadata } }, []);
  }
  return withCluster(command, async ({ client, namespace }) => {
    const rollout = await client.get<Rollout>({ resource: ROLLOUTS, namespace, name: source });
    const runs = await client.list<AnalysisRun>({ resource: ANALYSIS_RUNS, namespace });
    const reference = rollout.spec.workloadRef;
    const resource = reference && workloadResource(reference);
    const workload = resource && (await client.find<Workload>({ resource, namespace, name: reference.name ?? '' }));
    return triggerContextOf(
      rollout,
      runs.filter((run) => isControlledBy(run, rollout)),
      workload,
    );
  });
}
