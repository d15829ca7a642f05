import type { Command } from 'commander';
import type { KubeObject, Workload } from '../../../controller/api/objects.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { readReplicaSets, readWorkload, rolloutTarget, workloadTarget } from '../../operations/read.ts';
import { type Format, printData, printLines } from '../../terminal/output.ts';
import { printable } from '../../terminal/printable.ts';
import { type Session, withCluster } from '../common/session.ts';
import { applyEffect, type ApplyEffect } from './apply-effect.ts';
import { withConfig } from './live-config.ts';

interface LivePlan extends ApplyEffect {
  readonly name: string;
  readonly namespace: string;
}

async function planFor(session: Session, manifest: Rollout, objects: readonly KubeObject[]): Promise<LivePlan> {
  const { client } = session;
  const { name, namespace = session.namespace } = manifest.metadata;
  const stored = await client.find<Rollout>(rolloutTarget({ namespace, name }));
  if (stored === undefined)
    return {
      name,
      namespace,
      effect: 'create',
      message: 'it would be created, and its first revision skips the steps',
    };

  const rollout = { ...manifest, metadata: { ...manifest.metadata, namespace } };
  const target = workloadTarget(rollout);
  const isWorkload = ({ kind, metadata }: KubeObject): boolean =>
    kind === target?.resource.kind &&
    metadata.name === target?.name &&
    (metadata.namespace ?? session.namespace) === namespace;
  const workload = target && (objects.find(isWorkload) ?? (await client.get<Workload>(target)));
  const live = { rollout: stored, workload: await readWorkload(client, stored) };
  const replicaSets = await readReplicaSets(client, namespace);
  const files = objects.filter(({ metadata }) => (metadata?.namespace ?? session.namespace) === namespace);
  const effect = await withConfig(client, namespace, files, (find) =>
    applyEffect(live, { rollout, workload }, replicaSets, find),
  );
  return { name, namespace, ...effect };
}

/** `objects` is all that the files hold, which may include a Rollout's workload and its configuration. */
export async function planLive(
  command: Command,
  rollouts: readonly Rollout[],
  objects: readonly KubeObject[],
  output?: Format,
): Promise<void> {
  const plans = await withCluster(command, (session) =>
    Promise.all(rollouts.map((it) => planFor(session, it, objects))),
  );
  if (output !== undefined) return printData({ rollouts: plans }, output);
  printLines(plans.map(({ name, message }) => printable(`Rollout ${name}: ${message}`)));
}
