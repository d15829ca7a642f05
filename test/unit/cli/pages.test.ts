import { expect } from 'chai';
import fc from 'fast-check';
import { describeAnalysisRun, describeRollout } from '../../../cli/terminal/describe.ts';
import { experimentRow, rolloutRow } from '../../../cli/terminal/lists.ts';
import { printableLines } from '../../../cli/terminal/printable.ts';
import { analysisRunView } from '../../../cli/view/analysis-run-view.ts';
import { experimentSummary } from '../../../cli/view/experiment-view.ts';
import { NOTHING_RELATED } from '../../../cli/view/related.ts';
import { podView, replicaSetView } from '../../../cli/view/replica-set-view.ts';
import { rolloutSummary } from '../../../cli/view/rollout-summary.ts';
import { rolloutView, tagsOf } from '../../../cli/view/rollout-view.ts';
import { RUN_UID_LABEL } from '../../../controller/api/keys.ts';
import { ago, FLAPPING, metadata, NOW, pausedCanary, pod, replicaSet } from './objects.ts';

const web = pausedCanary();
const [stable, canary] = [replicaSet('old', 1), replicaSet('new', 2)];
const run = {
  metadata: metadata('web-new-2', web, 2),
  spec: {
    args: [
      { name: 'least', value: '0.95' },
      { name: 'key', value: 'unused', valueFrom: { secretKeyRef: {} } },
    ],
    metrics: [
      {
        name: 'rate',
        provider: { web: {} },
        successCondition: 'result >= {{ args.least }}',
        failureCondition: 'result == {{args.key}}',
      },
      { name: 'later', provider: { job: {} } },
    ],
  },
  status: {
    phase: 'Running',
    metricResults: [
      {
        name: 'rate',
        phase: 'Running',
        successful: 3,
        error: 1,
        measurements: [
          { phase: 'Successful', value: '0.97', startedAt: ago(20) },
          { phase: 'Error', message: 'no answer', startedAt: ago(10) },
        ],
      },
    ],
  },
};
const job = {
  metadata: { ...metadata('smoke'), labels: { [RUN_UID_LABEL]: run.metadata.uid } },
  status: {
    conditions: [
      { type: 'Failed', status: 'False' },
      { type: 'Complete', status: 'True' },
    ],
  },
};

describe('the page of a Rollout', () => {
  it('shows what the Rollout owns, newest revision first', () => {
    const experiment = { metadata: metadata('trial', web, 2), spec: {}, status: { phase: 'Running' } };
    const baseline = replicaSet(
      'base',
      1,
      { metadata: { annotations: { 'experiment.argoproj.io/template-name': 'base' } } },
      experiment,
    );
    const foreign = replicaSet('other', 3, {}, { metadata: metadata('api') });
    const related = {
      replicaSets: [stable, foreign, baseline, canary],
      pods: [pod(stable, 'a'), pod(canary, 'b', { ready: false, restartCount: 1 }), pod(foreign, 'c')],
      experiments: [experiment],
      analysisRuns: [run],
      jobs: [job],
    };
    expect(describeRollout(rolloutView(web, related, NOW), NOW, false).join('\n')).to.equal(`\
Name:            web
Namespace:       shop
Status:          ॥ Paused
Message:         CanaryPauseStep
Strategy:        Canary
  Step:          1/4
  SetWeight:     50
  ActualWeight:  50
Images:          web:1 (stable, Σ:base)
                 web:2 (canary)
Replicas:
  Desired:       2
  Current:       2
  Updated:       1
  Ready:         2
  Available:     2

NAME                  KIND         STATUS        AGE  INFO
⟳ web                 Rollout      ॥ Paused      40s
├──# revision:2
│  ├──⧉ web-new       ReplicaSet   ✔ Healthy     40s  canary
│  │  └──□ web-new-b  Pod          ◌ Running     40s  ready:1/2,restarts:1  sidecar "proxy" is not ready
│  ├──Σ trial         Experiment   ◌ Running     40s
│  │  └──⧉ web-base   ReplicaSet   ✔ Healthy     40s
│  └──α web-new-2     AnalysisRun  ◌ Running     40s  ✔ 3,⚠ 1
│     └──⊞ smoke      Job          ✔ Successful  40s
└──# revision:1                                       proven
   └──⧉ web-old       ReplicaSet   ✔ Healthy     40s  stable
      └──□ web-old-a  Pod          ✔ Running     40s  ready:2/2`);
  });

  it('marks a pod that is Ready between crashes', () => {
    const want = { ready: '2/2', restarts: 3, health: 'failing', problem: 'sidecar "proxy" is crash-looping' };
    expect(podView(pod(canary, 'a', FLAPPING), NOW)).to.include(want);
  });

  it('counts a scale-down delay down', () => {
    const lastLine = (deadline: string): string | undefined => {
      const waiting = replicaSet('gone', 1, { metadata: { annotations: { 'scale-down-deadline': deadline } } });
      return describeRollout(rolloutView(web, { ...NOTHING_RELATED, replicaSets: [waiting] }, NOW), NOW, false).at(-1);
    };
    expect(lastLine(ago(-25))).to.match(/delay:25s$/);
    expect(lastLine(ago(1))).to.match(/delay:passed$/);
  });

  it('colours without moving a column', () => {
    const view = rolloutView(web, { ...NOTHING_RELATED, replicaSets: [stable, canary] }, NOW);
    const coloured = describeRollout(view, NOW, true).join('\n');
    expect(coloured).to.contain('\x1b[32mstable\x1b[0m');
    expect(coloured.replaceAll('\x1b', '').replace(/\[\d+m/g, '')).to.equal(
      describeRollout(view, NOW, false).join('\n'),
    );
  });

  const replicaSetStates: [change: object, want: string][] = [
    [{ status: { availableReplicas: 0 } }, 'Progressing'],
    [{ metadata: { generation: 2 }, status: { observedGeneration: 1 } }, 'Progressing'],
    [{ spec: { replicas: 0 } }, 'ScaledDown'],
    [{ status: { conditions: [{ type: 'ReplicaFailure', status: 'True' }] } }, 'ReplicaFailure'],
  ];
  for (const [change, want] of replicaSetStates) {
    it(`calls a ReplicaSet with ${JSON.stringify(change)} ${want}`, () => {
      expect(replicaSetView(replicaSet('new', 2, change), [], [], NOW).status).to.equal(want);
    });
  }

  const routed = (trafficRouting: object): object => ({ strategy: { canary: { trafficRouting } } });
  const weights: [name: string, change: object, set: number, actual: number][] = [
    ['rounds the share of pods down', {}, 50, 33],
    ['sets no weight while aborted', { status: { abort: true } }, 0, 33],
    [
      "takes the router's weight",
      { spec: routed({}), status: { canary: { weights: { canary: { weight: 7 } } } } },
      50,
      7,
    ],
    [
      'ends at maxTrafficWeight',
      { spec: routed({ maxTrafficWeight: 1000 }), status: { currentStepIndex: 4, stableRS: 'new' } },
      1000,
      1000,
    ],
  ];
  for (const [name, change, setWeight, actualWeight] of weights) {
    it(name, () => {
      const replicaSets = [replicaSet('old', 1, { status: { availableReplicas: 2 } }), canary];
      expect(rolloutView(pausedCanary(change), { ...NOTHING_RELATED, replicaSets }, NOW)).to.include({
        setWeight,
        actualWeight,
      });
    });
  }

  const blueGreen = (activeSelector: string): object => ({
    spec: { strategy: { canary: null, blueGreen: {} } },
    status: { blueGreen: { activeSelector, previewSelector: 'new' } },
  });
  const pingPong = { spec: { strategy: { canary: { pingPong: {} } } }, status: { canary: { stablePingPong: 'ping' } } };
  const roles: [name: string, change: object, old: string[], current: string[]][] = [
    ['before a cutover', blueGreen('old'), ['stable', 'active'], ['preview']],
    ['after a cutover', blueGreen('new'), ['stable'], ['active']],
    ['with ping-pong', pingPong, ['stable', 'ping'], ['canary', 'pong']],
    ['once promoted', { status: { stableRS: 'new' } }, [], ['stable']],
  ];
  for (const [name, change, old, current] of roles) {
    it(`tags the sides ${name}`, () => {
      expect(['old', 'new'].map((hash) => tagsOf(pausedCanary(change), hash))).to.deep.equal([old, current]);
    });
  }
});

describe('the page of an AnalysisRun', () => {
  it('puts values beside conditions, and fills in no argument that a Secret supplies', () => {
    expect(describeAnalysisRun(analysisRunView(run, []), NOW, false).slice(4, -3).join('\n')).to.equal(`\
Metric:          rate (web)
  Status:        ◌ Running  ✔ 3,⚠ 1
  Succeeds if:   result >= 0.95
  Fails if:      result == {{args.key}}
  MEASUREMENT   AGE  VALUE  MESSAGE
  ✔ Successful  20s  0.97
  ⚠ Error       10s         no answer

Metric:          later (job)
  Status:        ◷ Pending`);
  });
});

describe('the lines of a list', () => {
  it("gives a canary's step and weight, and dashes for blue-green", () => {
    const blueGreen = pausedCanary({ spec: { strategy: { canary: null, blueGreen: {} } } });
    expect(rolloutRow(rolloutSummary(web)).join(' ')).to.equal('web Canary Paused 1/4 50 2/2 2 1 2');
    expect(rolloutRow(rolloutSummary(blueGreen)).join(' ')).to.equal('web BlueGreen Paused - - 2/2 2 1 2');
  });

  it('has a line for a Rollout of any shape', () => {
    const places = [
      (value: unknown) => ({ spec: value }),
      (value: unknown) => ({ status: value }),
      (value: unknown) => ({ status: { pauseConditions: value } }),
      (value: unknown) => ({ spec: { replicas: value, strategy: { canary: { steps: value } } } }),
    ];
    const lists = fc.property(fc.constantFrom(...places), fc.jsonValue(), (place, value) => {
      expect(rolloutRow(rolloutSummary(pausedCanary(place(value))))[0]).to.equal('web');
    });
    fc.assert(lists, { seed: 1, numRuns: 300 });
  });

  it("counts an Experiment's time from when it became available, while it runs", () => {
    const row = (phase: string): string[] =>
      experimentRow(
        experimentSummary({
          metadata: metadata('trial'),
          spec: { duration: '1m' },
          status: { phase, availableAt: ago(15) },
        }),
        NOW,
      );
    expect(row('Running')).to.deep.equal(['trial', 'Running', '60s', '45s', '40s']);
    expect(row('Failed')).to.deep.equal(['trial', 'Failed', '60s', '-', '40s']);
  });
});

describe('text from objects', () => {
  const hostile = 'a\x1b]0;title\x07\x1b[2J\r\x9b1m\u202eb\nName: forged';

  it('reaches the terminal without a control character or a line of its own', () => {
    const failing = replicaSet('new', 2, {
      spec: { template: { spec: { containers: [{ name: 'app', image: hostile }] } } },
      status: { conditions: [{ type: 'ReplicaFailure', status: 'True', message: hostile }] },
    });
    const view = rolloutView(
      pausedCanary({ status: { phase: hostile, message: hostile } }),
      { ...NOTHING_RELATED, replicaSets: [failing] },
      NOW,
    );
    const text = describeRollout(view, NOW, false).join(' ');
    expect(text).not.to.match(/[\p{Cc}\u202e]/u);
    expect(text).to.contain('a\\u001b]0;title\\u0007');
  });

  it('keeps its value in JSON', () => {
    const json = printableLines(JSON.stringify({ hostile }));
    expect(json).to.match(/^[ -~]+$/);
    expect(JSON.parse(json)).to.deep.equal({ hostile });
  });
});
