// No server newer than 1.34 is at hand, so one of 1.34 stands in for 1.36, with the gates on that 1.36 has on.
import { expect } from 'chai';
import { withValueAt } from '../../controller/api/paths.ts';
import { TemplateChecker } from '../../controller/pods/template/template-checker.ts';
import {
  appImage,
  deployment,
  privateCluster,
  probedSidecar,
  rollout,
  scenario,
  type PrivateCluster,
} from '../support/index.ts';
import { mutatedCases, writtenCases } from '../support/pod-template-cases.ts';

const featureGates = {
  ContainerRestartRules: true,
  DeploymentReplicaSetTerminatingReplicas: true,
  EnvFiles: true,
  HostnameOverride: true,
  ImageVolume: true,
  StrictIPCIDRValidation: true,
};
const restartPolicyRules = [{ action: 'Restart', exitCodes: { operator: 'In', values: [42] } }];

describe('a 1.34 server with the gates of 1.36', () => {
  let cluster: PrivateCluster;
  const options = { cluster: () => cluster, controller: false };
  before(async () => void (cluster = await privateCluster({ minor: '1.34', featureGates })));
  after(() => cluster.stop());

  scenario('stores whole what lint passes for 1.36, and refuses the rest', options, async (ns) => {
    const written = writtenCases('later-gates');
    const sidecar = { ...probedSidecar(), restartPolicyRules };
    const onSidecar = withValueAt(written[0].template, ['spec', 'initContainers'], [sidecar]);
    const cases = [
      ...written,
      ...mutatedCases(written[0].template),
      { name: 'rules on a sidecar', template: onSidecar },
    ];
    const items = cases.map(({ template }, index) =>
      withValueAt({ ...rollout(), metadata: { name: `case-${index}` } }, ['spec', 'template'], template),
    );

    const checker = new TemplateChecker(ns.client);
    const whole: boolean[] = [];
    for (const { template } of cases) {
      const owner = { ...deployment(), metadata: { name: 'web', namespace: ns.name } };
      const { problems, lost } = await checker.checkReplicaSet(withValueAt(owner, ['spec', 'template'], template));
      whole.push(lost.length === 0 && problems.every(({ severity }) => severity === 'warning'));
    }
    const linted = await ns.run(['outrider', 'lint', '-f', '-', '-o', 'json', '--kube-version', '1.36'], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });
    const faulted = new Set(JSON.parse(linted.stdout).problems.map(({ name }) => name));

    const disagreements = cases.filter((_, index) => whole[index] === faulted.has(`case-${index}`));
    // These are what 1.35 and 1.36 changed without a gate that 1.34 has.
    expect(disagreements.map(({ name }) => name)).to.have.members([
      'spec.volumes[1].image = {}',
      'spec.volumes[1].image.reference = undefined',
      'spec.volumes[1].image.reference = ""',
      'rules on a sidecar',
    ]);
    expect(whole.filter(Boolean)).to.have.length.above(30);
    expect(whole.filter((it) => !it)).to.have.length.above(60);
  });

  scenario('runs a canary with a probed sidecar and restart rules to Healthy', options, async (ns) => {
    const app = (tag) => ({ name: 'app', image: appImage(tag), restartPolicy: 'Always', restartPolicyRules });
    const version = (tag) =>
      rollout({ steps: [{ setWeight: 50 }, { pause: {} }], podSpec: { containers: [app(tag)] } });
    await ns.startController();
    await ns.deploy(version('v1'));
    await ns.kubectlApply(version('v2'));
    await ns.waitForStatus('web', { phase: 'Paused', updatedReplicas: 1 });
    await ns.kubectl('rollouts', 'promote', 'web');
    const { status } = await ns.waitForStatus('web', { phase: 'Healthy', replicas: 2 });

    const pods = await ns.pods(`rollouts-pod-template-hash=${status.stableRS}`);
    expect(pods).to.have.length(2);
    for (const { spec } of pods) {
      expect(spec.containers[0]).to.deep.include(app('v2'));
      expect(spec.initContainers[0]).to.include.keys(
        'restartPolicy',
        'startupProbe',
        'readinessProbe',
        'livenessProbe',
      );
    }
  });
});
