// Argo CD's own health checks and actions, which its program runs on a file without any server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { mergePatchBetween } from '../../controller/api/json.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import { runOrThrow, temporaryFolder } from '../../hack/cluster/processes.ts';
import { findPrograms } from '../../hack/cluster/programs.ts';
import { ARGO_CD } from '../../hack/cluster/toolsets.ts';

/** The program looks at a kind's built-in actions only if the ConfigMap adds some. */
const BUILT_IN = JSON.stringify({ mergeBuiltinActions: true, 'discovery.lua': 'return {}' });
const SETTINGS = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'argocd-cm' },
  data: {
    'resource.customizations.actions.argoproj.io_Rollout': BUILT_IN,
    'resource.customizations.actions.argoproj.io_AnalysisRun': BUILT_IN,
  },
};

async function ask(verb: string, object: object, ...args: string[]): Promise<string> {
  const { argocd } = await findPrograms(ARGO_CD);
  const folder = temporaryFolder('argo-cd');
  try {
    writeFileSync(join(folder.path, 'object.json'), JSON.stringify(object));
    writeFileSync(join(folder.path, 'settings.json'), JSON.stringify(SETTINGS));
    // In place of a diff, an action then prints the object before and after it.
    const env = { PATH: process.env.PATH, HOME: folder.path, KUBECTL_EXTERNAL_DIFF: 'tail -n +1' };
    const command = ['admin', 'settings', 'resource-overrides', verb, 'object.json', ...args];
    return await runOrThrow(argocd, [...command, '--argocd-cm-path=settings.json'], { env, cwd: folder.path });
  } finally {
    folder.remove();
  }
}

/** As `Status: message`. */
export async function argoCdHealth(object): Promise<string> {
  const [, status, message] = /STATUS: (.*)\nMESSAGE: (.*)/.exec(await ask('health', object));
  return message === '' ? status : `${status}: ${message}`;
}

export async function offeredActions(object): Promise<string[]> {
  return [...(await ask('list-actions', object)).matchAll(/^(\S+) +false *$/gm)].map(([, name]) => name).sort();
}

/** Argo CD's server sends what the action changed as merge patches, the status first. */
export async function runAction(ns, action: string, resource = ROLLOUTS, name = 'web'): Promise<void> {
  const printed = await ask('run-action', await ns.get(resource, name), action);
  const [, before, after] = printed.split(/^==> .* <==$/m);
  const { status, ...rest } = mergePatchBetween(parse(before), parse(after));
  if (status !== undefined) await ns.patch(resource, name, { status }, { subresource: 'status' });
  if (Object.keys(rest).length > 0) await ns.patch(resource, name, rest);
}
