import { expect } from 'chai';
import fc from 'fast-check';
import { withInjectedTerm } from '../../../controller/pods/identity/anti-affinity.ts';
import { podSpecFingerprint } from '../../../controller/pods/identity/fingerprint.ts';
import { podTemplateHash } from '../../../controller/pods/identity/hashes.ts';
import { everyField, fixture, partOf, respelled, SEEDED, withEachScalar } from './templates.ts';

describe('podSpecFingerprint', () => {
  const container = (fields: object): object => ({ containers: [{ name: 'web', image: 'web:1', ...fields }] });
  const cpu = (amount: unknown): object => container({ resources: { limits: { cpu: amount } } });
  const pulled = (image: string, imagePullPolicy: string): [object, object] => [
    container({ image }),
    container({ image, imagePullPolicy }),
  ];
  const ports = { ports: [{ containerPort: 80 }] };
  const hostPorts = { ports: [{ containerPort: 80, hostPort: 80 }] };

  const alike: [name: string, a: object, b: object][] = [
    [
      'defaults and their absence',
      {},
      { restartPolicy: 'Always', securityContext: {}, terminationGracePeriodSeconds: 30 },
    ],
    [
      'a zero that is defaulted',
      container({ livenessProbe: { periodSeconds: 0 } }),
      container({ livenessProbe: { periodSeconds: 10 } }),
    ],
    ['zero values and their absence', { hostNetwork: false, volumes: [], containers: [], nodeSelector: {} }, {}],
    ['an image without a tag, always pulled', ...pulled('registry.test:5000/web', 'Always')],
    ['the latest image, always pulled', ...pulled('web:latest@sha256:ab', 'Always')],
    ['a pinned image, pulled once', ...pulled('web@sha256:ab', 'IfNotPresent')],
    ['one amount in two notations', cpu('1Ki'), cpu(1024)],
    ['amounts that round up to the same thousandth', cpu('0.0001'), cpu('1m')],
    ['the old and the new name of the service account', { serviceAccount: 'a' }, { serviceAccountName: 'a' }],
    [
      'an old name that the new one overrules',
      { serviceAccount: 'b', serviceAccountName: 'a' },
      { serviceAccountName: 'a' },
    ],
    [
      'a volume without a source and an emptyDir',
      { volumes: [{ name: 'v' }] },
      { volumes: [{ name: 'v', emptyDir: {} }] },
    ],
    ['implied host ports', { ...container(ports), hostNetwork: true }, { ...container(hostPorts), hostNetwork: true }],
    ['the remains of an injected term', { affinity: { podAntiAffinity: {} } }, {}],
  ];
  for (const [name, a, b] of alike) {
    it(`is the same for ${name}`, () => {
      expect(podSpecFingerprint(a)).to.equal(podSpecFingerprint(b));
    });
  }

  const unlike: [name: string, a: object, b: object][] = [
    ['a false that means something', { hostUsers: false }, {}],
    ['a zero that is not defaulted', { terminationGracePeriodSeconds: 0 }, {}],
    ['an unknown field, even a false one', container({ future: false }), container({})],
    [
      'an empty selector and none',
      { topologySpreadConstraints: [{ labelSelector: {} }] },
      { topologySpreadConstraints: [{}] },
    ],
    ['two malformed quantities', cpu('100mm'), cpu('200mm')],
    ['a malformed quantity and a good one', cpu('100mm'), cpu('100m')],
    ['a host port off the host network', container(ports), container(hostPorts)],
    ['two service accounts under the old name', { serviceAccount: 'a' }, { serviceAccount: 'b' }],
  ];
  for (const [name, a, b] of unlike) {
    it(`differs for ${name}`, () => {
      expect(podSpecFingerprint(a)).not.to.equal(podSpecFingerprint(b));
    });
  }

  it('is the same before and after an API server has defaulted every kind of volume', () => {
    const { sent, stored } = fixture('server-defaults');
    expect(stored).not.to.deep.equal(sent);
    expect(podSpecFingerprint(stored)).to.equal(podSpecFingerprint(sent));
  });

  it('notices a change to any one field, but for the overruled alias', () => {
    const original = podSpecFingerprint(everyField.spec);
    const edit = (scalar: unknown): unknown => (scalar === true ? false : scalar === 1 ? 2 : '2');
    const edits = [...withEachScalar(everyField.spec, edit)];
    const unnoticed = edits.filter(([, spec]) => podSpecFingerprint(spec as object) === original);
    expect(edits).to.have.length.above(400);
    expect(unnoticed.map(([path]) => path)).to.deep.equal(['.serviceAccount']);
  });

  it('does not depend on key order, nulls or an injected term', () => {
    const kinds = fc.constantFrom(
      { requiredDuringSchedulingIgnoredDuringExecution: {} },
      { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } },
    );
    const property = fc.property(partOf(everyField.spec!), kinds, (spec, kind) => {
      const affinity = withInjectedTerm(spec.affinity, kind, 'old', 'shop');
      expect(podSpecFingerprint({ ...respelled(spec), affinity })).to.equal(podSpecFingerprint(spec));
    });
    fc.assert(property, SEEDED);
  });

  it('takes any JSON in any place, and so does the hash', () => {
    const junk = fc.jsonValue({ maxDepth: 2 });
    const spec = fc.record({
      affinity: fc.oneof(junk, fc.record({ podAntiAffinity: junk })),
      containers: fc.oneof(junk, fc.array(fc.record({ image: junk, resources: fc.record({ limits: junk }) }))),
      overhead: fc.record({ cpu: junk }),
      volumes: junk,
    });
    const property = fc.property(fc.oneof(junk, spec), (value) => {
      expect(podSpecFingerprint(value as object)).to.have.length(43);
      expect(podTemplateHash({ spec: value }, 'v1.8')).to.match(/^[4-9bcdf]{1,10}$/);
    });
    fc.assert(property, { ...SEEDED, numRuns: 200 });
  });
});
