// A controller starts on a settled fleet: how long it takes, how much it holds, and whether its probe answers meanwhile.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { controllerOf, type ReplicaSet } from '../../../controller/api/objects.ts';
import { REPLICA_SETS } from '../../../controller/api/resources.ts';
import { FOUR_STEPS } from './canary.ts';
import type { Contender } from './contenders.ts';
import { controllerOn, countRequests, type Figures, type Measurement, type Sizes } from './measurement.ts';
import { Stage } from './stage.ts';
import { cpuSeconds, peakMegabytes, untilQuiet } from './usage.ts';
import { type App, appsOf } from './workload.ts';

export const FLEET_SHAPE = { replicas: 2, steps: FOUR_STEPS };
const PROBE_GAP_MS = 50;

/** The slowest answer until the work is done. A probe that fails ends the benchmark. */
async function slowestProbe(port: number, work: Promise<unknown>): Promise<number> {
  let done = false;
  const probe = async (): Promise<number> => {
    let slowest = 0;
    do {
      const sentAt = performance.now();
      const reply = await fetch(`http://127.0.0.1:${port}/healthz`);
      if (!reply.ok) throw new Error(`/healthz answered ${reply.status}`);
      await reply.text();
      slowest = Math.max(slowest, performance.now() - sentAt);
      await sleep(PROBE_GAP_MS);
    } while (!done);
    return slowest;
  };
  return (await Promise.all([probe(), work.finally(() => (done = true))]))[0];
}

async function shrinkReplicaSetOf({ client }: Stage, { namespace, name }: App): Promise<void> {
  const replicaSets = await client.list<ReplicaSet>({ resource: REPLICA_SETS, namespace });
  const stable = replicaSets.find((it) => controllerOf(it)?.name === name && it.spec.replicas === FLEET_SHAPE.replicas);
  if (stable === undefined) throw new Error(`${namespace}/${name} has no full ReplicaSet`);
  const target = { resource: REPLICA_SETS, namespace, name: stable.metadata.name };
  await client.patch(target, { spec: { replicas: FLEET_SHAPE.replicas - 1 } });
}

/**
 * It has started once it has put back the size of the last Rollout's ReplicaSet, which was changed while it was away.
 * An edit to the Rollout itself could be taken out of turn, and would not show that all the others had their pass.
 */
async function startOn(stage: Stage, last: App, timeoutMs: number): Promise<Figures> {
  await shrinkReplicaSetOf(stage, last);
  const resizes = await stage.watchResizes([last]);
  await stage.untilQuiet();
  const earlier = controllerOn(stage).requests().length;
  const serversBefore = cpuSeconds(...stage.servers);

  const startedAt = performance.now();
  const scaled = once(resizes, last.name, { signal: AbortSignal.timeout(timeoutMs) }).then(() => performance.now());
  await stage.startController();
  const controller = controllerOn(stage);
  const settled = scaled.then(() => untilQuiet(controller.daemon));
  const slowestProbeMs = await slowestProbe(controller.access.healthzPort, settled);
  const figures = {
    startSeconds: ((await scaled) - startedAt) / 1000,
    cpuSeconds: cpuSeconds(controller.daemon),
    serverCpuSeconds: cpuSeconds(...stage.servers) - serversBefore,
    peakMegabytes: peakMegabytes(controller.daemon),
    slowestProbeMs,
    writes: countRequests(controller.requests().slice(earlier)).writes,
  };
  await controller.stop();
  return figures;
}

export function fleetSizesOf({ name }: Contender, { fleets, peerFleet }: Sizes): number[] {
  return fleets.filter((size) => name === 'outrider' || size <= peerFleet);
}

/** Its figures are named `peakMegabytes@2000`. */
export const measureFleet: Measurement = (contender, options) =>
  Stage.use(contender, async (stage) => {
    const sizes = fleetSizesOf(contender, options);
    const apps = appsOf('rest', Math.max(...sizes));
    await stage.prepare({ apps, shape: FLEET_SHAPE });
    await stage.freeze();
    stage.stopWatching();

    const figures: Record<string, number | undefined> = {};
    for (const [index, size] of sizes.entries()) {
      const [original, last] = [apps[0], apps[size - 1]] as [App, App];
      await stage.copy(original, apps.slice(sizes[index - 1] ?? 1, size));
      for (const [name, value] of Object.entries(await startOn(stage, last, options.cap * 1000)))
        figures[`${name}@${size}`] = value;
    }
    return figures;
  });
