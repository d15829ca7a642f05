import { expect } from 'chai';
import { EPHEMERAL_METADATA, HASH_LABEL, LAST_APPLIED, TEMPLATE_DIGEST } from '../../../controller/api/keys.ts';
import type { PodTemplateSpec, Rollout } from '../../../controller/api/types.ts';
import { withInjectedTerm } from '../../../controller/pods/identity/anti-affinity.ts';
import { cacheReplicaSet, type CachedReplicaSet } from '../../../controller/pods/identity/cached-replica-set.ts';
import { detectDialect } from '../../../controller/pods/identity/detect-dialect.ts';
import { podTemplateHash, templateDigest } from '../../../controller/pods/identity/hashes.ts';
import { findCurrent } from '../../../controller/rollout/observe/find-current.ts';

function web(image = 'web:1', labels: object = {}, spec: object = {}): PodTemplateSpec {
  return { metadata: { labels: { app: 'web', ...labels } }, spec: { containers: [{ name: 'web', image }], ...spec } };
}
const [HASH, OLD_HASH] = ['cb5d95cc5', '747b59b5cf'];
const rewritten = web('mirror.test/web:1');
const defaulted = web('web:1', {}, { dnsPolicy: 'ClusterFirst', securityContext: {} });

interface Marks {
  madeFrom?: PodTemplateSpec;
  stamp?: string;
  ephemeral?: string;
  day?: number;
}

function replicaSet(hash: string, template: PodTemplateSpec, marks: Marks = {}): CachedReplicaSet {
  const { madeFrom, stamp = madeFrom && templateDigest(madeFrom), ephemeral, day = 5 } = marks;
  const labels = { ...template.metadata?.labels, [HASH_LABEL]: hash };
  const annotations = {
    ...(stamp && { [TEMPLATE_DIGEST]: stamp }),
    ...(ephemeral && { [EPHEMERAL_METADATA]: ephemeral }),
  };
  return cacheReplicaSet({
    metadata: { name: hash, labels, annotations, creationTimestamp: `2025-01-0${day}T00:00:00Z` },
    spec: { selector: {}, template: { ...template, metadata: { labels } } },
  });
}

function rolloutWith(status: object = {}, spec: object = {}): Rollout {
  const canary = { canaryMetadata: { labels: { role: 'canary' } }, stableMetadata: { labels: { role: 'stable' } } };
  return { metadata: { name: 'web', generation: 7 }, spec: { strategy: { canary }, ...spec }, status } as Rollout;
}

describe('findCurrent', () => {
  const asStable = { ephemeral: '{"labels":{"role":"stable"}}' };
  const [stable, ownRole] = [web('web:1', { role: 'stable' }), web('web:1', { role: 'own' })];
  const affinity = withInjectedTerm(
    undefined,
    { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } },
    'old',
    'shop',
  );
  const repelling = web('web:1', { role: 'stable' }, { affinity, dnsPolicy: 'ClusterFirst' });
  const twins = [
    replicaSet(HASH, web(), { day: 3 }),
    replicaSet('a', web(), { day: 2 }),
    replicaSet('b', web(), { day: 1 }),
  ];
  const vouching = { currentPodHash: 'a', observedGeneration: '7' };
  const invalid = { conditions: [{ type: 'InvalidSpec', status: 'True' }] };
  const withMetadata = (metadata: object): PodTemplateSpec => ({
    ...web(),
    metadata: { ...web().metadata, ...metadata },
  });
  const ownRoleHash = podTemplateHash(ownRole, 'v1.9');

  const cases: [
    name: string,
    template: PodTemplateSpec,
    replicaSets: CachedReplicaSet[],
    status: object,
    want?: string,
  ][] = [
    ['finds nothing for a new image', web('web:2'), twins, { currentPodHash: HASH }],
    ['goes by the digest, whatever a webhook did', web(), [replicaSet('a', rewritten, { madeFrom: web() })], {}, 'a'],
    ['puts the digest before a hash', web(), [...twins, replicaSet('c', web(), { madeFrom: web() })], {}, 'c'],
    ['takes over by the current hash alone', web(), [replicaSet(HASH, rewritten)], { currentPodHash: HASH }, HASH],
    [
      'takes over in the older dialect',
      web(),
      [replicaSet(OLD_HASH, rewritten)],
      { currentPodHash: OLD_HASH },
      OLD_HASH,
    ],
    [
      'takes over after a collision',
      web(),
      [replicaSet('7bbcdb6c58', rewritten)],
      { currentPodHash: '7bbcdb6c58', collisionCount: 1 },
      '7bbcdb6c58',
    ],
    [
      'refuses a colliding hash that is not the current one',
      web(),
      [replicaSet(HASH, web('web:0'))],
      { currentPodHash: 'a' },
    ],
    [
      'refuses a colliding hash on another digest',
      web(),
      [replicaSet(HASH, web('web:0'), { madeFrom: web('web:0') })],
      { currentPodHash: HASH },
    ],
    ['matches a defaulted ReplicaSet', web(), [replicaSet('a', defaulted)], {}, 'a'],
    ['sees an unknown field', web('web:1', {}, { future: false }), twins, { currentPodHash: HASH }],
    ['sees a new label', web('web:1', { tier: 'front' }), twins, {}],
    ['sees a removed label', web(), [replicaSet('a', web('web:1', { tier: 'front' }))], {}],
    ['sees a new annotation', withMetadata({ annotations: { note: '' } }), twins, {}],
    ['sees a new finalizer', withMetadata({ finalizers: ['example.test/keep'] }), twins, {}],
    ['sees a misspelt metadata field', withMetadata({ anotations: { a: 'b' } }), twins, {}],
    ['sees a misplaced field', { ...web(), volumes: [] } as PodTemplateSpec, twins, {}],
    ['overlooks metadata that reaches no pod', withMetadata({ name: 'web' }), twins, {}, 'b'],
    ['prefers the current one', web(), twins, { currentPodHash: 'a', stableRS: HASH }, 'a'],
    ['then the stable one', web(), twins, { currentPodHash: 'gone', stableRS: 'a' }, 'a'],
    ['then the oldest', web(), twins, {}, 'b'],
    ['sets ephemeral metadata and the injected term aside', web(), [replicaSet('a', repelling, asStable)], {}, 'a'],
    ['matches when ephemeral metadata overrides a label', ownRole, [replicaSet('a', stable, asStable)], {}, 'a'],
    [
      'sees an edit to an overridden label',
      web('web:1', { role: 'new' }),
      [replicaSet('a', stable, { ...asStable, madeFrom: ownRole })],
      {},
    ],
    [
      'matches by hash when an overridden label was deleted',
      ownRole,
      [replicaSet(ownRoleHash, web())],
      {},
      ownRoleHash,
    ],
    ['takes an unreadable ephemeral record for none', web(), [replicaSet('a', web(), { ephemeral: '{' })], {}, 'a'],
    [
      'matches an undo with defaults, ephemeral metadata and the term',
      repelling,
      [replicaSet('a', stable, { ...asStable, madeFrom: web() })],
      {},
      'a',
    ],
    [
      'matches an undo that copied the other role',
      web('web:1', { role: 'canary' }),
      [replicaSet('a', stable, { ...asStable, madeFrom: web() })],
      {},
      'a',
    ],
    ['believes an up-to-date status', web(), [replicaSet('a', rewritten)], vouching, 'a'],
    [
      'believes an integer generation too',
      web(),
      [replicaSet('a', rewritten)],
      { ...vouching, observedGeneration: 7 },
      'a',
    ],
    ['does not believe a stale status', web(), [replicaSet('a', rewritten)], { ...vouching, observedGeneration: '6' }],
    [
      'does not believe the status of an invalid spec',
      web(),
      [replicaSet('a', rewritten)],
      { ...vouching, ...invalid },
    ],
    [
      'does not believe a status against a digest',
      web(),
      [replicaSet('a', rewritten, { madeFrom: web('web:0') })],
      vouching,
    ],
  ];
  for (const [name, template, replicaSets, status, want] of cases) {
    it(name, () => {
      const { replicaSet, digest } = findCurrent({ rollout: rolloutWith(status), template, replicaSets });
      expect(replicaSet?.metadata.name).to.equal(want);
      expect(digest.split(' ').at(-1)).to.equal(templateDigest(template));
    });
  }

  it("believes a status only while it has seen the workload's generation too", () => {
    const rollout = rolloutWith({ ...vouching, workloadObservedGeneration: '3' }, { workloadRef: { name: 'web' } });
    const found = [3, 4, undefined].map((workloadGeneration) =>
      findCurrent({ rollout, template: web(), replicaSets: [replicaSet('a', rewritten)], workloadGeneration }),
    );
    expect(found.map((each) => each.replicaSet?.metadata.name)).to.deep.equal(['a', undefined, undefined]);
  });

  it('still knows the original template after an undo to a rewritten ReplicaSet', () => {
    const find = (template: PodTemplateSpec, stamp: string) =>
      findCurrent({ rollout: rolloutWith(), template, replicaSets: [replicaSet(HASH, rewritten, { stamp })] });
    const undone = find(rewritten, templateDigest(web()));
    const reapplied = find(web(), undone.digest);
    expect([undone.replicaSet?.metadata.name, reapplied.replicaSet?.metadata.name]).to.deep.equal([HASH, HASH]);
    expect(reapplied.digest, 'no further write').to.equal(undone.digest);
  });

  it('does not read a settled template a second time', () => {
    let reads = 0;
    const template = new Proxy(web(), { get: (target, key) => (reads++, Reflect.get(target, key)) });
    const query = { rollout: rolloutWith(), template, replicaSets: [replicaSet('a', web(), { madeFrom: web() })] };
    findCurrent(query);
    reads = 0;
    expect([findCurrent(query).replicaSet?.metadata.name, reads]).to.deep.equal(['a', 0]);
  });
});

describe('detectDialect', () => {
  const analysis = { strategy: { canary: { steps: [{ analysis: { templates: [{ templateName: 't' }] } }] } } };
  const cases: [name: string, rollout: Rollout, replicaSets: CachedReplicaSet[], want?: string][] = [
    ['reads the newer dialect off the current hash', rolloutWith({ currentPodHash: HASH }), [], 'v1.9'],
    ['reads the older one', rolloutWith({ currentPodHash: OLD_HASH }), [replicaSet(HASH, web())], 'v1.8'],
    [
      'reads the label of another ReplicaSet',
      rolloutWith({ currentPodHash: 'a' }),
      [replicaSet(OLD_HASH, web())],
      'v1.8',
    ],
    ['reads a step hash that differs by dialect', rolloutWith({ currentStepHash: '679667d9bc' }, analysis), [], 'v1.8'],
    [
      'sees an upgrade in the step hash',
      rolloutWith({ currentPodHash: OLD_HASH, currentStepHash: '55865f6c55' }, analysis),
      [],
      'v1.9',
    ],
    ['learns nothing from a step hash that both share', rolloutWith({ currentStepHash: '5ffbfbbd64' }), []],
  ];
  for (const [name, rollout, replicaSets, want] of cases) {
    it(name, () => {
      expect(detectDialect(rollout, web(), replicaSets)).to.equal(want);
    });
  }
});

describe('cacheReplicaSet', () => {
  it('keeps all but the pod spec, managedFields and the last applied configuration', () => {
    const template = web('web:1', {}, { affinity: { nodeAffinity: {} } });
    const metadata = {
      name: 'web',
      uid: 'u',
      generation: 2,
      annotations: { a: 'b', [LAST_APPLIED]: '{}' },
      managedFields: [{}],
    };
    const { podSpecFingerprint, ...cached } = cacheReplicaSet({
      metadata,
      spec: { replicas: 3, selector: {}, template },
      status: { replicas: 1 },
    });
    expect(podSpecFingerprint).to.have.length(43);
    expect(JSON.parse(JSON.stringify(cached))).to.deep.equal({
      metadata: { name: 'web', uid: 'u', generation: 2, annotations: { a: 'b' } },
      spec: {
        replicas: 3,
        selector: {},
        template: { metadata: template.metadata, spec: { affinity: { nodeAffinity: {} } } },
      },
      status: { replicas: 1 },
    });
  });
});
