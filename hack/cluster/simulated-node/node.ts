// Stands in for the scheduler and a kubelet. It runs nothing: it binds pods, writes their status and ends deletions.
import type { KubeObject } from '../../../controller/api/objects.ts';
import { defineResource, PODS, type Resource } from '../../../controller/api/resources.ts';
import { ApiError, hasCode } from '../../../controller/kube/client-interface.ts';
import { connect, type Client } from '../../../controller/kube/client.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { Informer } from '../../../controller/kube/informer.ts';
import { objectPath } from '../../../controller/kube/paths.ts';
import { keyOf, objectKey } from '../../../controller/kube/store.ts';
import { FROZEN_ANNOTATION } from './behaviour.ts';
import { PodWorker, type Action, type NodePod } from './pod-worker.ts';

export const NAMESPACES: Resource = { ...defineResource('v1', 'namespaces', 'Namespace'), clusterScoped: true };
const NODE_NAME = 'simulated';
const RETRY_MS = 250;
/** Spares both sides the encoding of a whole pod that nobody reads. */
const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

interface Tracked {
  readonly worker: PodWorker;
  pod?: NodePod;
  busy?: boolean;
  timer?: NodeJS.Timeout;
}

/** From 127.128.0.1 up, clear of the cluster IPs. */
function podIp(serial: number): string {
  const block = Math.floor(serial / 250);
  return `127.${128 + ((block >> 8) % 127)}.${block % 256}.${1 + (serial % 250)}`;
}

function withoutManagedFields(pod: NodePod): NodePod {
  Object.assign(pod.metadata, { managedFields: undefined });
  return pod;
}

export class SimulatedNode {
  private readonly pods: Informer<NodePod>;
  private readonly namespaces: Informer<KubeObject>;
  private readonly tracked = new Map<string | undefined, Tracked>();
  private serial = 0;

  private constructor(private readonly client: Client) {
    this.pods = new Informer<NodePod>(client, { resource: PODS }, { trim: withoutManagedFields });
    this.namespaces = new Informer(client, { resource: NAMESPACES });
    const podsIn = this.pods.store.index((pod) => [pod.metadata.namespace ?? '']);
    this.pods.store.onChange((before, after) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.forget(before.metadata.uid);
      if (after) this.notice(after);
    });
    this.namespaces.store.onChange((_, after) => podsIn(after?.metadata.name ?? '').forEach((pod) => this.notice(pod)));
  }

  static async start(kubeconfig: string): Promise<SimulatedNode> {
    const client = connect({ kubeconfig, userAgent: 'simulated-node', qps: 1e6, burst: 1e6 });
    await client.request({ method: 'POST', path: '/api/v1/nodes', body: { metadata: { name: NODE_NAME } } });
    const node = new SimulatedNode(client);
    await node.namespaces.start().whenSynced;
    await node.pods.start().whenSynced;
    return node;
  }

  stop(): void {
    this.pods.stop();
    this.namespaces.stop();
    for (const uid of this.tracked.keys()) this.forget(uid);
    this.client.close();
  }

  private notice(pod: NodePod): void {
    // The benchmark copies pods that run already. They are left as they are until they are deleted.
    const running = pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
    if (running && !this.tracked.has(pod.metadata.uid) && pod.metadata.deletionTimestamp === undefined) return;
    const tracked = this.tracked.get(pod.metadata.uid) ?? {
      worker: new PodWorker(pod.status?.podIP ?? podIp(this.serial++)),
    };
    this.tracked.set(pod.metadata.uid, tracked);
    tracked.pod = pod;
    void this.work(tracked);
  }

  private forget(uid: string | undefined): void {
    const tracked = this.tracked.get(uid);
    this.tracked.delete(uid);
    clearTimeout(tracked?.timer);
    if (tracked) tracked.pod = undefined;
  }

  private async work(tracked: Tracked): Promise<void> {
    if (tracked.busy) return;
    tracked.busy = true;
    clearTimeout(tracked.timer);
    let wakeAt = Infinity;
    try {
      for (let { pod } = tracked; pod; { pod } = tracked) {
        const namespace = this.namespaces.store.get(objectKey(undefined, pod.metadata.namespace ?? ''));
        if (namespace?.metadata.annotations?.[FROZEN_ANNOTATION]) break;
        const action = tracked.worker.nextAction(pod, namespace, Date.now());
        if (action.kind === 'rest') {
          wakeAt = action.until;
          break;
        }
        await this.perform(action, pod);
        action.done();
      }
    } catch (error) {
      // The pod has gone or changed, or the API server is away. Anything else is worth a line.
      const expected = hasCode(error, 404, 409) || !(error instanceof ApiError || error instanceof SyntaxError);
      if (!expected && tracked.pod) console.error(`simulated node: ${keyOf(tracked.pod)}: ${messageOf(error)}`);
      wakeAt = Date.now() + (expected ? RETRY_MS : 8 * RETRY_MS);
    }
    tracked.busy = false;
    if (tracked.pod && wakeAt < Infinity)
      tracked.timer = setTimeout(() => void this.work(tracked), wakeAt - Date.now());
  }

  private async perform(action: Exclude<Action, { kind: 'rest' }>, pod: NodePod): Promise<void> {
    const { name, namespace, uid } = pod.metadata;
    const path = objectPath({ resource: PODS, namespace, name });
    if (action.kind === 'status') {
      const body = { metadata: { uid }, status: action.status };
      const contentType = 'application/strategic-merge-patch+json';
      await this.client.request({ method: 'PATCH', path: `${path}/status`, body, contentType, accept: METADATA_ONLY });
    } else if (action.kind === 'bind') {
      const body = { apiVersion: 'v1', kind: 'Binding', metadata: { name, uid }, target: { name: NODE_NAME } };
      await this.client.request({ method: 'POST', path: `${path}/binding`, body });
    } else {
      const body = { gracePeriodSeconds: 0, preconditions: { uid } };
      await this.client.request({ method: 'DELETE', path, body, accept: METADATA_ONLY });
    }
  }
}
