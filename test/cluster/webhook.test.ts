import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { applyMergePatch } from '../../controller/api/json.ts';
import type { KubeObject } from '../../controller/api/objects.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import {
  issueCertificate,
  LIFETIME_MS,
  RENEW_BEFORE_MS,
  type KeyPair,
} from '../../controller/server/webhook/certificate.ts';
import { WEBHOOK_CONFIGURATIONS } from '../../controller/server/webhook/own-certificate.ts';
import { ARGO_ROLLOUTS_RULES } from '../../hack/cluster/role.ts';
import {
  deployment,
  eventually,
  freePort,
  rollout,
  ROLLOUTS,
  scenario,
  SECRETS,
  type Manifest,
  type TestNamespace,
} from '../support/index.ts';

const base64 = (text: string): string => Buffer.from(text).toString('base64');
const dnsName = (ns: TestNamespace): string => `hook.${ns.name}.svc`;
const withTypo = (options = {}): Manifest =>
  rollout({
    ...options,
    podSpec: { containers: [{ name: 'app', image: 'app:1', readynessProbe: { tcpSocket: { port: 80 } } }] },
  });

/** One webhook for each port, so that a request passes only if every replica answers. */
async function register(ns: TestNamespace, ports: number[], failurePolicy: string, caBundle?: string): Promise<void> {
  // The controllers listen on loopback. The API server still expects the Service's name in the certificate.
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  await ns.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'hook' }, spec });
  const webhooks = ports.map((port) => ({
    name: `p${port}.outrider.test`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy,
    timeoutSeconds: 30,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
    clientConfig: { caBundle, service: { namespace: ns.name, name: 'hook', port, path: '/validate' } },
    rules: [
      {
        apiGroups: ['argoproj.io'],
        apiVersions: ['*'],
        operations: ['CREATE', 'UPDATE', 'DELETE'],
        resources: ['*'],
        scope: 'Namespaced',
      },
    ],
  }));
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: WEBHOOK_CONFIGURATIONS.kind };
  await ns.cluster.apply({ ...type, metadata: { name: ns.name }, webhooks });
}

function startReplica(ns: TestNamespace, port: number, ...args: string[]) {
  const byName = (group: string, resource: string, name: string, verbs: string[]) => {
    return { apiGroups: [group], resources: [resource], resourceNames: [name], verbs };
  };
  const rules = [
    ...ARGO_ROLLOUTS_RULES,
    byName('', 'secrets', 'hook', ['update']),
    byName(WEBHOOK_CONFIGURATIONS.group, WEBHOOK_CONFIGURATIONS.plural, ns.name, ['get', 'watch', 'update']),
  ];
  const names = ['--webhook-service=hook', '--webhook-secret=hook', `--webhook-configuration=${ns.name}`];
  return ns.startController({ rules, leaderElect: true, args: [`--webhook-port=${port}`, ...names, ...args] });
}

function secret(data: Record<string, string> = {}): Manifest {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'hook' }, stringData: data };
}

function apply(ns: TestNamespace, manifest: Manifest, ...flags: string[]) {
  return ns.run(['kubectl', 'apply', '-f', '-', ...flags], { input: JSON.stringify(ns.manifests(manifest)[0]) });
}

/** A warning from the webhook shows that the API server reaches it and trusts it. */
async function untilAnswering(ns: TestNamespace): Promise<void> {
  const [probe] = ns.manifests(rollout({ name: 'probe', annotations: { 'outrider/probe': '' } }));
  const body = applyMergePatch(probe as KubeObject, { metadata: { namespace: ns.name } });
  await eventually('the webhook to answer', async () => {
    const reply = await ns.cluster.client.dryRunCreate(ROLLOUTS, body).catch((error: unknown) => {
      if (!hasCode(error, 500)) throw error;
    });
    return reply?.warnings.some((text) => text.includes('no such setting'));
  });
}

describe('the validating webhook', () => {
  scenario(
    'refuses what is wrong in the object, and never stands in the way otherwise',
    { controller: false },
    async (ns) => {
      const port = await freePort();
      const badStep = { name: 'old', steps: [{ setWeight: 101 }] };
      await ns.apply(secret(), rollout(badStep));
      await register(ns, [port], 'Ignore');
      const controller = await startReplica(ns, port);
      await untilAnswering(ns);

      // Until then, an unknown field is only a warning.
      await eventually(
        "the cluster's schema to be read",
        async () => (await apply(ns, withTypo(), '--dry-run=server')).code !== 0,
      );
      const typo = await apply(ns, withTypo());
      expect(typo.code).to.equal(1);
      expect(typo.stderr)
        .to.contain('spec.template.spec.containers[0].readynessProbe')
        .and.contain('did you mean `readinessProbe`?');

      const tolerated = await apply(
        ns,
        withTypo({ annotations: { 'outrider/dropped-fields': 'warn' } }),
        '--dry-run=server',
      );
      expect(tolerated.code, tolerated.stderr).to.equal(0);
      expect(tolerated.stderr).to.match(/^Warning: spec\.template\.spec\.containers\[0\]\.readynessProbe/);

      // Only a dry run can tell that this gate is off here.
      const gated = await eventually('a verdict from a dry run', async () => {
        const result = await apply(ns, rollout({ podSpec: { hostnameOverride: 'a' } }), '--dry-run=server');
        return result.code !== 0 && result;
      });
      expect(gated.stderr).to.contain('spec.template.spec.hostnameOverride').and.contain('needs the feature gate');

      const missingService = await apply(ns, rollout({ name: 'early', blueGreen: { activeService: 'later' } }));
      expect(missingService).to.include({ code: 0, stderr: '' });

      const unchanged = await apply(ns, rollout({ ...badStep, replicas: 3 }));
      expect(unchanged.code, unchanged.stderr).to.equal(0);
      expect(unchanged.stderr).to.contain('Warning: spec.strategy.canary.steps[0].setWeight');
      const worse = await apply(ns, rollout({ ...badStep, spec: { minReadySeconds: -1 } }));
      expect(worse.stderr).to.contain('is invalid: spec.minReadySeconds: must be greater than or equal to 0');

      const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'idle' };
      await ns.apply(
        deployment({ name: 'idle', replicas: 0 }),
        rollout({ name: 'idle', spec: { template: null, workloadRef } }),
      );
      const remove = (...flags: string[]) =>
        ns.run(['kubectl', 'delete', 'rollout', 'idle', '--dry-run=server', ...flags]);
      expect(await remove('--cascade=orphan')).to.include({ code: 0, stderr: '' });
      const removal = await eventually('a warning', async () => {
        const result = await remove();
        return result.stderr !== '' && result;
      });
      expect(removal.code).to.equal(0);
      expect(removal.stderr).to.match(/^Warning: .*Deployment idle is at 0 replicas.*eject idle/);

      expect(await controller.stop()).to.equal(0);
      expect(await apply(ns, withTypo())).to.include({ code: 0, stderr: '' });
    },
  );

  scenario(
    'renews one certificate for a leader and a standby, and restores a wiped bundle',
    { controller: false },
    async (ns) => {
      const ports = [await freePort(), await freePort()];
      const aging = await issueCertificate(dnsName(ns), Date.now() - LIFETIME_MS + RENEW_BEFORE_MS / 2);
      await ns.apply(secret({ 'tls.crt': aging.cert, 'tls.key': aging.key }));
      await register(ns, ports, 'Fail');
      const target = { resource: WEBHOOK_CONFIGURATIONS, name: ns.name };
      ns.defer(() => ns.cluster.client.delete(target));
      await Promise.all(ports.map((port) => startReplica(ns, port)));
      await untilAnswering(ns);

      const { data } = await ns.get<KubeObject & { data: Record<string, string> }>(SECRETS, 'hook');
      expect(data['tls.crt']).not.to.equal(base64(aging.cert));
      expect(atob(data['ca.crt'] ?? '')).to.equal(atob(data['tls.crt'] ?? '') + aging.cert);

      await ns.cluster.client.patch(target, [{ op: 'remove', path: '/webhooks/0/clientConfig/caBundle' }], {
        type: 'json',
      });
      await eventually('the bundle to come back', async () => {
        type Configuration = KubeObject & { webhooks: { clientConfig: { caBundle?: string } }[] };
        const { webhooks } = await ns.cluster.client.get<Configuration>(target);
        return webhooks.every(({ clientConfig }) => clientConfig.caBundle === data['ca.crt']);
      });
      await untilAnswering(ns);
    },
  );

  scenario('serves a mounted certificate, and the next one when it is swapped', { controller: false }, async (ns) => {
    const port = await freePort();
    const folder = join(ns.folder, 'certs');
    const mount = async (version: string): Promise<KeyPair> => {
      const pair = await issueCertificate(dnsName(ns), Date.now());
      mkdirSync(join(ns.folder, version));
      writeFileSync(join(ns.folder, version, 'tls.crt'), pair.cert);
      writeFileSync(join(ns.folder, version, 'tls.key'), pair.key);
      symlinkSync(version, `${folder}.new`);
      renameSync(`${folder}.new`, folder);
      return pair;
    };
    await register(ns, [port], 'Ignore', base64((await mount('first')).cert));
    const controller = await ns.startController({ args: [`--webhook-port=${port}`, `--webhook-cert-dir=${folder}`] });
    await untilAnswering(ns);

    // No request gets through from when the API server trusts only another certificate until that one is served.
    await register(ns, [port], 'Ignore', base64((await issueCertificate(dnsName(ns), Date.now())).cert));
    await eventually(
      'the first certificate to lose its trust',
      async () => (await apply(ns, withTypo(), '--dry-run=server')).code === 0,
    );
    await register(ns, [port], 'Ignore', base64((await mount('second')).cert));
    await untilAnswering(ns);
    expect(controller.requests().map((it) => it.resource)).not.to.include.members([WEBHOOK_CONFIGURATIONS.plural]);
  });
});
