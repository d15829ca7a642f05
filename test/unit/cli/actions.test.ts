import { expect } from 'chai';
import { convertDeployment, retargetAutoscalers } from '../../../cli/operations/convert.ts';
import { choosePod } from '../../../cli/operations/debug.ts';
import { ejectTarget, isFullyAvailable } from '../../../cli/operations/eject.ts';
import { isPastStep, promotionPatch, type Promotion } from '../../../cli/operations/promote.ts';
import { holdsOf, isHeldByCrashLoop } from '../../../cli/view/holds.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { HELD_SINCE, LAST_APPLIED } from '../../../controller/api/keys.ts';
import { FLAPPING, NOW, pausedCanary, pod, replicaSet, template } from './objects.ts';

describe('promotionPatch', () => {
  const running = { pauseConditions: null, controllerPause: null };
  const inconclusive = { canary: { currentStepAnalysisRunStatus: { status: 'Inconclusive' } } };
  const blueGreen = { strategy: { canary: null, blueGreen: {} } };
  const cases: [name: string, change: object, promotion: Promotion, want: object | undefined][] = [
    ['ends a pause', {}, 'next', { pauseConditions: [] }],
    [
      'passes an inconclusive step',
      { status: inconclusive },
      'next',
      { pauseConditions: [], controllerPause: false, currentStepIndex: 2 },
    ],
    ['only resumes after a pause by hand', { spec: { paused: true } }, 'next', undefined],
    ['also approves then, as Argo Rollouts', { spec: { paused: true } }, 'pauseOrStep', { pauseConditions: [] }],
    [
      'skips a running step as Argo Rollouts',
      { status: running },
      'pauseOrStep',
      { pauseConditions: null, currentStepIndex: 2 },
    ],
    ["skips nothing to end the user's own pause", { spec: { paused: true }, status: running }, 'next', undefined],
    ['skips nothing when it is repeated', { status: { pauseConditions: null } }, 'next', undefined],
    ['skips nothing of an aborted update', { status: { ...running, abort: true } }, 'next', undefined],
    ['stops at the last step', { status: { ...running, currentStepIndex: 4 } }, 'next', undefined],
    ['has nothing to skip in blue-green', { spec: blueGreen, status: running }, 'next', undefined],
    ['promotes fully', {}, 'full', { promoteFull: true }],
    ['leaves no full promotion behind for the next update', { status: { stableRS: 'new' } }, 'full', undefined],
    [
      'lifts an abort and promotes in one patch',
      { status: { abort: true } },
      'fullOverAbort',
      { abort: false, promoteFull: true },
    ],
    [
      'promotes fully over an abort under compat',
      { metadata: { annotations: { 'outrider/compat': 'argo' } }, status: { abort: true } },
      'full',
      { abort: false, promoteFull: true },
    ],
    ['skips nothing at zero replicas', { status: { ...running, message: 'ScaledToZero' } }, 'next', undefined],
    ['moves the index by one', {}, 'skipStep', { currentStepIndex: 2 }],
    ['moves the index to the end', {}, 'skipAllSteps', { currentStepIndex: 4 }],
  ];
  for (const [name, change, promotion, want] of cases) {
    it(name, () => {
      expect(promotionPatch(pausedCanary(change), promotion, false)).to.deep.equal(want);
    });
  }

  it('skips no step that a crash loop holds', () => {
    expect(promotionPatch(pausedCanary({ status: running }), 'next', true)).to.equal(undefined);
  });

  it('refuses a full promotion beside an abort that the controller has yet to see', () => {
    expect(() => promotionPatch(pausedCanary({ status: { abort: true } }), 'full', false)).to.throw('was aborted');
  });

  it('refuses to skip a running step unasked', () => {
    expect(() => promotionPatch(pausedCanary({ status: running }), 'next', false)).to.throw('--skip-current-step');
  });

  it('tells a step that is past from one that is not reached, held by hand, aborted or absent', () => {
    expect([0, 1].map((step) => isPastStep(pausedCanary(), step))).to.deep.equal([true, false]);
    expect(() => isPastStep(pausedCanary(), 3)).to.throw('has not reached step 3');
    expect(() => isPastStep(pausedCanary(), 4)).to.throw('has no step 4');
    expect(() => isPastStep(pausedCanary({ spec: { paused: true } }), 1)).to.throw('"resume"');
    expect(() => isPastStep(pausedCanary({ status: { abort: true } }), 0)).to.throw('was aborted');
  });

  it('refuses to move the index of blue-green', () => {
    expect(() => promotionPatch(pausedCanary({ spec: blueGreen }), 'skipStep', false)).to.throw('Cannot skip steps');
  });
});

describe('what holds a release', () => {
  const [stable, canary] = [replicaSet('old', 1), replicaSet('new', 2)];
  const replicaSets = [stable, canary];

  it('names an unready sidecar of the new revision at once, and none of the old', () => {
    const holds = (owner: typeof stable): string[] =>
      holdsOf(pausedCanary(), { replicaSets, pods: [pod(owner, 'a', { ready: false })] }, NOW);
    expect(holds(canary)).to.deep.equal(['sidecar "proxy" is not ready in 1 of 1 pod']);
    expect(holds(stable)).to.deep.equal([]);
  });

  it('counts a crash loop as a hold only if the controller does', () => {
    const pods = [pod(canary, 'a', FLAPPING)];
    const marked = replicaSet('new', 2, { metadata: { annotations: { [HELD_SINCE]: 'then' } } });
    expect(isHeldByCrashLoop(pausedCanary(), { replicaSets: [marked], pods }, NOW)).to.equal(true);
    expect(isHeldByCrashLoop(pausedCanary(), { replicaSets, pods }, NOW)).to.equal(false);
  });
});

describe('choosePod', () => {
  const [stable, canary] = [replicaSet('old', 1), replicaSet('new', 2)];
  const unscheduled = applyMergePatch(pod(canary, '0', { ready: false }), { spec: { nodeName: null } });
  const all = [
    pod(stable, 'a'),
    unscheduled,
    pod(canary, 'a'),
    pod(canary, 'b', { ready: false }),
    pod(canary, 'c', FLAPPING),
  ];
  const chosen = (count: number, choice = {}): string =>
    choosePod({ rollout: pausedCanary(), replicaSets: [stable, canary], pods: all.slice(0, count) }, choice, NOW)
      .metadata.name;

  it('prefers a failing canary pod, then an unready one, then any, then stable', () => {
    expect([5, 4, 3, 2].map((count) => chosen(count))).to.deep.equal([
      'web-new-c',
      'web-new-b',
      'web-new-a',
      'web-old-a',
    ]);
  });

  it('keeps to the side that was asked for', () => {
    expect(chosen(5, { side: 'stable' })).to.equal('web-old-a');
    expect(() => chosen(2, { side: 'canary' })).to.throw('has no canary pod on a node');
  });

  it("refuses a pod that is not the Rollout's, or has no node", () => {
    expect(() => chosen(5, { pod: 'db-0' })).to.throw('has no pod "db-0"');
    expect(() => chosen(5, { pod: 'web-new-0' })).to.throw('is not running on a node');
  });
});

describe('convertDeployment', () => {
  const annotations = { team: 'shop', [LAST_APPLIED]: '{}', 'deployment.kubernetes.io/revision': '3' };
  const deployment = (spec: object = {}): Parameters<typeof convertDeployment>[0] => ({
    metadata: { name: 'web', uid: 'x', resourceVersion: '1', annotations },
    spec: { selector: { matchLabels: { app: 'web' } }, template: template('web:1'), ...spec },
  });

  it("keeps what the user wrote, and drops the server's bookkeeping", () => {
    const { rollout } = convertDeployment(deployment({ strategy: { rollingUpdate: { maxSurge: 1 } } }), {
      weights: [20],
    });
    expect(rollout.metadata).to.deep.equal({ name: 'web', annotations: { team: 'shop' } });
    const canary = { maxSurge: 1, steps: [{ setWeight: 20 }, { pause: {} }] };
    expect(rollout.spec).to.deep.equal({ ...deployment().spec, strategy: { canary } });
  });

  it('says what it cannot carry over', () => {
    const { notes } = convertDeployment(deployment({ strategy: { type: 'Recreate' }, podReplacementPolicy: 'x' }));
    expect(notes.join()).to.contain('spec.podReplacementPolicy').and.contain('Recreate');
  });

  it("says that the Deployment's replicas must leave Git, if it stays and has some", () => {
    const notesFor = (spec: object) => convertDeployment(deployment(spec), { workloadRef: true }).notes.join();
    expect(notesFor({ replicas: 6 }))
      .to.contain('spec.replicas out of Git')
      .and.contain('bypass the canary');
    expect([notesFor({}), notesFor({ replicas: 0 })]).to.deep.equal(['', '']);
  });

  it("retargets the Deployment's own autoscalers, and no others", () => {
    const keda = (name: string, scaleTargetRef: object, metadata = {}) => ({
      apiVersion: 'keda.sh/v1alpha1',
      kind: 'ScaledObject',
      metadata: { name, ...metadata },
      spec: { scaleTargetRef, maxReplicaCount: 9 },
    });
    const objects = [
      { ...keda('ours', { name: 'web', envSourceContainerName: 'app' }, { uid: 'y' }), status: {} },
      keda('of-another', { name: 'api' }),
      keda('of-another-kind', { name: 'web', kind: 'StatefulSet' }),
      keda('elsewhere', { name: 'web' }, { namespace: 'test' }),
      keda('generated', { name: 'web' }, { ownerReferences: [{ controller: true }] }),
    ];
    const target = { name: 'web', envSourceContainerName: 'app', apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
    const { autoscalers } = retargetAutoscalers(objects, [{ metadata: { name: 'web', namespace: 'prod' } }]);
    expect(autoscalers).to.deep.equal([keda('ours', target)]);
  });

  it('refuses a Deployment without a template', () => {
    expect(() => convertDeployment(deployment({ template: null }))).to.throw('needs metadata.name and spec.template');
  });
});

describe('eject', () => {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const subsets = { canary: { trafficRouting: { istio: { destinationRule: {} } } } };
  const refusals: [name: string, change: object, want: string][] = [
    ['a Rollout with its own template', { status: { stableRS: 'new' } }, 'no workloadRef'],
    ['an update that is under way', { spec: { workloadRef } }, 'Promote or undo first'],
    [
      'a template that timed out unchecked',
      {
        spec: { workloadRef },
        status: {
          stableRS: 'new',
          conditions: [{ type: 'Progressing', message: 'Rollout "web" has timed out progressing.' }],
        },
      },
      'Promote or undo first',
    ],
    ['Istio subsets', { spec: { workloadRef, strategy: subsets }, status: { stableRS: 'new' } }, 'DestinationRule'],
  ];
  for (const [name, change, want] of refusals) {
    it(`refuses ${name}`, () => {
      expect(() => ejectTarget(pausedCanary(change))).to.throw(want);
    });
  }

  it('waits for every pod of the present template', () => {
    const available = (change: object): boolean => {
      const status = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2, ...change };
      return isFullyAvailable({ metadata: { name: 'web', generation: 2 }, spec: { replicas: 2 }, status }, 2);
    };
    const changes = [{}, { observedGeneration: 1 }, { availableReplicas: 1 }, { replicas: 3 }];
    expect(changes.map(available)).to.deep.equal([true, false, false, false]);
  });
});
