import { join } from 'node:path';
import { expect } from 'chai';
import { applyMergePatch } from '../../controller/api/json.ts';
import type { KubeObject } from '../../controller/api/objects.ts';
import { PATIENT_LEASE } from '../../hack/cluster/controller-process.ts';
import { imageConfig } from '../support/dockerfile.ts';
import { CHART, helmProgram } from '../support/helm.ts';
import {
  busyboxPodSpec,
  eventually,
  findPrograms,
  importImage,
  LEASES,
  NODEJS,
  PODS,
  PROJECT_ROOT,
  rollout,
  runOrThrow,
  scenario,
} from '../support/index.ts';

describe("the chart's own Deployment", () => {
  scenario('runs the image, refuses a typo and completes a canary', { controller: false }, async (ns) => {
    const root = join(ns.folder, 'image');
    const { node } = await findPrograms(NODEJS);
    await runOrThrow(node, ['--import=tsx', 'hack/image-root.ts', root], { cwd: PROJECT_ROOT });
    await importImage({ tags: ['example.test/outrider:test'], layers: [root], config: imageConfig() });

    const values = [
      'installCRDs=false',
      'controller.image.registry=example.test',
      'controller.image.tag=test',
      'controller.readinessProbe.periodSeconds=1',
      `controller.instanceId=${ns.name}`,
      `controller.extraArgs={${PATIENT_LEASE.join(',')}}`,
    ];
    const helm = async (...args: string[]) => runOrThrow(await helmProgram(4), args, { env: ns.env });
    await helm('install', 'real', CHART, `--set=${values.join(',')}`, '--wait', '--timeout=600s');
    ns.defer(() => helm('uninstall', 'real'));
    const replicas = 'app.kubernetes.io/name=outrider';
    expect(await ns.pods(replicas)).to.have.length(2);

    const web = (app: 1 | 2, podSpec = {}) =>
      rollout({
        steps: [{ setWeight: 50 }, { pause: {} }],
        podSpec: applyMergePatch(busyboxPodSpec({ app }), podSpec) as object,
      });
    const applyTypo = (...flags: string[]) =>
      ns.run(['kubectl', 'apply', '-f', '-', ...flags], {
        input: JSON.stringify(ns.manifests(web(2, { hostNetwrk: true }))[0]),
      });
    // Applies pass until the API server has the bundle and the Service's endpoints.
    const refusal = await eventually('the webhook to refuse', async () => {
      const { code, stderr } = await applyTypo('--dry-run=server');
      return code !== 0 && stderr;
    });
    expect(refusal).to.include('spec.template.spec.hostNetwrk').and.include('did you mean `hostNetwork`');

    await ns.deploy(web(1));
    await ns.kubectlApply(web(2));
    await ns.waitForStatus('web', { phase: 'Paused', updatedReplicas: 1 });
    await ns.outrider('promote', 'web');
    await ns.waitForStatus('web', { phase: 'Healthy', updatedReplicas: 2 });
    const answers = await Promise.all(
      (await ns.pods('app=web')).map(async ({ status }) => (await fetch(`http://${status?.podIP}:8080`)).text()),
    );
    expect(answers).to.deep.equal(['v2\n', 'v2\n']);

    const [lease] = await ns.list<KubeObject & { spec: { holderIdentity: string } }>(LEASES);
    expect(lease?.spec.holderIdentity).to.match(/^real-outrider-/);
    const log = await ns.kubectl('logs', `--selector=${replicas}`, '--tail=-1');
    expect(log)
      .to.include('Standing by')
      .and.not.match(/forbidden|EROFS/i);

    await ns.kubectl('scale', 'deployment/real-outrider', '--replicas=0');
    await ns.waitForList(PODS, (pods) => pods.every((it) => !it.metadata.name.startsWith('real-outrider')));
    expect(await applyTypo()).to.include({ code: 0 });
  });
});
