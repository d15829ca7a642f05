// What lint says of one template in each Kubernetes minor.
import { expect } from 'chai';
import { targetFor } from '../../../cli/commands/lint/choose-schema.ts';
import { templateOptions } from '../../../controller/admission/validate-object.ts';
import { formatPath } from '../../../controller/api/problem.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { checkPodTemplate, checkTemplateOfKind } from '../../../controller/pods/template/check.ts';
import { findLostFields } from '../../../controller/pods/template/lost-fields.ts';
import { bundledPodSchema, newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { writtenCases } from '../../support/pod-template-cases.ts';

const app = (fields) => ({ containers: [{ name: 'app', image: 'app', ...fields }] });
const init = (fields) => ({ initContainers: [{ name: 'init', image: 'init', ...fields }] });
const volume = (source) => ({ volumes: [{ name: 'v', ...source }] });
const projected = (source) => volume({ projected: { sources: [source] } });
const mounted = (bindMountOptions, source = {}) => ({
  ...volume(source),
  ...app({ volumeMounts: [{ name: 'v', mountPath: '/v', bindMountOptions }] }),
});
const rules = (action) => [{ action, exitCodes: { operator: 'In', values: [42] } }];
const responders = (count) => Array.from({ length: count }, (_, n) => ({ name: `example.com/r${n}`, priority: n }));
const certificate = (fields) =>
  projected({ podCertificate: { signerName: 'a.test/b', keyType: 'ED25519', ...fields } });
const templateWith = (spec) => ({ spec: { ...app({}), ...spec } });

const said = (problems) => problems.map(({ severity, hint, message }) => `${severity}: ${hint ?? message}`);
const lint = (minor, spec) => said(checkPodTemplate(templateWith(spec), [], { schema: bundledPodSchema(minor) }));
const gateOff = (gate, until?) => `warning: needs the feature gate ${gate}${until ? `, or Kubernetes ${until}` : ''}`;
const before = (minor) => `1.${Number(minor.slice(2)) - 1}`;

describe('a new field or value', () => {
  const OWNERS = 'AtomicWriteVolumeUserFields';
  const fieldRef = { fieldPath: 'metadata.name' };
  const cases: [name: string, since: string, gate: string, spec: object][] = [
    [
      'operator: Gt',
      '1.35',
      'TaintTolerationComparisonOperators',
      { tolerations: [{ key: 'a', operator: 'Gt', value: '-5' }] },
    ],
    [
      'operator: Lt',
      '1.35',
      'TaintTolerationComparisonOperators',
      { tolerations: [{ key: 'a', operator: 'Lt', value: '0' }] },
    ],
    ['workloadRef', '1.35', 'GenericWorkload', { workloadRef: { name: 'a', podGroup: 'b', podGroupReplicaKey: 'c' } }],
    ['schedulingGroup', '1.36', 'GenericWorkload', { schedulingGroup: { podGroupName: 'a' } }],
    [
      'httpGet.protocol',
      '1.37',
      'H2CContainerProbe',
      app({ readinessProbe: { httpGet: { port: 80, protocol: 'HTTP2' } } }),
    ],
    ['grpc.mode', '1.37', 'GRPCContainerProbeTLS', app({ readinessProbe: { grpc: { port: 80, mode: 'TLS' } } })],
    ['emptyDir.mode', '1.37', 'EmptyDirVolumeMode', volume({ emptyDir: { mode: 0o1777 } })],
    ['bindMountOptions', '1.37', 'VolumeBindMountOptions', mounted(['noexec', 'nodev', 'nosuid'])],
    ['evictionResponders', '1.37', 'EvictionRequestAPI', { evictionResponders: responders(10) }],
    ['configMap.defaultUser', '1.37', OWNERS, volume({ configMap: { name: 'a', defaultUser: 1 } })],
    ['secret.defaultUser', '1.37', OWNERS, volume({ secret: { secretName: 'a', defaultUser: 1 } })],
    ['downwardAPI.defaultUser', '1.37', OWNERS, volume({ downwardAPI: { defaultUser: 1 } })],
    ['projected.defaultUser', '1.37', OWNERS, volume({ projected: { defaultUser: 1 } })],
    ["a key's user", '1.37', OWNERS, volume({ configMap: { name: 'a', items: [{ key: 'a', path: 'a', user: 1 }] } })],
    ["a downward file's user", '1.37', OWNERS, volume({ downwardAPI: { items: [{ path: 'a', fieldRef, user: 1 }] } })],
    ["a token's user", '1.37', OWNERS, projected({ serviceAccountToken: { path: 'a', user: 1 } })],
  ];
  for (const [name, since, gate, spec] of cases) {
    it(`${name} is too new before ${since}, and then needs ${gate}`, () => {
      expect(lint(before(since), spec)).to.deep.equal([`error: needs Kubernetes ${since}`]);
      expect(lint(since, spec)).to.deep.equal([gateOff(gate)]);
    });
  }

  it("a Job's scheduling is too new before 1.37, and then needs WorkloadWithJob", () => {
    const job = {
      scheduling: { schedulingPolicy: { gang: { minCount: 2 } } },
      template: templateWith({ restartPolicy: 'Never' }),
    };
    const lintJob = (minor) => said(checkTemplateOfKind('JobSpec', job, [], { schema: bundledPodSchema(minor) }));
    expect(['1.36', '1.37'].map(lintJob)).to.deep.equal([
      ['error: needs Kubernetes 1.37'],
      [gateOff('WorkloadWithJob')],
    ]);
  });

  it('is blamed on its gate when a server drops it', () => {
    const sent = templateWith(volume({ emptyDir: { mode: 0o700 } }));
    const stored = templateWith(volume({ emptyDir: {} }));
    const [lost] = findLostFields('PodTemplateSpec', sent, stored, newestPodSchema().definitions);
    expect(lost).to.include({ id: 'spec.volumes[v].emptyDir.mode', cause: 'gate', gate: 'EmptyDirVolumeMode' });
  });
});

describe('a template across minors', () => {
  const RESTART_ALL = gateOff('RestartAllContainersOnContainerExits', '1.36');
  const RESTART_RULES = gateOff('ContainerRestartRules', '1.35');
  const CERTIFICATES = gateOff('PodCertificateRequest', '1.37');
  const BUNDLES = gateOff('ClusterTrustBundleProjection', '1.37');
  const needs = (minor) => `error: needs Kubernetes ${minor}`;
  const cases: [name: string, spec: object, want: Record<string, string[]>][] = [
    [
      'workloadRef',
      { workloadRef: { name: 'a', podGroup: 'b' } },
      { '1.36': ['error: removed after Kubernetes 1.35'] },
    ],
    [
      'restart rules',
      app({ restartPolicy: 'Never', restartPolicyRules: rules('Restart') }),
      { '1.34': [RESTART_RULES, RESTART_RULES], '1.35': [] },
    ],
    [
      'RestartAllContainers',
      app({ restartPolicy: 'Never', restartPolicyRules: rules('RestartAllContainers') }),
      { '1.34': [needs('1.35'), RESTART_RULES, RESTART_RULES], '1.35': [RESTART_ALL], '1.36': [] },
    ],
    [
      'rules on a sidecar',
      init({ restartPolicy: 'Always', restartPolicyRules: rules('RestartAllContainers') }),
      { '1.34': [needs('1.35'), needs('1.35')], '1.35': [RESTART_ALL, RESTART_ALL], '1.36': [] },
    ],
    [
      "a certificate's annotations",
      certificate({ userAnnotations: { 'a.test/b': 'c' } }),
      { '1.34': [needs('1.35'), CERTIFICATES], '1.35': [CERTIFICATES], '1.36': [CERTIFICATES], '1.37': [] },
    ],
    [
      "a certificate's user",
      certificate({ user: 1 }),
      { '1.36': [needs('1.37'), CERTIFICATES], '1.37': [gateOff('AtomicWriteVolumeUserFields')] },
    ],
    [
      "a trust bundle's user",
      projected({ clusterTrustBundle: { name: 'a', path: 'a', user: 1 } }),
      { '1.36': [needs('1.37'), BUNDLES], '1.37': [gateOff('AtomicWriteVolumeUserFields')] },
    ],
    ['hostnameOverride', { hostnameOverride: 'a' }, { '1.34': [gateOff('HostnameOverride', '1.35')], '1.35': [] }],
    [
      'an image volume without a reference',
      volume({ image: {} }),
      { '1.34': [gateOff('ImageVolume', '1.35')], '1.35': [], '1.36': ['error: is required'] },
    ],
    [
      'the host network in a user namespace',
      { hostNetwork: true, hostUsers: false },
      {
        '1.34': ['error: cannot be true with `hostUsers: false`'],
        '1.35': [gateOff('UserNamespacesHostNetworkSupport')],
      },
    ],
    [
      'a leading zero in an address',
      { hostAliases: [{ ip: '010.0.0.1' }] },
      { '1.35': [], '1.36': ['error: from Kubernetes 1.36, write no leading zeros'] },
    ],
    [
      'a restart to resize an init container',
      init({ resizePolicy: [{ resourceName: 'cpu', restartPolicy: 'RestartContainer' }] }),
      { '1.35': [], '1.36': ['error: write NotRequired'] },
    ],
    [
      'a restart to resize a sidecar',
      init({ restartPolicy: 'Always', resizePolicy: [{ resourceName: 'cpu', restartPolicy: 'RestartContainer' }] }),
      { '1.36': [] },
    ],
    [
      'gitRepo',
      volume({ gitRepo: { repository: 'a' } }),
      { '1.35': [], '1.36': ['warning: clone into an emptyDir from an init container'] },
    ],
  ];
  for (const [name, spec, want] of cases) {
    it(name, () => {
      expect(Object.fromEntries(Object.keys(want).map((minor) => [minor, lint(minor, spec)]))).to.deep.equal(want);
    });
  }
});

describe('the rules of the newer fields', () => {
  const compared = (value) => ({ tolerations: [{ key: 'a', operator: 'Gt', value }] });
  const OPTIONS = 'spec.containers[0].volumeMounts[0].bindMountOptions';
  const exitCodes = { operator: 'In', values: Array.from({ length: 256 }, (_, code) => code) };
  const bad: [name: string, spec: object, error: string][] = [
    ['Gt with a word', compared('high'), 'spec.tolerations[0].value'],
    ['Gt with a leading zero', compared('05'), 'spec.tolerations[0].value'],
    ['Gt past 64 bits', compared('9223372036854775808'), 'spec.tolerations[0].value'],
    ['a directory mode past 01777', volume({ emptyDir: { mode: 0o2000 } }), 'spec.volumes[0].emptyDir.mode'],
    ['an unknown mount option', mounted(['ro']), `${OPTIONS}[0]`],
    ['a repeated mount option', mounted(['nodev', 'nodev']), `${OPTIONS}[1]`],
    ['mount options for an image', mounted(['nodev'], { image: { reference: 'a' } }), OPTIONS],
    ['11 responders', { evictionResponders: responders(11) }, 'spec.evictionResponders'],
    [
      'a responder in a group',
      { evictionResponders: responders(1), schedulingGroup: { podGroupName: 'a' } },
      'spec.evictionResponders',
    ],
    [
      '256 exit codes',
      app({ restartPolicy: 'Never', restartPolicyRules: [{ action: 'Restart', exitCodes }] }),
      'spec.containers[0].restartPolicyRules[0].exitCodes.values',
    ],
  ];
  const cases = [
    ...writtenCases('later-gates'),
    ...bad.map(([name, spec, error]) => ({ name, template: templateWith(spec), error })),
  ];
  for (const { name, template, error } of cases) {
    it(`${error === undefined ? 'accept' : 'refuse'} ${name}`, () => {
      const errors = checkPodTemplate(template, [], { schema: newestPodSchema() }).filter(
        ({ severity }) => severity === 'error',
      );
      expect(errors.map(({ path }) => formatPath(path))).to.deep.equal(error === undefined ? [] : [error]);
    });
  }
});

describe('a release newer than the bundle', () => {
  const cases: [name: string, spec: object, want: string][] = [
    ['a misspelt field', app({ readynessProbe: {} }), 'error: did you mean `readinessProbe`?'],
    ['a misplaced field', app({ tolerations: [] }), 'error: belongs under `spec`'],
    ['a removed field', { workloadRef: {} }, 'error: removed after Kubernetes 1.35'],
    ['a name like no other', { flavour: 1 }, 'warning: it may be newer than Kubernetes 1.37'],
  ];
  for (const [name, spec, want] of cases) {
    it(`makes ${name} ${want.startsWith('error') ? 'an error' : 'a warning'}`, () => {
      const options = templateOptions(targetFor('1.99'), DEFAULT_SETTINGS);
      expect(said(checkPodTemplate(templateWith(spec), [], options))).to.deep.equal([want]);
    });
  }
});
