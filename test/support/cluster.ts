import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { urlToHttpOptions } from 'node:url';
import { defineResource } from '../../controller/api/resources.ts';
import { connect, type Client } from '../../controller/kube/client.ts';
import type { ClusterAccess } from '../../hack/cluster/access.ts';
import { askFor } from '../../hack/cluster/answers.ts';
import { BROKER_VARIABLE } from '../../hack/cluster/broker.ts';
import type { ControlPlane } from '../../hack/cluster/control-plane.ts';
import {
  ControllerProcess,
  ControllerView,
  type ControllerAccess,
  type ControllerOptions,
} from '../../hack/cluster/controller-process.ts';
import { namespaceManifest, startLocalCluster, type LocalClusterOptions } from '../../hack/cluster/local-cluster.ts';
import { applyObjects, type Manifest } from '../../hack/cluster/manifests.ts';
import { currentSandbox } from '../../hack/cluster/real-node/sandbox.ts';
import { linkPrograms } from '../../hack/cluster/shell.ts';
import { NEWEST_MINOR, type KubernetesMinor } from '../../hack/cluster/toolsets.ts';
import { TestNamespace } from './namespace.ts';

const SERVICE_ACCOUNTS = defineResource('v1', 'serviceaccounts', 'ServiceAccount');

export interface NamespaceOptions {
  /** `false` keeps the cluster's controller off what the namespace applies, by an instance id. */
  readonly controller?: boolean;
  /** The start of the namespace's name. */
  readonly prefix?: string;
}

export abstract class TestCluster {
  /** An administrator's. */
  readonly client: Client;
  /** kubectl and the built programs. */
  readonly programs: string;

  constructor(readonly access: ClusterAccess) {
    this.client = connect({ kubeconfig: access.kubeconfig, userAgent: 'test' });
    this.programs = linkPrograms(join(access.folder, `bin-${randomBytes(4).toString('hex')}`), access.kubectl);
  }

  /** The controller that has no instance id, started on the first call. */
  abstract controller(): Promise<ControllerView>;

  /** For what is cluster-scoped, such as another project's CRDs. */
  apply(...manifests: Manifest[]): Promise<Manifest[]> {
    return applyObjects(this.client, manifests);
  }

  async namespace({ controller = true, prefix = 'test' }: NamespaceOptions = {}): Promise<TestNamespace> {
    const words = prefix.toLowerCase().match(/[a-z0-9]+/g) ?? [];
    const name = `${words.join('-').slice(0, 20).replace(/-$/, '')}-${randomBytes(3).toString('hex')}`;
    await this.apply(namespaceManifest(name));
    const namespace = new TestNamespace(this, name, controller ? await this.controller() : undefined);
    // With a real node, no pod is admitted before its account exists.
    if (currentSandbox()) await namespace.waitFor(SERVICE_ACCOUNTS, 'default');
    return namespace;
  }
}

async function askBroker<Answer>(path: string): Promise<Answer> {
  const url = process.env[BROKER_VARIABLE];
  if (url === undefined) throw new Error('Run this file with `npm run test:cluster -- FILE`, or `npm run test:node`');
  return askFor(urlToHttpOptions(new URL(path, url)));
}

class SharedCluster extends TestCluster {
  private view?: Promise<ControllerView>;

  controller(): Promise<ControllerView> {
    this.view ??= askBroker<ControllerAccess>(`${this.access.minor}/controller`).then((it) => new ControllerView(it));
    return this.view;
  }
}

const shared = new Map<KubernetesMinor, Promise<TestCluster>>();

/** The cluster that all files of this run use. In the node tier it is the one with the real node. */
export function sharedCluster(minor: KubernetesMinor = NEWEST_MINOR): Promise<TestCluster> {
  const cluster = shared.get(minor) ?? askBroker<ClusterAccess>(minor).then((it) => new SharedCluster(it));
  shared.set(minor, cluster);
  return cluster;
}

export interface PrivateClusterOptions extends LocalClusterOptions {
  readonly controllerOptions?: ControllerOptions;
}

export class PrivateCluster extends TestCluster {
  private process?: Promise<ControllerProcess>;

  constructor(
    readonly plane: ControlPlane,
    private readonly stopCluster: () => Promise<void>,
    private readonly controllerOptions?: ControllerOptions,
  ) {
    super(plane.access);
  }

  controller(): Promise<ControllerProcess> {
    return (this.process ??= ControllerProcess.start(this.access, this.client, this.controllerOptions));
  }

  async stop(): Promise<void> {
    await (await this.process?.catch(() => undefined))?.kill();
    this.client.close();
    await this.stopCluster();
  }
}

/** For a test that restarts servers, sets feature gates or replaces CRDs. It costs seconds, and must be stopped. */
export async function privateCluster(options: PrivateClusterOptions = {}): Promise<PrivateCluster> {
  const { plane, stop } = await startLocalCluster({ auditLog: true, tuned: true, ...options });
  return new PrivateCluster(plane, stop, options.controllerOptions);
}
