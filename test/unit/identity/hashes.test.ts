import { expect } from 'chai';
import fc from 'fast-check';
import { goJson } from '../../../controller/pods/identity/go-json.ts';
import { podTemplateHash, stepHash, templateDigest } from '../../../controller/pods/identity/hashes.ts';
import { POD_TYPES } from '../../../controller/pods/identity/pod-fields.ts';
import { everyField, fixture, partOf, respelled, SEEDED } from './templates.ts';

const web = { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image: 'web:1' }] } };

describe('podTemplateHash', () => {
  const sized = (limit: string | number, request: string | number): object => ({
    metadata: { labels: { foo: 'bar' } },
    spec: {
      containers: [
        {
          image: 'foo/bar',
          name: 'container-name',
          resources: { limits: { cpu: limit, memory: '8192M' }, requests: { cpu: request, memory: '8192M' } },
        },
      ],
    },
  });
  const vectors: [name: string, template: object, modern: string, old: string][] = [
    ['a template with resources', sized('2', '150m'), '6f496f9f78', '6c5667f666'],
    ['the same amounts in other words', sized('2000m', 0.15), '6f496f9f78', '6c5667f666'],
    ['a minimal template', web, 'cb5d95cc5', '747b59b5cf'],
  ];
  for (const [name, template, modern, old] of vectors) {
    it(`agrees with Argo Rollouts on ${name}, in both dialects`, () => {
      expect([podTemplateHash(template, 'v1.9'), podTemplateHash(template, 'v1.8')]).to.deep.equal([modern, old]);
    });
  }

  it('takes in the collision count, even 0', () => {
    expect(podTemplateHash(web, 'v1.9', 1)).to.equal('7bbcdb6c58');
    expect(podTemplateHash(web, 'v1.9', 0)).not.to.equal(podTemplateHash(web, 'v1.9'));
  });

  // The value is the hash of what Go's encoding/json writes for the fixture, given the types of k8s.io/api v0.34.
  it('has every field of Kubernetes 1.34 in its declared place', () => {
    expect(podTemplateHash(everyField, 'v1.9')).to.equal('577649f48b');
  });

  it('does not depend on key order or nulls, and neither does the digest', () => {
    const property = fc.property(partOf(everyField), (template) => {
      expect(podTemplateHash(respelled(template), 'v1.9')).to.equal(podTemplateHash(template, 'v1.9'));
      expect(templateDigest(respelled(template))).to.equal(templateDigest(template));
    });
    fc.assert(property, SEEDED);
  });
});

describe('goJson', () => {
  const cases: [name: string, type: keyof typeof POD_TYPES, value: unknown, want: string][] = [
    ['writes required members that are missing', 'PodTemplateSpec', {}, '{"metadata":{},"spec":{"containers":null}}'],
    ['tells an empty required list from a missing one', 'ProjectedVolume', { sources: [] }, '{"sources":[]}'],
    [
      'leaves out zero values, unless they differ from a missing one',
      'PodSpec',
      { hostUsers: false, hostNetwork: false, hostname: '', volumes: [], nodeSelector: {}, affinity: {}, priority: 0 },
      '{"containers":null,"affinity":{},"priority":0,"hostUsers":false}',
    ],
    ['writes a missing gRPC service as null', 'GRPCAction', { port: 1 }, '{"port":1,"service":null}'],
    ['writes a missing divisor as "0"', 'ResourceFieldSelector', { resource: 'r' }, '{"resource":"r","divisor":"0"}'],
    ['keeps the type of a port', 'TCPSocketAction', { port: '80' }, '{"port":"80"}'],
    [
      'escapes what Go escapes',
      'ExecAction',
      { command: ['<a>&\u2028\u2029é\n'] },
      '{"command":["\\u003ca\\u003e\\u0026\\u2028\\u2029é\\n"]}',
    ],
    [
      'sorts keys by byte',
      'ObjectMeta',
      { labels: { '😀': '', ｚ: '', a: '', B: '', 9: '', 10: '' } },
      '{"labels":{"10":"","9":"","B":"","a":"","ｚ":"","😀":""}}',
    ],
    [
      'makes quantities canonical',
      'ResourceRequirements',
      { limits: { memory: '1024Mi', cpu: 0 } },
      '{"limits":{"cpu":"0","memory":"1Gi"}}',
    ],
    ['keeps a malformed quantity', 'ResourceRequirements', { limits: { cpu: '100mm' } }, '{"limits":{"cpu":"100mm"}}'],
    [
      'puts unknown fields last, sorted',
      'Sysctl',
      { z: false, value: 'v', a: { y: 1, x: null, b: [] }, name: 'n' },
      '{"name":"n","value":"v","a":{"b":[],"y":1},"z":false}',
    ],
    [
      'takes a key named like a built-in for an unknown field',
      'PodOS',
      JSON.parse('{"__proto__":1,"constructor":2}'),
      '{"name":"","__proto__":1,"constructor":2}',
    ],
  ];
  for (const [name, type, value, want] of cases) {
    it(name, () => {
      expect(goJson(value, POD_TYPES[type], {})).to.equal(want);
    });
  }
});

describe('stepHash', () => {
  const analysis = (reference: object): object[] => [
    { analysis: { templates: [{ templateName: 't', ...reference }] } },
  ];
  const vectors: [name: string, steps: object[] | undefined, modern: string, old?: string][] = [
    ['missing steps', undefined, '5ffbfbbd64'],
    ['no steps', [], '5ffbfbbd64'],
    ['a pause', [{ pause: {} }], '6b9b86fbd5'],
    ['two pauses', [{ pause: {} }, { pause: {} }], '79c9b9f6bf'],
    [
      'weights and both kinds of duration',
      [{ setWeight: 20 }, { pause: { duration: '1h' } }, { setWeight: 40 }, { pause: { duration: 30 } }],
      '574f976f85',
    ],
    ['an analysis', analysis({}), '55865f6c55', '679667d9bc'],
  ];
  for (const [name, steps, modern, old = modern] of vectors) {
    it(`agrees with Argo Rollouts on ${name}, in both dialects`, () => {
      expect([stepHash(steps, 'v1.9'), stepHash(steps, 'v1.8')]).to.deep.equal([modern, old]);
    });
  }

  it('agrees with Argo Rollouts on every kind of step', () => {
    expect(stepHash(fixture('every-step'), 'v1.9')).to.equal('fb5cc8596');
  });

  it('sees `clusterScope: false` only from v1.9', () => {
    expect(stepHash(analysis({ clusterScope: false }), 'v1.8')).to.equal('679667d9bc');
    expect(stepHash(analysis({ clusterScope: true }), 'v1.8')).not.to.equal('679667d9bc');
    expect(stepHash(analysis({ clusterScope: false }), 'v1.9')).not.to.equal('55865f6c55');
  });
});

describe('templateDigest', () => {
  it('is the SHA-256 of the compact JSON', () => {
    expect(templateDigest({ spec: null })).to.equal('44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
  });
});
