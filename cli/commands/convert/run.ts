import type { Command } from 'commander';
import { DEPLOYMENTS } from '../../../controller/api/resources.ts';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { convertDeployment, type ConvertOptions, type Deployment } from '../../operations/convert.ts';
import { printData, printNote } from '../../terminal/output.ts';
import { withCluster } from '../shared/session.ts';

async function fromFiles(files: readonly string[]): Promise<Deployment[]> {
  const deployments = wholeManifests(await readManifests(files))
    .map(({ object }) => object)
    .filter(({ apiVersion, kind }) => apiVersion === 'apps/v1' && kind === DEPLOYMENTS.kind);
  if (deployments.length === 0) throw new Error(`no apps/v1 Deployment in ${files.join(', ')}`);
  return deployments as unknown as Deployment[];
}

function fromCluster(command: Command, written: string): Promise<Deployment> {
  const name = written.replace(/^deploy(ments?)?(\.apps)?\//i, '');
  if (name.includes('/')) throw new Error(`only a Deployment can be converted, not ${written}`);
  return withCluster(command, ({ client, namespace }) => client.get({ resource: DEPLOYMENTS, namespace, name }));
}

export async function runConvert(command: Command, name: string | undefined): Promise<void> {
  const { filename, ...options } = command.opts<ConvertOptions & { filename?: string[] }>();
  if ((name === undefined) === (filename === undefined)) throw new Error('name either deployment/NAME or -f FILE');
  const deployments = name === undefined ? await fromFiles(filename ?? []) : [await fromCluster(command, name)];
  for (const { rollout, notes } of deployments.map((deployment) => convertDeployment(deployment, options))) {
    await printData(rollout, 'yaml', deployments.length > 1);
    for (const note of notes) printNote(`Warning: ${note}`);
  }
}
