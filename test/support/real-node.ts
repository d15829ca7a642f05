// For the node tier only.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Pod } from '../../controller/api/types.ts';
import * as images from '../../hack/cluster/real-node/images.ts';
import { currentSandbox, NODE_IP, type Sandbox } from '../../hack/cluster/real-node/sandbox.ts';
import { requestImage, type BuiltImage } from '../../hack/test/image.ts';

export { boxImage, writeBusyboxLayer } from '../../hack/cluster/real-node/images.ts';
export { NODE_IP } from '../../hack/cluster/real-node/sandbox.ts';

function sandbox(): Sandbox {
  const current = currentSandbox();
  if (current === undefined) throw new Error('Run this file with `npm run test:node -- FILE`');
  return current;
}

export function importImage(image: images.Image): Promise<void> {
  return images.importImage(sandbox(), image);
}

/** The Dockerfile, built once for the run. */
export function builtImage(): Promise<BuiltImage> {
  return requestImage(sandbox());
}

export function importArchive(archive: string): Promise<void> {
  return images.importArchive(sandbox(), archive);
}

/** containerd's client, aimed at the test node. */
export function ctr(...args: string[]): Promise<string> {
  return images.ctr(sandbox(), ...args);
}

/** Kills a pod's sandbox and all its containers, as a reboot of the node does. */
export async function killSandbox(pod: Pod): Promise<void> {
  const filter = `labels."io.kubernetes.pod.uid"==${pod.metadata.uid}`;
  const sandboxes = await ctr('containers', 'list', '--quiet', `${filter},labels."io.cri-containerd.kind"==sandbox`);
  await ctr('tasks', 'kill', '--signal=SIGKILL', sandboxes.trim());
}

export interface Gate {
  open: boolean;
  /** How often it has let a container through. */
  readonly passed: number;
  /** A shell script for a container, which ends once the gate is open. */
  readonly wait: string;
}

/** Lets a test decide when a real container goes on. */
export async function startGate(open: boolean): Promise<Gate> {
  const server = createServer((_, response) => {
    if (gate.open) gate.passed++;
    response.writeHead(gate.open ? 200 : 503).end();
  }).unref();
  await once(server.listen(0, NODE_IP), 'listening');
  const url = `http://${NODE_IP}:${(server.address() as AddressInfo).port}`;
  const gate = { open, passed: 0, wait: `until wget -q -O /dev/null ${url} 2>/dev/null; do sleep 0.3; done` };
  return gate;
}

export interface BusyboxOptions {
  readonly app?: 1 | 2 | 3;
  /** A shell script in place of the sidecar's server. It is then not probed. */
  readonly proxyScript?: string;
  /** A shell script that the sidecar runs before its server. */
  readonly beforeProxy?: string;
}

const serve = (port: number, text: string): string =>
  `echo "${text}" >/tmp/index.html; exec httpd -f -p ${port} -h /tmp`;

/**
 * For `rollout({ podSpec })`: `app` answers on 8080 with `v1`, `v2` or `v3`, and the sidecar `proxy` has all three
 * probes on 15021.
 */
export function busyboxPodSpec({ app = 1, proxyScript, beforeProxy = ':' }: BusyboxOptions = {}): object {
  const probe = (port: number, failureThreshold: number): object => ({
    httpGet: { path: '/', port },
    periodSeconds: 1,
    timeoutSeconds: 10,
    failureThreshold,
  });
  const probes = { startupProbe: probe(15021, 300), readinessProbe: probe(15021, 3), livenessProbe: probe(15021, 30) };
  return {
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    initContainers: [
      {
        name: 'proxy',
        image: images.boxImage(1),
        restartPolicy: 'Always',
        command: ['sh', '-c', proxyScript ?? `${beforeProxy}; ${serve(15021, 'ok')}`],
        ...(proxyScript === undefined && probes),
      },
    ],
    containers: [
      {
        name: 'app',
        image: images.boxImage(app),
        command: ['sh', '-c', serve(8080, `v${app}`)],
        ports: [{ name: 'http', containerPort: 8080 }],
        readinessProbe: probe(8080, 3),
      },
    ],
  };
}
