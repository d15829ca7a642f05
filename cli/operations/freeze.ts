// Makes and lifts freezes.
import { randomBytes } from 'node:crypto';
import { withoutNulls } from '../../controller/api/json.ts';
import { FREEZE_LABEL } from '../../controller/api/keys.ts';
import { parseLabelSelector } from '../../controller/api/label-selector.ts';
import { targetOf } from '../../controller/api/plan.ts';
import { CONFIG_MAPS } from '../../controller/api/resources.ts';
import { formatTime, parseDuration } from '../../controller/api/time.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import {
  describeFreeze,
  freezeAt,
  type FreezeConfigMap,
  parseZonedTime,
  readFreeze,
} from '../../controller/rollout/freeze/freeze.ts';
import { type OperationResult, Refusal } from './operation.ts';
import { userName } from './user-name.ts';

export interface FreezeScope {
  /** Where the ConfigMap is. */
  readonly namespace: string;
  readonly allNamespaces: boolean;
  readonly selector?: string;
}

/** The label's value on those that `freeze` makes. `thaw` takes no other unless it is named. */
const BY_COMMAND = 'by-command';

export function readFreezeObjects(client: KubeClient, namespace: string | undefined): Promise<FreezeConfigMap[]> {
  return client.list<FreezeConfigMap>({ resource: CONFIG_MAPS, namespace, labelSelector: FREEZE_LABEL });
}

export function parseUntil(text: string, now: number): number {
  const until = parseZonedTime(text) ?? now + (parseDuration(text) ?? NaN);
  if (until > now) return until;
  const fault = Number.isNaN(until) ? 'is neither a duration nor a time with a zone' : 'is not in the future';
  throw new Refusal(`--until ${JSON.stringify(text)} ${fault}: write one such as 2h or ${formatTime(now + 3_600_000)}`);
}

function describeScope({ namespace, allNamespaces, selector }: FreezeScope): string {
  return `${allNamespaces ? 'all namespaces' : `namespace ${namespace}`}${selector ? ` (${selector})` : ''}`;
}

/** Each call makes a freeze of its own, so that one person's `--until` cannot shorten another's freeze. */
export async function freeze(
  client: KubeClient,
  scope: FreezeScope,
  { reason, until }: { readonly reason: string; readonly until?: string },
): Promise<OperationResult> {
  const { namespace, allNamespaces, selector } = scope;
  if (reason.trim() === '') throw new Refusal('--reason is empty: say why releases must stop');
  if (selector !== undefined) parseLabelSelector(selector);
  const end = until === undefined ? undefined : formatTime(parseUntil(until, Date.now()));
  const data = withoutNulls({
    reason,
    by: await userName(client),
    allNamespaces: allNamespaces ? 'true' : undefined,
    selector,
    until: end,
  });
  const name = `freeze-${randomBytes(4).toString('hex')}`;
  await client.create(CONFIG_MAPS, {
    apiVersion: 'v1',
    kind: CONFIG_MAPS.kind,
    metadata: { name, namespace, labels: { [FREEZE_LABEL]: BY_COMMAND } },
    data,
  });
  return {
    message: `releases in ${describeScope(scope)} are frozen until ${end ?? '"thaw"'} (configmap ${namespace}/${name})`,
  };
}

export async function thaw(client: KubeClient, scope: FreezeScope, name?: string): Promise<OperationResult> {
  const { namespace, allNamespaces, selector } = scope;
  const now = Date.now();
  const found = await readFreezeObjects(client, namespace);
  const hasThisScope = (it: FreezeConfigMap): boolean =>
    it.metadata.labels?.[FREEZE_LABEL] === BY_COMMAND &&
    readFreeze(it).allNamespaces === allNamespaces &&
    it.data?.selector === selector;
  const lifted = found.filter((it) => (name === undefined ? hasThisScope(it) : it.metadata.name === name));
  if (name !== undefined && lifted.length === 0)
    throw new Refusal(`there is no freeze ${JSON.stringify(name)} in namespace ${namespace}`);
  for (const object of lifted) await client.delete(targetOf(CONFIG_MAPS, object));

  const left = found
    .filter((it) => !lifted.includes(it))
    .map(readFreeze)
    .filter((it) => freezeAt(it, now).open);
  const names = lifted.map(({ metadata }) => `${namespace}/${metadata.name}`).join(', ');
  return {
    message: lifted.length === 0 ? `no freeze of ${describeScope(scope)} to lift` : `lifted ${names}`,
    notes: left.map((it) => `Still in force: ${describeFreeze(it, now)}`),
  };
}
