// The routes of Argo Rollouts' dashboard, for the tools that call them.
import type { JsonObject } from '../../controller/api/json.ts';
import type { ReplicaSet } from '../../controller/api/objects.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { VERSION } from '../../controller/api/version.ts';
import { follow, followObject } from '../operations/follow.ts';
import { ALL_RELATED, readRelated, readWorkload, rolloutTarget, scopeOf } from '../operations/read.ts';
import { NOTHING_RELATED } from '../view/related.ts';
import { rolloutSummary } from '../view/rollout-summary.ts';
import { act } from './act.ts';
import { argoInfo } from './argo-info.ts';
import type { Call, Route } from './context.ts';
import { readJson, sendLine } from './http.ts';

/** A malformed Rollout must not hide the others. */
function listedInfo(rollout: Rollout, replicaSets: readonly ReplicaSet[]): object {
  try {
    return argoInfo(rollout, { ...NOTHING_RELATED, replicaSets }, Date.now());
  } catch {
    const { status, message } = rolloutSummary(rollout);
    return { objectMeta: rollout.metadata, status, message };
  }
}

async function list({ client, named: { namespace } }: Call): Promise<object> {
  const rollouts = await client.list<Rollout>({ resource: ROLLOUTS, namespace });
  const { replicaSets } = await readRelated(client, namespace, ['replicaSets']);
  return rollouts.length === 0 ? {} : { rollouts: rollouts.map((it) => listedInfo(it, replicaSets)) };
}

async function watchList(call: Call): Promise<void> {
  const { namespace } = call.named;
  const sources = [
    { resource: ROLLOUTS, namespace },
    { ...scopeOf('replicaSets', namespace), optional: true },
  ];
  let sent = new Map<string, object>();
  for await (const [rollouts = [], replicaSets = []] of follow(call.client, sources, { signal: call.signal })) {
    const infos = new Map(
      rollouts.map((it) => [it.metadata.name, listedInfo(it as Rollout, replicaSets as ReplicaSet[])]),
    );
    for (const [name, rolloutInfo] of new Map([...sent, ...infos])) {
      if (JSON.stringify(sent.get(name)) === JSON.stringify(infos.get(name))) continue;
      await sendLine(call, { result: { type: infos.has(name) ? 'Updated' : 'Deleted', rolloutInfo } });
    }
    sent = infos;
  }
}

async function info({ client, named }: Call): Promise<object> {
  const rollout = await client.get<Rollout>(rolloutTarget(named));
  const [related, workload] = await Promise.all([readRelated(client, named.namespace), readWorkload(client, rollout)]);
  return argoInfo(rollout, { ...related, workload }, Date.now());
}

async function watchInfo(call: Call): Promise<void> {
  const changes = followObject<Rollout>(call.client, rolloutTarget(call.named), ALL_RELATED, { signal: call.signal });
  let sent = '';
  for await (const { object, related } of changes) {
    const [result, before] = [argoInfo(object, related, Date.now()), sent];
    sent = JSON.stringify(result);
    if (sent !== before) await sendLine(call, { result });
  }
}

function put(path: string, actionOf: (params: Call['params'], body: JsonObject) => JsonObject): Route {
  const handler = async (call: Call): Promise<Rollout> => {
    await act(call, actionOf(call.params, await readJson(call.request)));
    return call.client.get<Rollout>(rolloutTarget(call.named));
  };
  return ['PUT', `api/v1/rollouts/:namespace/:name/${path}`, handler];
}

async function namespaces({ namespace, openFleet }: Call): Promise<object> {
  const fleet = await openFleet();
  return { namespace, availableNamespaces: [...new Set(fleet.rows().map((row) => row.namespace))].sort() };
}

export const ARGO_ROUTES: readonly Route[] = [
  ['GET', 'api/v1/version', () => ({ rolloutsVersion: `v${VERSION.replace(/^v/, '')}` })],
  ['GET', 'api/v1/namespace', namespaces],
  ['GET', 'api/v1/rollouts/:namespace/info', list],
  ['GET', 'api/v1/rollouts/:namespace/info/watch', watchList],
  ['GET', 'api/v1/rollouts/:namespace/:name/info', info],
  ['GET', 'api/v1/rollouts/:namespace/:name/info/watch', watchInfo],
  ...['restart', 'abort', 'retry'].map((verb) => put(verb, () => ({ verb }))),
  put('promote', (_, { full }) => ({ verb: full === true ? 'promoteFull' : 'skipStep' })),
  put('undo/:revision', ({ revision }) => ({ verb: 'undo', toRevision: Number(revision) })),
  put('set/:container/:image/:tag', ({ container = '', image, tag }) => ({
    verb: 'setImage',
    container,
    image: `${image}:${tag}`,
  })),
];
