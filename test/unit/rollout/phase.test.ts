import { expect } from 'chai';
import { phaseOf } from '../../../controller/rollout/status/phase.ts';

const whole = { replicas: 3, updatedReplicas: 3, availableReplicas: 3, currentPodHash: 'b', stableRS: 'b' };
const blueGreen = { strategy: { blueGreen: { activeService: 'web' } } };
const analysed = { strategy: { blueGreen: { activeService: 'web', postPromotionAnalysis: {} } } };
const routed = { strategy: { canary: { trafficRouting: { smi: {} } } } };
const progressing = (reason) => ({ conditions: [{ type: 'Progressing', reason, message: 'why' }] });
const cutOver = { stableRS: 'a', blueGreen: { activeSelector: 'b' } };

describe('phaseOf', () => {
  // prettier-ignore
  const rows = [
    ['an invalid spec', { paused: true }, { conditions: [{ type: 'InvalidSpec', reason: 'InvalidSpec', message: 'why' }] }, 'Degraded', 'InvalidSpec: why'],
    ['an abort', { paused: true }, progressing('RolloutAborted'), 'Degraded', 'RolloutAborted: why'],
    ['a timeout', {}, progressing('ProgressDeadlineExceeded'), 'Degraded', 'ProgressDeadlineExceeded: why'],
    ["a user's pause", { paused: true }, { pauseConditions: [{ reason: 'CanaryPauseStep' }] }, 'Paused', 'manually paused'],
    ['a pause step', {}, { pauseConditions: [{ reason: 'CanaryPauseStep' }] }, 'Paused', 'CanaryPauseStep'],
    ['a restart to come', { restartAt: '2999-01-01T00:00:00Z' }, {}, 'Progressing', 'rollout is restarting'],
    ['a restart that is done', { restartAt: '2026-01-01T01:00:00+01:00' }, { restartedAt: '2026-01-01T00:00:00Z' }, 'Healthy'],
    ['too few new pods', {}, { updatedReplicas: 2 }, 'Progressing', 'more replicas need to be updated'],
    ['new pods that are not available', {}, { availableReplicas: 2 }, 'Progressing', 'updated replicas are still becoming available'],
    ['a pending cutover', blueGreen, { blueGreen: { activeSelector: 'a' } }, 'Progressing', 'active service cutover pending'],
    ['an analysis after the cutover', analysed, cutOver, 'Progressing', 'waiting for analysis to complete'],
    ['a cutover that is not yet promoted', blueGreen, cutOver, 'Progressing', 'waiting for post-promotion verification to complete'],
    ['old pods of a basic canary', {}, { replicas: 4 }, 'Progressing', 'old replicas are pending termination'],
    ['old pods of a routed canary', routed, { replicas: 6 }, 'Healthy'],
    ['steps that are left', {}, { stableRS: 'a' }, 'Progressing', 'waiting for all steps to complete'],
    ['a promoted canary', {}, {}, 'Healthy'],
  ];
  for (const [name, spec, status, phase, message] of rows) {
    it(`is ${phase} for ${name}`, () => {
      const rollout = { metadata: { name: 'web' }, spec: { replicas: 3, strategy: { canary: {} }, ...spec } };
      expect(phaseOf(rollout, { ...whole, ...status })).to.deep.equal(message ? { phase, message } : { phase });
    });
  }
});
