import { expect } from 'chai';
import type { Rollout } from '../../controller/api/types.ts';
import { TemplateChecker } from '../../controller/pods/template/template-checker.ts';
import {
  appImage,
  defineResource,
  eventually,
  podTemplate,
  REPLICA_SETS,
  rollout,
  ROLLOUTS,
  scenario,
  type TestNamespace,
} from '../support/index.ts';

const app = (fields: object, tag = 'v1'): object => ({
  containers: [{ name: 'app', image: appImage(tag), ...fields }],
});
const imageVolume = {
  ...app({
    volumeMounts: [
      { name: 'model', mountPath: '/model' },
      { name: 'tmp', mountPath: '/tmp' },
    ],
  }),
  volumes: [
    { name: 'model', image: { reference: 'example.test/model:v1' } },
    { name: 'tmp', emptyDir: {} },
  ],
};
const fileVariable = {
  ...app({ env: [{ name: 'A', valueFrom: { fileKeyRef: { volumeName: 'tmp', path: 'env', key: 'A' } } }] }),
  volumes: [{ name: 'tmp', emptyDir: {} }],
};
const restartRules = [{ action: 'Restart', exitCodes: { operator: 'In', values: [42] } }];

type Loss = [podSpec: object, path: string, hint: string];

const LOSSES: Record<'1.29' | '1.34', Loss[]> = {
  '1.29': [
    [
      { securityContext: { supplementalGroupsPolicy: 'Strict' } },
      'securityContext.supplementalGroupsPolicy',
      'needs Kubernetes 1.31',
    ],
    [{ hostUsers: false }, 'hostUsers', 'UserNamespacesSupport'],
    [
      app({ resizePolicy: [{ resourceName: 'cpu', restartPolicy: 'NotRequired' }] }),
      'containers[0].resizePolicy',
      'InPlacePodVerticalScaling',
    ],
    [app({ securityContext: { procMount: 'Unmasked' } }), 'containers[0].securityContext.procMount', 'ProcMountType'],
    [imageVolume, 'volumes[0].image', 'needs Kubernetes 1.31'],
    [
      app({ lifecycle: { preStop: { sleep: { seconds: 5 } } } }),
      'containers[0].lifecycle.preStop.sleep',
      'PodLifecycleSleepAction',
    ],
    [app({ WorkingDir: '/srv' }), 'containers[0].WorkingDir', 'did you mean `workingDir`?'],
    [
      app({ resources: { limits: { cpu: '100mm' } } }),
      'containers[0].resources.limits.cpu',
      '"100mm" is not a quantity',
    ],
  ],
  '1.34': [
    [{ hostnameOverride: 'web' }, 'hostnameOverride', 'HostnameOverride'],
    [app({ restartPolicy: 'Never' }), 'containers[0].restartPolicy', 'ContainerRestartRules'],
    [
      app({ restartPolicy: 'Never', restartPolicyRules: restartRules }),
      'containers[0].restartPolicyRules',
      'ContainerRestartRules',
    ],
    [imageVolume, 'volumes[0].image', 'ImageVolume'],
    [fileVariable, 'containers[0].env[0].valueFrom.fileKeyRef', 'EnvFiles'],
    [
      app({ readynessProbe: { tcpSocket: { port: 80 } } }),
      'containers[0].readynessProbe',
      'did you mean `readinessProbe`?',
    ],
    [{ replicas: 2 }, 'replicas', 'belongs under `spec`'],
    [
      { initContainers: [{ name: 'proxy', image: 'a', readinessProbe: { tcpSocket: { port: 80 } } }] },
      'initContainers[0].readinessProbe',
      'add `restartPolicy: Always`',
    ],
    [
      app({ resources: { limits: { cpu: '100mm' } } }),
      'containers[0].resources.limits.cpu',
      '"100mm" is not a quantity',
    ],
  ],
};

async function invalidSpecMessage(ns: TestNamespace, name = 'web'): Promise<string> {
  const invalid = ({ status }: Pick<Rollout, 'status'>) =>
    status?.conditions?.find(({ type }) => type === 'InvalidSpec');
  const found = await ns.waitForStatus(name, (status) => invalid({ status })?.status === 'True');
  expect(found.status?.phase).to.equal('Degraded');
  return invalid(found)?.message ?? '';
}

/** The parts of a policy that refuses ReplicaSets in this namespace alone. */
function refusingPolicy({ name }: TestNamespace) {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const resourceRules = [
    { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['replicasets'] },
  ];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } };
  const validations = [{ expression: 'false', message: 'no releases on Friday', reason: 'Forbidden' }];
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ];
}

function checkPlainReplicaSet(ns: TestNamespace) {
  const spec = { selector: { matchLabels: { app: 'web' } }, template: podTemplate() };
  return new TemplateChecker(ns.client).checkReplicaSet({
    metadata: { name: 'web', namespace: ns.name },
    spec,
  } as never);
}

describe('a field that the API server would lose', () => {
  for (const minor of ['1.34', '1.29'] as const) {
    scenario(`is named with its cause on ${minor}, and no pod is made`, { minor }, async (ns) => {
      await ns.kubectlApply(...LOSSES[minor].map(([podSpec], index) => rollout({ name: `loss-${index}`, podSpec })));
      for (const [index, [, path, hint]] of LOSSES[minor].entries()) {
        expect(await invalidSpecMessage(ns, `loss-${index}`))
          .to.include(`spec.template.spec.${path}: `)
          .and.include(hint);
      }
      expect(await ns.replicaSets()).to.deep.equal([]);
      expect(await ns.pods()).to.deep.equal([]);

      // Neither the controller nor the CLI stumbles over them.
      await ns.deploy(rollout({ replicas: 1 }));
      expect(await ns.outrider('list', 'rollouts'))
        .to.match(/loss-7 .*Degraded/)
        .and.match(/web .*Healthy/);
    });

    scenario(`is not seen in zero values, nulls or left-overs on ${minor}`, { minor }, async (ns) => {
      const podSpec = {
        ...app({
          env: [{ name: 'A', value: '' }],
          stdin: false,
          args: [],
          resources: { limits: { cpu: 0.5, memory: '1024Mi' } },
        }),
        hostNetwork: false,
        serviceAccount: 'old',
        serviceAccountName: 'default',
      };
      const metadata = { clusterName: 'east', annotations: { 'pod.beta.kubernetes.io/init-containers': '[]' } };
      await ns.deploy(
        rollout({ replicas: 1, podSpec, spec: { template: { kind: 'Pod', apiVersion: 'v1', metadata } } }),
      );
      const warnings = (await ns.events()).filter(
        ({ type, message }) => type === 'Warning' && /drop|removes/.test(message),
      );
      expect(warnings).to.deep.equal([]);
    });
  }

  scenario('leaves scaling and abort working', async (ns) => {
    const steps = [{ setWeight: 50 }, { pause: {} }];
    await ns.deploy(rollout({ steps }));
    await ns.apply(rollout({ steps, app: 'v2' }));
    const stable = (await ns.waitForPhase('web', 'Paused')).status?.stableRS;
    await ns.apply(rollout({ steps, app: 'v3', podSpec: { hostnameOverride: 'web' } }));
    await invalidSpecMessage(ns);

    await ns.kubectl('scale', 'rollout/web', '--replicas=4');
    await ns.waitForStatus('web', { availableReplicas: 4 });
    await ns.outrider('abort', 'web');
    await ns.waitFor(REPLICA_SETS, `web-${stable}`, { status: { availableReplicas: 4 } });
    await ns.waitForStatus('web', { abort: true, replicas: 4 });
    expect(await ns.replicaSets()).to.have.length(2);
  });

  scenario('is let go by the printed command, and only warned of while stable lacks it too', async (ns) => {
    const podSpec = { hostnameOverride: 'web' };
    await ns.apply(rollout({ replicas: 1, podSpec }));
    const [, command = ''] = /kubectl (annotate .*?=warn)/.exec(await invalidSpecMessage(ns)) ?? [];
    await ns.kubectl(...command.split(' '));
    await ns.waitForPhase('web', 'Healthy');
    await ns.waitForAny(defineResource('v1', 'events', 'Event'), { type: 'Warning', message: /hostnameOverride/ });

    await ns.patch(ROLLOUTS, 'web', { metadata: { annotations: { 'outrider/dropped-fields': null } } });
    await ns.deploy(rollout({ replicas: 1, podSpec, app: 'v2' }));
    expect(await ns.replicaSets()).to.have.length(2);
  });

  scenario('is found in a Job too', { controller: false, minor: '1.29' }, async (ns) => {
    const template = { spec: { ...app({}), restartPolicy: 'Never', hostUsers: false } };
    const job = {
      metadata: { name: 'a'.repeat(63), namespace: ns.name },
      spec: { template, managedBy: 'example.com/queue' },
    };
    const { lost, problems } = await new TemplateChecker(ns.client).checkJob(job);
    expect(problems).to.deep.equal([]);
    expect(lost.map(({ id, hint }) => [id, hint])).to.have.deep.members([
      ['template.spec.hostUsers', 'needs the feature gate UserNamespacesSupport'],
      ['managedBy', 'needs Kubernetes 1.30'],
    ]);
  });

  scenario("is told apart from a policy's refusal, which is quoted", { controller: false }, async (ns) => {
    await ns.cluster.apply(...refusingPolicy(ns));
    const problem = await eventually(
      'the policy to take effect',
      async () => (await checkPlainReplicaSet(ns)).problems[0],
    );
    expect(`${problem.severity} ${problem.message}`).to.match(/^error .*no releases on Friday/);
  });

  scenario('is not blamed for a full quota, which gives no verdict', { controller: false }, async (ns) => {
    const hard = { 'count/replicasets.apps': '0' };
    await ns.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'none' }, spec: { hard } });
    const quotas = defineResource('v1', 'resourcequotas', 'ResourceQuota');
    await ns.patch(quotas, 'none', { status: { hard, used: hard } }, { subresource: 'status' });
    const outcome = await eventually('the quota to take effect', () =>
      checkPlainReplicaSet(ns).then(({ problems }) => problems[0], String),
    );
    expect(outcome).to.be.a('string').that.includes('quota');
  });
});
