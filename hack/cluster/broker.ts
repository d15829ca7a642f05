// Starts the clusters and controllers that a test run shares, when the first test asks, and tells workers where they are.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { connect } from '../../controller/kube/client.ts';
import type { ClusterAccess } from './access.ts';
import { serveAnswers } from './answers.ts';
import { ControllerProcess } from './controller-process.ts';
import { startLocalCluster } from './local-cluster.ts';
import { applyObjects, outriderCrds } from './manifests.ts';
import { chartAccountManifests } from './role.ts';
import type { KubernetesMinor } from './toolsets.ts';

export const BROKER_VARIABLE = 'OUTRIDER_TEST_BROKER';

export interface Broker {
  readonly url: string;
  /** Where the logs are. */
  readonly folders: readonly string[];
  /** Shared controllers that ended by themselves, each with its log. */
  casualties(): string[];
  stop(): Promise<void>;
}

export function readAccess(file: string): ClusterAccess {
  return JSON.parse(readFileSync(file, 'utf8')) as ClusterAccess;
}

function onDemand<Value>(make: (minor: KubernetesMinor) => Promise<Value>): typeof make {
  const made = new Map<string, Promise<Value>>();
  return (minor) => {
    const value = made.get(minor) ?? make(minor);
    made.set(minor, value);
    return value;
  };
}

/** `running` is a cluster that someone else started, and stands for its minor. */
export async function startBroker(running?: ClusterAccess): Promise<Broker> {
  const stops: (() => unknown)[] = [];
  const folders: string[] = [];
  const controllers: ControllerProcess[] = [];

  const cluster = onDemand(async (minor) => {
    if (running?.minor === minor) {
      const client = connect({ kubeconfig: running.kubeconfig });
      stops.push(() => client.close());
      folders.push(running.folder);
      await applyObjects(client, outriderCrds());
      return { access: running, client };
    }
    const local = await startLocalCluster({ minor, auditLog: true, tuned: true });
    stops.push(() => local.stop());
    folders.push(local.plane.access.folder);
    return local.plane;
  });
  const controller = onDemand(async (minor) => {
    const { access, client } = await cluster(minor);
    await applyObjects(client, chartAccountManifests());
    const started = await ControllerProcess.start(access, client, { installed: true });
    stops.push(() => started.kill());
    controllers.push(started);
    return started;
  });

  const server = serveAnswers(async (path) => {
    const [, minor, part] = path.split('/');
    return (await (part === 'controller' ? controller : cluster)(minor as KubernetesMinor)).access;
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    folders,
    casualties: () => controllers.filter((it) => !it.daemon.running).map((it) => it.log()),
    stop: async () => {
      server.close().closeAllConnections();
      for (const stop of stops.reverse()) await stop();
    },
  };
}
