// On a cluster of its own, since its servers are restarted and its CRD is replaced.
import { join } from 'node:path';
import { expect } from 'chai';
import type { Rollout } from '../../controller/api/types.ts';
import { type Client, connect } from '../../controller/kube/client.ts';
import { writeKubeconfig } from '../../hack/cluster/access.ts';
import { freePort } from '../../hack/cluster/ports.ts';
import { GuardedRelease } from '../support/guarded-release.ts';
import {
  type ControllerProcess,
  eventually,
  outriderCrds,
  type PrivateCluster,
  privateCluster,
  rollout,
  ROLLOUTS,
  scenario,
  type TestNamespace,
} from '../support/index.ts';

const CRD = 'rollouts.argoproj.io';
const RESTART_POLICY = 'spec.template.spec.initContainers[0].restartPolicy';

/** Our CRD, or the same with init containers as they were before native sidecars. */
function rolloutCrd(age: 'present' | 'old') {
  const crd = JSON.parse(JSON.stringify(outriderCrds().find(({ metadata }) => metadata.name === CRD)));
  const { spec } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
  const container = spec.properties.template.properties.spec.properties.initContainers.items;
  if (age === 'old') {
    delete container.properties.restartPolicy;
    delete container['x-kubernetes-preserve-unknown-fields'];
  }
  return crd;
}

/** A second API server on the same etcd. It has no watch cache, so a watch through it misses nothing in an outage. */
async function startWitness({ plane, access }: PrivateCluster, ns: TestNamespace): Promise<Client> {
  const port = await freePort();
  const { program, args } = plane.apiServer.options;
  const own = [`--secure-port=${port}`, '--watch-cache=false', '--audit-log-path='];
  const witness = plane.daemon('witness', program, [...args, ...own]).start();
  ns.defer(() => witness.stop());
  const kubeconfig = writeKubeconfig(join(ns.folder, 'witness'), access, { server: `https://127.0.0.1:${port}` });
  const client = connect({ kubeconfig });
  ns.defer(() => client.close());
  await witness.waitUntil('/readyz', () => client.request({ method: 'GET', path: '/readyz' }));
  return client;
}

describe('a controller whose cluster changes under it', () => {
  let cluster: PrivateCluster;
  let controller: ControllerProcess;
  const here = { cluster: () => cluster };
  before(async () => {
    cluster = await privateCluster();
    controller = await cluster.controller();
  });
  after(() => cluster?.stop());

  describe('by a restart', () => {
    scenario('of the API server and then of etcd, carries a release on', here, async (ns) => {
      const release = await GuardedRelease.deploy(ns, await startWitness(cluster, ns));
      const { pid } = controller.daemon;
      // Slow pods keep the release under way while each restart begins.
      await release.update('v2-slow1');
      await cluster.plane.restartApiServer();
      await release.reachGate();
      expect(controller.log()).to.contain('A watch failed');
      await release.promote();
      await cluster.plane.restartEtcd();
      await release.finish();
      expect([controller.daemon.running, controller.daemon.pid]).to.deep.equal([true, pid]);
    });
  });

  describe('by an old CRD that is put back', () => {
    scenario('says so, starts no revision and loses nothing, across its own restart too', here, async (ns) => {
      const policyOf = ({ spec }: Rollout) => spec.template?.spec?.initContainers?.[0]?.restartPolicy;
      const shows = (line: string) =>
        eventually(line, async () => (await controller.metrics()).includes(`\n${line}\n`));
      const frozen = `outrider_rollout_frozen{namespace="${ns.name}",name="web"} 1`;
      const { metadata } = await ns.deploy(rollout());
      await shows(`outrider_crd_pruned_fields{crd="${CRD}"} 0`);

      await cluster.apply(rolloutCrd('old'));
      await shows(`outrider_crd_pruned_fields{crd="${CRD}"} 1`);
      await shows(frozen);
      expect((await ns.waitForEvent('CRDPrunesFields')).message).to.contain(RESTART_POLICY);
      expect(controller.log()).to.match(
        /would prune spec.template.spec.initContainers\[\].restartPolicy. To fix it, run: outrider crds/,
      );
      expect(policyOf(await ns.rollout())).to.equal(undefined);

      await controller.restart();
      await shows(frozen);

      await cluster.apply(rolloutCrd('present'));
      await eventually('the Rollout to thaw', async () => !(await controller.metrics()).includes(frozen));
      const after = await ns.get<Rollout>(ROLLOUTS, 'web');
      expect([policyOf(after), after.metadata.generation, after.status?.phase]).to.deep.equal([
        'Always',
        metadata.generation,
        'Healthy',
      ]);
      await ns.barrier();
      expect(await ns.replicaSets()).to.have.length(1);
    });
  });
});
