// A one-node cluster with a real scheduler, kubelet, containerd and runc. Call it from inside the sandbox's network.
import { chownSync, copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeObject, ObjectCondition } from '../../../controller/api/objects.ts';
import { writeKubeconfig } from '../access.ts';
import type { ControlPlane } from '../control-plane.ts';
import { startLocalCluster, type LocalCluster } from '../local-cluster.ts';
import { Daemon } from '../processes.ts';
import { findPrograms, findSystemProgram } from '../programs.ts';
import { NODE_TOOLS } from '../toolsets.ts';
import { writeContainerdConfiguration, writeKubeletConfiguration } from './configuration.ts';
import { containerdSocket, importBoxImages } from './images.ts';
import { enterFully, FIRST_ID, NODE_IP, SERVICE_RANGE, SYSTEM_PATH, type Sandbox } from './sandbox.ts';

const NODE_NAME = 'real';

function startInside(sandbox: Sandbox, logFile: string, command: readonly string[]): Daemon {
  const env = { PATH: SYSTEM_PATH, HOME: sandbox.folder };
  return new Daemon({ program: 'nsenter', args: [...enterFully(sandbox), ...command], env, logFile }).start();
}

async function startContainerd(sandbox: Sandbox, logFile: string): Promise<void> {
  findSystemProgram('runc');
  const command = [findSystemProgram('containerd'), `--config=${writeContainerdConfiguration(sandbox)}`];
  await startInside(sandbox, logFile, command).waitUntil("containerd's socket", () =>
    existsSync(containerdSocket(sandbox)),
  );
  await importBoxImages(sandbox);
}

async function startKubelet(sandbox: Sandbox, { access, client }: ControlPlane, program: string): Promise<void> {
  // The sandbox's root can read neither our cache nor the control plane's folder.
  const inside = (name: string): string => join(sandbox.folder, name);
  copyFileSync(program, inside('kubelet'));
  copyFileSync(access.caFile, inside('ca.crt'));
  chownSync(writeKubeconfig(inside('kubeconfig'), { ...access, caFile: inside('ca.crt') }), FIRST_ID, FIRST_ID);

  const kubelet = startInside(sandbox, join(access.folder, 'kubelet.log'), [
    inside('kubelet'),
    `--config=${writeKubeletConfiguration(sandbox)}`,
    `--kubeconfig=${inside('kubeconfig')}`,
    `--root-dir=${inside('kubelet-data')}`,
    `--cert-dir=${inside('kubelet-certs')}`,
    `--hostname-override=${NODE_NAME}`,
    `--node-ip=${NODE_IP}`,
  ]);
  await kubelet.waitUntil('the node to be Ready', async () => {
    const path = `/api/v1/nodes/${NODE_NAME}`;
    const { body } = await client.request<KubeObject & { status: { conditions: ObjectCondition[] } }>({
      method: 'GET',
      path,
    });
    return body.status.conditions.some((it) => it.type === 'Ready' && it.status === 'True');
  });
}

/** The kubelet and containerd end with the sandbox. */
export async function startRealNodeCluster(sandbox: Sandbox): Promise<LocalCluster> {
  const programs = await findPrograms(NODE_TOOLS);
  const cluster = await startLocalCluster({
    node: false,
    auditLog: true,
    tuned: true,
    network: { server: `https://${NODE_IP}`, serviceRange: SERVICE_RANGE },
    // No controller is there to lift the taint of a node that is not ready yet.
    disabledAdmissionPlugins: ['TaintNodesByCondition'],
    // With no kube-proxy, a webhook is reached at its pods.
    apiServerFlags: ['--enable-aggregator-routing=true'],
    controllers: ['endpoint', 'endpointslice', 'root-ca-cert-publisher'],
    controllerManagerFlags: ['--root-ca-file=certs/apiserver.crt'],
  });
  const { plane } = cluster;
  const schedulerFlags = [`--kubeconfig=${plane.access.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
  const scheduler = plane.daemon('kube-scheduler', programs['kube-scheduler'], schedulerFlags).start();
  await startContainerd(sandbox, join(plane.access.folder, 'containerd.log'));
  await startKubelet(sandbox, plane, programs.kubelet);
  return {
    plane,
    stop: async () => {
      await scheduler.stop();
      await cluster.stop();
    },
  };
}
