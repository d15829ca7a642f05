import type { Command } from 'commander';
import type { JsonObject } from '../../../controller/api/json.ts';
import { apiVersionOf, DEPLOYMENTS } from '../../../controller/api/resources.ts';
import { hasCode } from '../../../controller/kube/client-interface.ts';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { AUTOSCALERS } from '../../operations/autoscalers.ts';
import {
  convertDeployment,
  type ConvertOptions,
  type Deployment,
  retargetAutoscalers,
} from '../../operations/convert.ts';
import { printData, printNote } from '../../terminal/output.ts';
import { withCluster } from '../common/session.ts';

interface Found {
  readonly deployments: readonly Deployment[];
  /** Any of these may be an autoscaler. */
  readonly others: readonly JsonObject[];
}

async function fromFiles(files: readonly string[]): Promise<Found> {
  const objects = wholeManifests(await readManifests(files)).map(({ object }) => object);
  const deployments = objects.filter(({ apiVersion, kind }) => apiVersion === 'apps/v1' && kind === DEPLOYMENTS.kind);
  if (deployments.length === 0) throw new Error(`no apps/v1 Deployment in ${files.join(', ')}`);
  return { deployments: deployments as unknown as Deployment[], others: objects };
}

function fromCluster(command: Command, written: string): Promise<Found> {
  const name = written.replace(/^deploy(ments?)?(\.apps)?\//i, '');
  if (name.includes('/')) throw new Error(`only a Deployment can be converted, not ${written}`);
  return withCluster(command, async ({ client, namespace }) => {
    const deployment = await client.get<Deployment>({ resource: DEPLOYMENTS, namespace, name });
    const others: JsonObject[] = [];
    for (const resource of AUTOSCALERS) {
      const listed = await client.list({ resource, namespace }).catch((error: unknown) => {
        if (hasCode(error, 403)) printNote(`Warning: you may not list ${resource.plural}, so none was retargeted`);
        else if (!hasCode(error, 404)) throw error;
        return [];
      });
      others.push(...listed.map((it) => ({ ...it, apiVersion: apiVersionOf(resource), kind: resource.kind })));
    }
    return { deployments: [deployment], others };
  });
}

export async function runConvert(command: Command, name: string | undefined): Promise<void> {
  const { filename, ...options } = command.opts<ConvertOptions & { filename?: string[] }>();
  if ((name === undefined) === (filename === undefined)) throw new Error('name either deployment/NAME or -f FILE');
  const { deployments, others } =
    name === undefined ? await fromFiles(filename ?? []) : await fromCluster(command, name);
  const converted = deployments.map((deployment) => convertDeployment(deployment, options));
  const retargeted = retargetAutoscalers(others, deployments);
  const objects = [...converted.map(({ rollout }) => rollout), ...retargeted.autoscalers];
  for (const object of objects) await printData(object, 'yaml', objects.length > 1);
  for (const note of [...converted, retargeted].flatMap(({ notes }) => notes)) printNote(`Warning: ${note}`);
}
