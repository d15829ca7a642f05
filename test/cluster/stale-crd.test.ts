// The fault that started the project, from its discovery to its cure. On clusters of their own, since CRDs are replaced.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Rollout } from '../../controller/api/types.ts';
import { issueCertificate } from '../../controller/server/webhook/certificate.ts';
import { doctor, installOldRelease, ownClusters, paste, SOLE_LEADER } from '../support/doctor.ts';
import { helmProgram, writeChart } from '../support/helm.ts';
import {
  appImage,
  eventually,
  freePort,
  PODS,
  proxyImage,
  rollout,
  ROLLOUTS,
  scenario,
  type TestNamespace,
} from '../support/index.ts';

const POLICY = 'spec.template.spec.initContainers[0].restartPolicy';
const UPGRADE = 'helm upgrade argo-rollouts charts/outrider -n argo-rollouts --reset-values';

const policyOf = ({ spec }: Rollout) => spec.template?.spec?.initContainers?.[0]?.restartPolicy;
const podsOf = async (ns: TestNamespace, selector: string) =>
  (await ns.pods(selector)).map(({ metadata }) => metadata.name).sort();
const messageOf = async (ns: TestNamespace, name: string) => (await ns.rollout(name)).status?.message;

/** The simulated node runs no pod, so this process stands in for the chart's, webhook included. */
async function startController(ns: TestNamespace): Promise<object> {
  const [port, { cert, key }] = [await freePort(), await issueCertificate('localhost', Date.now())];
  writeFileSync(join(ns.folder, 'tls.crt'), cert);
  writeFileSync(join(ns.folder, 'tls.key'), key);
  const args = [`--webhook-port=${port}`, `--webhook-cert-dir=${ns.folder}`];
  await ns.startController({ ...SOLE_LEADER, args });
  // It has no instance id, so a barrier's Rollout must not get one.
  ns.instanceId = undefined;
  return { url: `https://localhost:${port}/validate`, caBundle: Buffer.from(cert).toString('base64') };
}

/** `web` by kubectl and `api` by Helm 3 lose their sidecars. `typo` loses a misspelt field, and `plain` nothing. */
async function applyUnderOldCrd(ns: TestNamespace): Promise<void> {
  const items = [
    rollout(),
    rollout({ name: 'plain', proxy: false, podSpec: { hostname: 'plain' } }),
    rollout({ name: 'typo', proxy: false, replicas: 1, podSpec: { hostNetwrk: true } }),
  ];
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  expect((await ns.run(['kubectl', 'apply', '--validate=warn', '-f', '-'], { input })).code).to.equal(0);
  const initContainers = [{ name: 'proxy', image: proxyImage('v1'), restartPolicy: 'Always' }];
  const chart = writeChart(ns.folder, rollout({ name: 'api', podSpec: { initContainers } }));
  expect((await ns.run([await helmProgram(3), 'install', 'api', chart])).code).to.equal(0);
  await Promise.all(['api', 'plain', 'typo'].map((name) => ns.waitForPhase(name, 'Healthy')));

  // A patch that removes a field leaves the same gap to last-applied as pruning does.
  await ns.kubectl(
    'patch',
    'rollout',
    'plain',
    '--type=json',
    '-p',
    '[{"op":"remove","path":"/spec/template/spec/hostname"}]',
  );
  await ns.outrider('set', 'image', 'api', `app=${appImage('hotfix')}`);
  for (const name of ['api', 'plain']) await ns.waitForPhase(name, 'Healthy');
  await ns.waitForList(PODS, (pods) => pods.length === 5);
}

async function findTheDamage(ns: TestNamespace): Promise<void> {
  await ns.waitForStatus('web', {
    phase: 'Degraded',
    message: /the CRD pruned \S+restartPolicy from what was applied/,
  });
  expect(await messageOf(ns, 'plain')).to.equal(undefined);

  const found = await doctor(ns);
  expect(found.code).to.equal(1);
  expect(found.about('crds', 'rollouts.argoproj.io').items?.[0]).to.equal(POLICY.replace('0', ''));
  expect(found.of('lost-fields')).to.have.members([
    'FieldsPruned web',
    'FieldsPruned api',
    'FieldsPruned typo',
    'FieldsRemoved plain',
  ]);
  for (const name of ['web', 'api']) expect(found.about('lost-fields', name).items).to.deep.equal([POLICY]);
  expect(found.of('restored-fields')).to.have.members([
    'WouldGainRevision web',
    'WouldGainRevision api',
    'WouldBeRefused typo',
  ]);
  expect(found.about('restored-fields', 'api').items).to.have.members(await podsOf(ns, 'app=api'));
}

async function restoreTheSidecars(ns: TestNamespace, clientConfig: object): Promise<void> {
  await paste(ns, UPGRADE);
  await ns.waitForStatus('web', { message: /an earlier CRD pruned \S+restartPolicy .* or an edit removed it/ });
  const found = await doctor(ns, '-n', ns.name);
  expect([...found.of('crds'), ...found.of('rbac'), ...found.of('versions'), ...found.of('lease')]).to.deep.equal([]);
  expect(found.findings('webhook').map(({ code }) => code)).to.deep.equal(['WebhookUnreachable']);

  for (const name of ['web', 'api']) await paste(ns, found.about('lost-fields', name).commands!.join('\n'));
  for (const name of ['web', 'api']) {
    expect(policyOf(await ns.waitForPhase(name, 'Healthy'))).to.equal('Always');
    expect(await messageOf(ns, name)).to.equal(undefined);
  }
  await ns.waitForList(PODS, (pods) => pods.length === 7);
  for (const { spec } of await ns.pods('app in (web,api)'))
    expect(spec?.initContainers?.[0]?.restartPolicy).to.equal('Always');
  expect((await ns.pods('app=api')).map(({ spec }) => spec?.containers?.[0]?.image)).to.deep.equal([
    appImage('hotfix'),
    appImage('hotfix'),
  ]);
  expect(await messageOf(ns, 'plain')).to.equal(undefined);

  await ns.delete(ROLLOUTS, 'typo');
  const patch = JSON.stringify([
    { op: 'replace', path: '/webhooks/0/clientConfig', value: clientConfig },
    { op: 'replace', path: '/webhooks/0/timeoutSeconds', value: 30 },
  ]);
  await ns.kubectl(
    'patch',
    'validatingwebhookconfiguration',
    'argo-rollouts-outrider-webhook',
    '--type=json',
    '-p',
    patch,
  );
  const cured = await doctor(ns);
  expect([cured.code, cured.report.summary], JSON.stringify(cured.report)).to.deep.equal([
    0,
    { problem: 0, warning: 1, unchecked: 0 },
  ]);
}

async function putTheOldCrdBack(ns: TestNamespace): Promise<void> {
  const frozen = async (): Promise<string[]> =>
    [...(await ns.controller.metrics()).matchAll(/^outrider_rollout_frozen\{.*name="(.*)"\} 1/gm)].map(
      ([, name]) => name!,
    );
  await ns.barrier();
  const replicaSets = (await ns.replicaSets()).length;
  const [lost, ...kept] = await podsOf(ns, 'app in (web,api)');

  await paste(ns, 'helm rollback argo-rollouts 1 -n argo-rollouts');
  await eventually('both Rollouts to freeze', async () => (await frozen()).length >= 2);
  expect(await frozen()).to.have.members(['web', 'api']);
  expect((await ns.waitForEvent('CRDPrunesFields')).message).to.contain(POLICY);
  expect(ns.controller.log().split('keeps every field again').at(-1)).to.match(
    /would prune .* To fix it, run: outrider crds/,
  );
  // New counts would be written to its status, and take the field with them.
  await ns.delete(PODS, lost!);
  const found = await doctor(ns);
  expect(found.of('lost-fields')).to.include.members(['RolloutFrozen web', 'RolloutFrozen api']);

  await paste(ns, found.about('crds', 'rollouts.argoproj.io').commands!.join('\n'));
  await eventually('both Rollouts to thaw', async () => (await frozen()).length === 0);
  for (const name of ['web', 'api']) expect(policyOf(await ns.waitForPhase(name, 'Healthy'))).to.equal('Always');
  await ns.barrier();
  expect(await ns.replicaSets()).to.have.length(replicaSets);
  expect(await podsOf(ns, 'app in (web,api)')).to.include.members(kept);
}

describe('a release whose CRD prunes sidecars', () => {
  const onOwnCluster = ownClusters();

  for (const major of [3, 4] as const) {
    scenario(`is found, cured with Helm ${major}, and harmless when rolled back`, onOwnCluster(major), async (ns) => {
      await installOldRelease(ns);
      const clientConfig = await startController(ns);
      await applyUnderOldCrd(ns);
      const bystanders = await podsOf(ns, 'app=plain');
      await findTheDamage(ns);
      await restoreTheSidecars(ns, clientConfig);
      await putTheOldCrdBack(ns);
      expect(await podsOf(ns, 'app=plain')).to.deep.equal(bystanders);
    });
  }
});
