// On a cluster of its own, since doctor reads every namespace. No controller runs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { HASH_LABEL } from '../../controller/api/keys.ts';
import { podTemplateHash, stepHash } from '../../controller/pods/identity/hashes.ts';
import { bareReplicaSet } from '../../controller/rollout/observe/new-replica-set.ts';
import { AuditTrail, isWrite } from '../../hack/cluster/audit-log.ts';
import { ARGO_ROLLOUTS_RULES, createControllerAccount } from '../../hack/cluster/role.ts';
import { doctor, paste } from '../support/doctor.ts';
import {
  deployment,
  type Manifest,
  PODS,
  type PrivateCluster,
  privateCluster,
  rollout,
  type RolloutOptions,
  ROLLOUTS,
  scenario,
  type TestNamespace,
  writeKubeconfig,
} from '../support/index.ts';

/** A Rollout with its pods, as Argo Rollouts v1.8 leaves it when settled. */
async function leftByArgo(ns: TestNamespace, options: RolloutOptions & { name: string }): Promise<void> {
  await ns.apply(rollout(options));
  const stored = await ns.rollout(options.name);
  const { template, selector, strategy } = stored.spec;
  const hash = podTemplateHash(template!, 'v1.8');
  const bare = bareReplicaSet(
    stored,
    { template: template!, selector: selector! },
    { name: `${options.name}-${hash}`, hash },
  );
  await ns.apply({ ...bare, spec: { ...bare.spec, replicas: 2 } } as Manifest);
  const steps = strategy?.canary?.steps;
  const status = {
    observedGeneration: '1',
    currentPodHash: hash,
    stableRS: hash,
    currentStepHash: stepHash(steps, 'v1.8'),
    currentStepIndex: steps?.length,
  };
  await ns.client.patch(
    { resource: ROLLOUTS, namespace: ns.name, name: options.name },
    { status },
    { subresource: 'status' },
  );
  await ns.waitForList(PODS, (pods) => pods.filter((it) => it.metadata.labels?.[HASH_LABEL] === hash).length === 2);
}

describe('outrider doctor', () => {
  let cluster: PrivateCluster;
  const here = { cluster: () => cluster, controller: false };
  before(async () => void (cluster = await privateCluster()));
  after(() => cluster?.stop());

  scenario('previews a take-over and a hand-back, and writes nothing', here, async (ns) => {
    const appMesh = { virtualService: { name: 'mesh' } };
    await Promise.all([
      leftByArgo(ns, { name: 'settled' }),
      leftByArgo(ns, { name: 'edited', proxy: false }),
      leftByArgo(ns, { name: 'shrunk', proxy: false }),
      ns.apply(rollout({ name: 'mesh', proxy: false, canary: { trafficRouting: { appMesh } } })),
    ]);
    await ns.apply(
      rollout({ name: 'edited', proxy: false, app: 'v2' }),
      rollout({ name: 'shrunk', proxy: false, replicas: 1 }),
    );
    const file = join(ns.folder, 'rendered.json');
    writeFileSync(file, JSON.stringify(rollout({ name: 'settled', podSpec: { hostname: `it's $(web)` } })));

    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
    const token = await createControllerAccount(ns.client, { namespace: ns.name, name: 'auditor', rules });
    const kubeconfig = writeKubeconfig(join(ns.folder, "auditor's config"), cluster.access, {
      token,
      namespace: ns.name,
    });
    const previews = ['--hand-back=v1.6.6', '--kube-version=1.99'];
    const found = await doctor(ns, '-n', ns.name, '-f', file, ...previews, '--kubeconfig', kubeconfig);
    expect(found.of('kube-upgrade')).to.deep.equal(['NotChecked']);
    expect(found.code).to.equal(1);
    expect(found.of('take-over')).to.include.members(['WouldReplacePods edited', 'WouldRemovePods shrunk']);
    expect(found.about('take-over', 'settled')).to.equal(undefined);
    expect(found.about('take-over', 'edited').items).to.have.members(
      (await ns.pods('app=edited')).map((it) => it.metadata.name),
    );
    expect(found.of('features')).to.deep.equal(['Unsupported mesh']);
    expect(found.about('hand-back', 'settled').items).to.deep.equal([
      'spec.template.spec.initContainers[0].restartPolicy',
    ]);
    expect(found.of('restored-fields')).to.deep.equal(['WouldBeRefused settled']);
    const requests = new AuditTrail(cluster.access.auditLog!, `system:serviceaccount:${ns.name}:auditor`).requests();
    expect(requests.map(({ resource }) => resource)).to.include('rollouts');
    expect(requests.filter((it) => isWrite(it) && it.resource !== 'subjectaccessreviews')).to.deep.equal([]);

    await paste(ns, found.about('lost-fields', 'settled').commands!.join('\n'));
    expect((await ns.rollout('settled')).spec.template?.spec?.hostname).to.equal(`it's $(web)`);
  });

  scenario('names the live Rollouts that an upgrade to 1.37 would break', here, async (ns) => {
    const podSpec = { volumes: [{ name: 'source', gitRepo: { repository: 'https://example.test/web.git' } }] };
    const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    await ns.apply(rollout({ name: 'fine' }));
    await ns.apply(rollout({ name: 'own', podSpec }));
    await ns.apply(deployment({ replicas: 0, podSpec }));
    await ns.apply(rollout({ name: 'referring', spec: { template: null, selector: null, workloadRef } }));

    const found = await doctor(ns, '-n', ns.name, '--kube-version=1.37');
    expect(found.of('kube-upgrade')).to.have.members(['WouldBreakOnUpgrade own', 'WouldBreakOnUpgrade referring']);
    expect(found.code).to.equal(1);
  });

  scenario('says what it may not read', here, async (ns) => {
    const rules = [{ apiGroups: ['argoproj.io'], resources: ['rollouts'], verbs: ['list'] }];
    const account = { namespace: ns.name, name: 'viewer', rules, onlyIn: ns.name };
    const token = await createControllerAccount(ns.client, account);
    const kubeconfig = writeKubeconfig(join(ns.folder, 'viewer'), cluster.access, { token, namespace: ns.name });
    await ns.apply(rollout());

    const found = await doctor(ns, '--kubeconfig', kubeconfig);
    const passed = found.report.checks.filter(({ status }) => status !== 'unchecked').map(({ name }) => name);
    expect([found.code, passed]).to.deep.equal([0, ['crds', 'lost-fields', 'restored-fields']]);
    expect(found.findings('take-over')[0]?.message).to.match(/cannot list resource "services"/);
    expect((await doctor(ns, '--kubeconfig', kubeconfig, '--strict')).code).to.equal(1);
  });

  scenario('finds a missing right and a foreign leader, and its commands grant the right', here, async (ns) => {
    const rules = ARGO_ROLLOUTS_RULES.filter(({ resources }) => !resources.includes('pods/eviction'));
    await createControllerAccount(ns.client, { namespace: ns.name, name: 'controller', rules });
    const running = (name: string, image: string): Manifest =>
      deployment({
        name,
        proxy: false,
        replicas: 1,
        podSpec: { serviceAccountName: 'controller', containers: [{ name, image }] },
      });
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    await ns.apply(
      running('ours', 'example.test/outrider:99.0.0'),
      running('theirs', 'example.test/argo-rollouts:v1.8.3'),
      {
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { name: 'argo-rollouts-controller-lock' },
        spec: { holderIdentity: 'theirs_1', leaseDurationSeconds: 3600, renewTime },
      },
    );

    const found = await doctor(ns, '-n', ns.name);
    const codes = (check: string) => found.findings(check).map(({ code }) => code);
    expect([codes('versions'), codes('lease')]).to.deep.equal([['ControllerSkew', 'CliSkew'], ['LeaseHeldByOther']]);
    expect(found.findings('rbac').map(({ items }) => items)).to.deep.equal([['create pods/eviction']]);
    await paste(ns, ['rbac', 'lease'].flatMap((check) => found.findings(check)[0]!.commands!).join('\n'));
    expect((await doctor(ns, '-n', ns.name)).of('rbac')).to.deep.equal([]);
  });
});
