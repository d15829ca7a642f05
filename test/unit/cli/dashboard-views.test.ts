import { expect } from 'chai';
import { afterUndo, lastGoodRevision } from '../../../cli/view/going-back.ts';
import { NOTHING_RELATED } from '../../../cli/view/related.ts';
import { rolloutDetail } from '../../../cli/view/rollout-detail.ts';
import { rolloutRow } from '../../../cli/view/rollout-row.ts';
import { trafficOf } from '../../../cli/view/traffic.ts';
import { REJECTED, WAS_STABLE } from '../../../controller/api/keys.ts';
import { axisOf } from '../../../dashboard/axis.ts';
import { ago, NOW, pausedCanary, pod, replicaSet } from './objects.ts';

const ready = (hash: string, revision: number, readyReplicas: number) =>
  replicaSet(hash, revision, { status: { readyReplicas } });

describe("the dashboard's words for a Rollout", () => {
  const pauses = (...reasons: string[]) => reasons.map((reason) => ({ reason, startTime: ago(10) }));
  const moving = { phase: 'Progressing', message: 'more replicas need to be updated', pauseConditions: null };
  const rows: [string, object, string, string][] = [
    [
      'gives both reasons for a pause',
      { pauseConditions: pauses('CanaryPauseStep', 'InconclusiveAnalysisRun') },
      'approval',
      'Waiting to be promoted to the next step. An analysis was inconclusive: promote or abort',
    ],
    [
      'does not promise that a timer ends a pause which an analysis shares',
      { currentStepIndex: 3, pauseConditions: pauses('CanaryPauseStep', 'InconclusiveAnalysisRun') },
      'approval',
      'In a timed pause. An analysis was inconclusive: promote or abort',
    ],
    [
      'names the container first',
      { message: 'CanaryPauseStep: sidecar "proxy" is not ready in 1 of 1 pod' },
      'held',
      'Sidecar "proxy" is not ready in 1 of 1 pod. Waiting to be promoted to the next step',
    ],
    [
      'gives the reason for a freeze beside the approval that is also due',
      { message: 'UnderFreeze: sale (freeze shop/x)' },
      'frozen',
      'Frozen: sale (freeze shop/x). Waiting to be promoted to the next step',
    ],
    [
      'names a running analysis',
      { ...moving, canary: { currentStepAnalysisRunStatus: { name: 'run', status: 'Running' } } },
      'progressing',
      'An analysis is running',
    ],
    [
      'keeps a cause',
      { ...moving, message: `${moving.message}: no quota` },
      'progressing',
      'Moving to the new revision: no quota',
    ],
  ];
  for (const [name, status, standing, why] of rows)
    it(name, () => expect(rolloutRow(pausedCanary({ status }))).to.include({ standing, why }));

  it('holds a paused canary as soon as its sidecar is unready, before the status says so', () => {
    const canary = replicaSet('new', 2);
    const related = { ...NOTHING_RELATED, replicaSets: [canary], pods: [pod(canary, 'a', { ready: false })] };
    expect(rolloutDetail(pausedCanary(), related, [], NOW)).to.deep.include({
      standing: 'held',
      holds: ['sidecar "proxy" is not ready in 1 of 1 pod'],
    });
  });
});

describe("a Rollout's traffic", () => {
  const split = (change: object, ...replicaSets) => {
    const { shares, unknown } = trafficOf(pausedCanary(change), replicaSets);
    return unknown ?? shares.map((it) => `${it.percent} ${it.role} ${it.revision}${it.unserved ? '!' : ''}`).join(', ');
  };

  it('counts the pods of a superseded revision', () => {
    expect(split({}, ready('new', 3, 0), ready('between', 2, 1), ready('old', 1, 3))).to.equal(
      '75 stable 1, 25 superseded 2',
    );
  });

  it('is unknown without a ready pod, and without the right to read ReplicaSets', () => {
    expect(split({}, ready('old', 1, 0), ready('new', 2, 0))).to.equal('No pod is available.');
    expect(split({})).to.contain('cannot be read');
  });

  it("follows a router's weights to the revisions behind them, and marks one without pods", () => {
    const weights = {
      stable: { weight: 700, podTemplateHash: 'old' },
      canary: { weight: 200, podTemplateHash: 'between' },
      additional: [{ weight: 100 }],
    };
    const routed = { spec: { strategy: { canary: { trafficRouting: {} } } }, status: { canary: { weights } } };
    expect(split(routed, ready('old', 1, 1), ready('between', 2, 0))).to.equal(
      '70 stable 1, 10 experiment undefined, 20 superseded 2!',
    );
  });

  it("names blue-green's Services, and what each selects", () => {
    const blueGreen = pausedCanary({
      spec: { strategy: { canary: null, blueGreen: { activeService: 'live', previewService: 'next' } } },
      status: { blueGreen: { activeSelector: 'old', previewSelector: 'new' } },
    });
    expect(trafficOf(blueGreen, [ready('old', 1, 2), ready('new', 2, 2)])).to.deep.equal({
      by: 'service',
      shares: [{ role: 'stable', percent: 100, revision: 1, unserved: false }],
      services: [
        { role: 'Active', name: 'live', revision: 1 },
        { role: 'Preview', name: 'next', revision: 2 },
      ],
    });
  });
});

describe('what the dashboard says of going back', () => {
  const recorded = (hash: string, revision: number, annotations: object) =>
    replicaSet(hash, revision, { metadata: { annotations } });
  const all = [
    recorded('first', 1, { [WAS_STABLE]: '1' }),
    recorded('second', 2, { [WAS_STABLE]: '2' }),
    recorded('bad', 3, { [REJECTED]: '{}' }),
    recorded('old', 4, { [WAS_STABLE]: '3' }),
  ];

  it('says for each revision whether steps will run', () => {
    const web = pausedCanary({ spec: { rollbackWindow: { revisions: 1 } } });
    const outcomes = all.map((target) => afterUndo(web, all, target, NOW));
    expect(outcomes).to.deep.equal(['gates', 'inRollbackWindow', 'staysAborted', 'isStable']);
  });

  it('offers stable during a release, and afterwards the one that was stable before', () => {
    expect(lastGoodRevision(pausedCanary(), all)).to.equal(4);
    expect(lastGoodRevision(pausedCanary({ status: { currentPodHash: 'old' } }), all)).to.equal(2);
  });

  it('offers none during a return to a proven revision', () => {
    expect(lastGoodRevision(pausedCanary({ status: { currentPodHash: 'second' } }), all)).to.equal(undefined);
  });
});

describe("a chart's axis", () => {
  const marks = (values: number[], limits: number[]) => {
    const { low, high, label } = axisOf(values, limits);
    return [low, ...limits, high].map(label).join(' ');
  };

  it('tells a pass from a failure in the fifth digit', () => {
    expect(marks([0.99991, 0.99999], [0.99995])).to.equal('0.99991 0.99995 0.99999');
    expect(marks([0.999949, 0.9999512345], [0.99995])).to.equal('0.999949 0.99995 0.999951');
  });

  it('uses no more digits than it needs', () => expect(marks([1 / 3], [0.5])).to.equal('0.3333 0.5 0.5'));
});
