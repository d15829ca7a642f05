import { expect } from 'chai';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { HASH_LABEL, LAST_APPLIED, TEMPLATE_DIGEST } from '../../../controller/api/keys.ts';
import type { ReplicaSet } from '../../../controller/api/objects.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { trimReplicaSet } from '../../../controller/engine/trim.ts';
import type { Priority } from '../../../controller/kube/queue.ts';
import { ingestRollout, lossesOf } from '../../../controller/manager/caches/ingest-rollout.ts';
import { type CachedReplicaSet, cacheReplicaSet } from '../../../controller/pods/identity/cached-replica-set.ts';
import { templateDigest } from '../../../controller/pods/identity/hashes.ts';
import { pathsOf } from '../../../controller/pods/template/manifest-gaps.ts';
import { frozenReason } from '../../../controller/rollout/controller/frozen.ts';
import { rolloutPriority, rolloutPriorityAtStart } from '../../../controller/rollout/controller/priority.ts';
import { rollout } from '../../support/builders.ts';

const WHOLE = applyMergePatch(rollout({ podSpec: { hostUsers: false } }), {
  metadata: { uid: 'u', generation: 1 },
}) as Rollout;
const PATH = 'spec.template.spec.hostUsers';
const changed = (patch: object, base = WHOLE): Rollout => structuredClone(applyMergePatch(base, patch));
const PRUNED = changed({ spec: { template: { spec: { hostUsers: null } } } });
const ingestAll = (...states: Rollout[]) =>
  states.reduce<Rollout | undefined>((cached, it) => ingestRollout(structuredClone(it), cached), undefined)!;

describe('ingestRollout', () => {
  it('drops nulls, managed fields and the last-applied configuration', () => {
    const metadata = { ...WHOLE.metadata, managedFields: [{}], annotations: { [LAST_APPLIED]: '{}', kept: 'yes' } };
    const cached = ingestAll({ ...WHOLE, metadata, spec: { ...WHOLE.spec, paused: null } } as never);
    expect(cached).to.deep.equal(changed({ metadata: { annotations: { kept: 'yes' } } }));
  });

  it('keeps the parts that did not change, so that nothing is derived from them twice', () => {
    const first = ingestAll(WHOLE);
    const second = ingestRollout(changed({ status: { phase: 'Healthy' } }), first);
    const scaled = ingestRollout(changed({ spec: { replicas: 9 } }), second);
    expect(second.spec).to.equal(first.spec);
    expect(scaled.spec.template).to.equal(first.spec.template);
    expect(scaled.spec.replicas).to.equal(9);
  });

  it('notices an apply whose only news was pruned', () => {
    const applied = changed({ metadata: { annotations: { [LAST_APPLIED]: JSON.stringify(WHOLE) } } }, PRUNED);
    expect(pathsOf(lossesOf(ingestAll(PRUNED, applied)).sinceApply?.fields ?? [])).to.deep.equal([PATH]);
  });
});

describe('trimReplicaSet', () => {
  it('gives what a first reading would, whether the spec changed or only the status', () => {
    const states = [WHOLE, changed({ status: { replicas: 1 } }), changed({ metadata: { generation: 2 } }, PRUNED)];
    let cached: CachedReplicaSet | undefined;
    for (const state of states as unknown as ReplicaSet[]) {
      cached = trimReplicaSet(state, cached);
      expect(cached).to.deep.equal(cacheReplicaSet(state));
    }
  });
});

describe('frozenReason', () => {
  const next = { metadata: { generation: 2 } };
  const histories: [name: string, states: Rollout[], frozen: boolean][] = [
    ['a field that goes within a generation', [WHOLE, PRUNED], true],
    ['the same after an autoscaler wrote', [WHOLE, PRUNED, changed({ ...next, spec: { replicas: 7 } }, PRUNED)], true],
    ['a field that came back', [WHOLE, PRUNED, WHOLE], false],
    ['a field that a user removed', [WHOLE, changed(next, PRUNED)], false],
    ['a template that was applied again', [WHOLE, PRUNED, changed(next)], false],
    ['a Rollout that was made again', [WHOLE, changed({ metadata: { uid: 'other' } }, PRUNED)], false],
  ];
  for (const [name, states, frozen] of histories) {
    it(`${frozen ? 'freezes' : 'lets pass'} ${name}`, () => {
      expect(frozenReason(ingestAll(...states), [], { suspect: false })?.includes(PATH)).to.equal(frozen || undefined);
    });
  }

  it('after a restart, goes by the digest, and only under a CRD that prunes', () => {
    const sets = [
      {
        metadata: {
          name: 'web-h',
          labels: { [HASH_LABEL]: 'h' },
          annotations: { [TEMPLATE_DIGEST]: `earlier ${templateDigest(WHOLE.spec.template!)}` },
        },
      },
    ];
    const isFrozen = (base: Rollout, status: object, suspect = true) =>
      frozenReason(changed({ status: { currentPodHash: 'h', observedGeneration: '1', ...status } }, base), sets, {
        suspect,
      }) !== undefined;
    expect(isFrozen(PRUNED, {})).to.equal(true);
    expect([
      isFrozen(WHOLE, {}),
      isFrozen(PRUNED, {}, false),
      isFrozen(PRUNED, { observedGeneration: '0' }),
      isFrozen(PRUNED, { conditions: [{ type: 'InvalidSpec' }] }),
    ]).not.to.contain(true);
  });
});

describe('rolloutPriority', () => {
  const paused = changed({
    status: { currentStepIndex: 1, controllerPause: true, pauseConditions: [{ reason: 'CanaryPauseStep' }] },
  });
  const cases: [name: string, patch: object, ours: boolean, want: Priority][] = [
    ['an abort, even during our own write', { status: { abort: true } }, true, 'action'],
    ['a promotion', { status: { pauseConditions: null } }, false, 'action'],
    ['a full promotion', { status: { promoteFull: true } }, false, 'action'],
    ['a skipped step', { status: { currentStepIndex: 2 } }, false, 'action'],
    ['a pause', { metadata: { generation: 2 }, spec: { paused: true } }, false, 'action'],
    ['a new spec', { metadata: { generation: 2 } }, false, 'edit'],
    [
      'our own end of a pause',
      { status: { pauseConditions: null, controllerPause: null, currentStepIndex: 2 } },
      true,
      'change',
    ],
  ];
  for (const [name, patch, ours, want] of cases) {
    it(`takes ${name} as ${want}`, () => expect(rolloutPriority(paused, changed(patch, paused), ours)).to.equal(want));
  }
});

describe('rolloutPriorityAtStart', () => {
  const settled = changed({ status: { phase: 'Healthy', observedGeneration: '1' } });
  const waiting = { phase: 'Paused', controllerPause: true, pauseConditions: [{ reason: 'CanaryPauseStep' }] };
  const abortedAt = '2026-01-01T00:00:00Z';
  const cases: [name: string, patch: object, want: Priority][] = [
    ['a new abort', { status: { ...waiting, abort: true } }, 'action'],
    ['a retry', { status: { phase: 'Degraded', abort: false, abortedAt } }, 'action'],
    ['a promotion', { status: { phase: 'Paused', controllerPause: true } }, 'action'],
    ['a full promotion', { status: { ...waiting, promoteFull: true } }, 'action'],
    ['a new pause', { metadata: { generation: 2 }, spec: { paused: true } }, 'action'],
    ['a new spec', { metadata: { generation: 2 } }, 'edit'],
    ['a new Rollout', { status: null }, 'edit'],
    ['an abort that was carried out', { status: { phase: 'Degraded', abort: true, abortedAt } }, 'change'],
    ['a pause step', { status: waiting }, 'change'],
    ['a pause that was seen', { spec: { paused: true }, status: { phase: 'Paused' } }, 'change'],
    ['a settled Rollout', {}, 'routine'],
  ];
  for (const [name, patch, want] of cases) {
    it(`takes ${name} as ${want}`, () => expect(rolloutPriorityAtStart(changed(patch, settled))).to.equal(want));
  }
});
