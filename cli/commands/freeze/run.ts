import type { Command } from 'commander';
import type { Workload } from '../../../controller/api/objects.ts';
import { DEPLOYMENTS } from '../../../controller/api/resources.ts';
import { freeze, type FreezeScope, readFreezeObjects, thaw } from '../../operations/freeze.ts';
import { Refusal } from '../../operations/operation.ts';
import { ifReadable } from '../../operations/read.ts';
import { type Format, printData, printLines, printNote } from '../../terminal/output.ts';
import { renderTable } from '../../terminal/style.ts';
import { freezeSummary } from '../../view/freeze-summary.ts';
import { installationOf } from '../doctor/cluster/installations.ts';
import { report } from '../common/act.ts';
import { type Session, withCluster } from '../common/session.ts';

interface Flags {
  readonly allNamespaces?: boolean;
  readonly selector?: string;
  readonly controllerNamespace?: string;
  readonly reason: string;
  readonly until?: string;
}

/** A freeze of the whole cluster is kept beside each controller, since only that one is trusted with it. */
async function scopesOf({ client, namespace }: Session, flags: Flags): Promise<FreezeScope[]> {
  const { allNamespaces = false, selector, controllerNamespace } = flags;
  if (!allNamespaces) return [{ namespace, allNamespaces, selector }];
  const deployments = controllerNamespace ? [] : await ifReadable(client.list<Workload>({ resource: DEPLOYMENTS }));
  const found = (deployments ?? [])
    .flatMap((it) => installationOf(it) ?? [])
    .filter(({ program }) => program === 'Outrider');
  const homes = controllerNamespace ? [controllerNamespace] : found.map((it) => it.watched ?? it.namespace);
  if (homes.length === 0)
    throw new Refusal('no Deployment of Outrider can be seen: name its namespace with --controller-namespace');
  return [...new Set(homes)].map((home) => ({ namespace: home, allNamespaces, selector }));
}

export function runFreeze(command: Command): Promise<void> {
  const flags = command.opts<Flags>();
  return withCluster(command, async (session) => {
    for (const scope of await scopesOf(session, flags)) await report(freeze(session.client, scope, flags));
  });
}

export function runThaw(command: Command, name: string | undefined): Promise<void> {
  return withCluster(command, async (session) => {
    for (const scope of await scopesOf(session, command.opts<Flags>())) await report(thaw(session.client, scope, name));
  });
}

export function listFreezes(command: Command): Promise<void> {
  const { allNamespaces, output } = command.opts<{ allNamespaces?: boolean; output?: Format }>();
  return withCluster(command, async ({ client, namespace }) => {
    const now = Date.now();
    const items = (await readFreezeObjects(client, allNamespaces ? undefined : namespace)).map((it) =>
      freezeSummary(it, now),
    );
    if (output !== undefined) return printData({ items }, output);
    if (items.length === 0) return printNote('No resources found.');
    const rows = items.map((it) => [
      it.namespace,
      it.name,
      it.state,
      it.changesAt ?? '-',
      [it.allNamespaces ? 'all namespaces' : it.namespace, it.selector].filter(Boolean).join(', '),
      it.by ?? '-',
      it.problem ?? it.reason,
    ]);
    printLines(renderTable([['NAMESPACE', 'NAME', 'STATE', 'CHANGES-AT', 'BINDS', 'BY', 'REASON'], ...rows]));
  });
}
