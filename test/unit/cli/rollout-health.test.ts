import { expect } from 'chai';
import { healthOf } from '../../../cli/view/rollout-health.ts';
import { WORKLOAD_GENERATION } from '../../../controller/api/keys.ts';
import { pausedCanary } from './objects.ts';

describe('healthOf', () => {
  const unpaused = { pauseConditions: null, controllerPause: null };
  const healthy = { ...unpaused, phase: 'Healthy', message: null };
  const aborted = {
    ...unpaused,
    phase: 'Degraded',
    message: 'RolloutAborted: no',
    abort: true,
    abortedAt: '2030-01-01T00:00:00Z',
  };
  const invalid = { phase: 'Degraded', message: 'InvalidSpec: no' };
  const unseen = 'Progressing - waiting for rollout spec update to be observed';
  const referring = (noted: string): object => ({
    metadata: { annotations: { [WORKLOAD_GENERATION]: noted } },
    spec: { workloadRef: { kind: 'Deployment' } },
    status: { ...healthy, workloadObservedGeneration: '4' },
  });

  const cases: [name: string, change: object, want: string, workloadGeneration?: number][] = [
    ['takes a current status at its word', { status: healthy }, 'Healthy'],
    ['takes an integer observedGeneration', { status: { ...healthy, observedGeneration: 2 } }, 'Healthy'],
    ["distrusts the old revision's Healthy", { status: { ...healthy, observedGeneration: '1' } }, unseen],
    ['distrusts an old integer too', { status: { ...healthy, observedGeneration: 1 } }, unseen],
    ["distrusts the old revision's Degraded", { status: { ...aborted, observedGeneration: '1' } }, unseen],
    ['waits for the first status', { status: null }, unseen],
    ['sees an edit of the workload before the controller notes it', referring('4'), unseen, 5],
    ['trusts an observed workload', referring('4'), 'Healthy', 4],
    ['falls back to the note of an unreadable workload', referring('5'), unseen],
    [
      'reports a workload that is missing',
      { spec: { workloadRef: {} }, status: invalid },
      'Degraded - InvalidSpec: no',
    ],
    ['reports an abort', { status: aborted }, 'Degraded - RolloutAborted: no'],
    [
      'does not report an abort that was just retried',
      { status: { ...aborted, abort: false } },
      'Progressing - waiting for retry to be observed',
    ],
    [
      'does not report an abort that was just overruled',
      { status: { ...aborted, promoteFull: true } },
      'Progressing - waiting for full promotion to be observed',
    ],
    [
      'does not report a pause that was just promoted',
      { status: { pauseConditions: null } },
      'Progressing - waiting for rollout to unpause',
    ],
    [
      'does not report a pause that was just aborted',
      { status: { abort: true } },
      'Progressing - waiting for abort to be observed',
    ],
    [
      "reports the user's own pause",
      { spec: { paused: true }, status: { ...unpaused, message: 'manually paused' } },
      'Paused - manually paused',
    ],
  ];
  for (const [name, change, want, generation] of cases) {
    it(name, () => {
      const workload = generation === undefined ? undefined : { metadata: { name: 'web', generation } };
      const { status, message } = healthOf(pausedCanary(change), workload);
      expect([status, message].filter(Boolean).join(' - ')).to.equal(want);
    });
  }

  const pausedFor = (reason: string): object => ({ pauseConditions: [{ reason }] });
  const blueGreen = (fields: object): object => ({
    spec: { strategy: { canary: null, blueGreen: fields } },
    status: pausedFor('BlueGreenPause'),
  });
  const approvals: [name: string, change: object, want: boolean][] = [
    ['an open pause', {}, true],
    ['a timed pause', { status: { currentStepIndex: 3 } }, false],
    ['a timed pause that a user paused too', { spec: { paused: true }, status: { currentStepIndex: 3 } }, true],
    ['an inconclusive run', { status: { currentStepIndex: 3, ...pausedFor('InconclusiveAnalysisRun') } }, true],
    ['a manual blue-green', blueGreen({ autoPromotionEnabled: false }), true],
    ['a timed blue-green', blueGreen({ autoPromotionSeconds: 30 }), false],
  ];
  for (const [name, change, want] of approvals) {
    it(`${name} ${want ? 'awaits' : 'needs no'} approval`, () => {
      expect(healthOf(pausedCanary(change)).awaitsApproval).to.equal(want);
    });
  }
});
