// The states in which an upgrade can find a Rollout: how to get each there, and how its release then goes on to its end.
import { HASH_LABEL, SCALE_DOWN_DEADLINE } from '../../controller/api/keys.ts';
import {
  ANALYSIS_RUNS,
  appImage,
  deployment,
  DEPLOYMENTS,
  EXPERIMENTS,
  REPLICA_SETS,
  rollout,
  type RolloutOptions,
  ROLLOUTS,
  service,
  SERVICES,
  type TestNamespace,
} from './index.ts';
import { analysisTemplate, type MetricService } from './metric-service.ts';
import { BETA_ROUTE } from './routed-rollout.ts';
import { ISTIO_SUBSETS, type Json, TRAFFIC_SPLITS, VIRTUAL_SERVICES } from './router-fixtures.ts';

/** Pods with this tag stay unready until the test says otherwise. */
export const UNREADY = 'v2-unready';

const HOUR_S = 3600;
const LONG_AGO = '2020-01-01T00:00:00Z';
const HALF = { setWeight: 50 };
const PAUSE = { pause: {} };
const INVALID = { minReadySeconds: HOUR_S };
/** Two of each revision, the canary pod that the abort removed, and the stable pod that it brought back. */
const AFTER_ABORT = { pods: 6 };
const drain = (seconds: number) => ({ 'outrider/drain-seconds': String(seconds) });

/** One Rollout, and what its user does to it. Each has two Services and an analysis template, named after it. */
export class Driver {
  constructor(
    readonly ns: TestNamespace,
    readonly metrics: MetricService,
    readonly name: string,
    readonly state: State,
  ) {}

  async deploy() {
    const { ns, metrics, name, state } = this;
    // The first measurement is answered at once. The second waits for the test, so the run spans the upgrade.
    metrics.answer(name, (response) => {
      metrics.hold(name);
      response.end(String(state.measures ?? 0));
    });
    const metric = metrics.metric(name, { count: 2, interval: '1s' }, { timeoutSeconds: 900 });
    await ns.apply(
      analysisTemplate(name, { metrics: [metric] }),
      service(`${name}-stable`, name),
      service(`${name}-canary`, name),
      ...(state.objects?.(name) ?? []),
      rollout({ name, annotations: drain(0), ...state.rollout(name) }),
    );
    if (state.rollout(name).app !== UNREADY) await this.waitFor({ phase: 'Healthy' });
  }

  waitFor(status: Json) {
    return this.ns.waitForStatus(this.name, status);
  }

  pausedAt(currentStepIndex: number) {
    return this.waitFor({ currentStepIndex, pauseConditions: [{ reason: 'CanaryPauseStep' }] });
  }

  edit(patch: object) {
    return this.ns.patch(ROLLOUTS, this.name, patch);
  }

  /** The CLI's verbs are such patches. */
  command(status: object) {
    return this.ns.patch(ROLLOUTS, this.name, { status }, { subresource: 'status' });
  }

  promote() {
    return this.command({ pauseConditions: null });
  }

  async promoteAt(...indexes: number[]) {
    for (const index of indexes) {
      await this.pausedAt(index);
      await this.promote();
    }
  }

  setImage(tag = 'v2', resource = ROLLOUTS) {
    const change = { op: 'replace', path: '/spec/template/spec/containers/0/image', value: appImage(tag) };
    return this.ns.patch(resource, this.name, [change], { type: 'json' });
  }

  async releaseToPause(index = 1) {
    await this.setImage();
    await this.pausedAt(index);
  }

  async abort() {
    await this.command({ abort: true });
    await this.waitFor((it) => it.abortedAt !== undefined && it.readyReplicas === 2 && !it.updatedReplicas);
  }

  async invalidate() {
    await this.edit({ spec: INVALID });
    await this.waitFor({ message: /InvalidSpec/ });
  }

  /** Until its analysis has stored one measurement, and asked for the next. */
  async releaseToAnalysis() {
    await this.setImage();
    await this.metrics.waitForRequests(this.name, 2);
    await this.ns.waitForAny(ANALYSIS_RUNS, { status: { metricResults: [{ name: this.name, successful: 1 }] } });
  }

  waitForCanaryWeight(weight: number) {
    const isRouted = ({ spec }: Json) =>
      spec.backends.some((it) => it.service.endsWith('-canary') && Number(it.weight ?? 0) === weight);
    return this.ns.waitFor(TRAFFIC_SPLITS, this.name, isRouted);
  }

  async waitForCutover() {
    const { status } = await this.waitFor((it) => it.currentPodHash === it.blueGreen?.activeSelector);
    await this.ns.waitFor(SERVICES, `${this.name}-stable`, {
      spec: { selector: { [HASH_LABEL]: status.currentPodHash } },
    });
  }
}

export interface State {
  rollout(name: string): RolloutOptions;
  objects?(name: string): Json[];
  /** What the first measurement reads. By default it passes. */
  readonly measures?: number;
  /** Under the released controller, from a Healthy first revision. It must end in a state that lasts. */
  reach(it: Driver): Promise<unknown>;
  /** A command given while no controller runs. */
  meanwhile?(it: Driver): Promise<unknown>;
  /** Under this build. The Rollout must then become Healthy by itself. */
  finish?(it: Driver): Promise<unknown>;
  /** Each value of `currentStepIndex` after the first revision's. By default, every step once. */
  readonly indexes?: readonly number[];
  /** How many of each are ever created. By default two revisions of two pods, and no run or Experiment. */
  readonly creates?: { pods?: number; replicasets?: number; analysisruns?: number; experiments?: number };
}

const steps =
  (...list: object[]) =>
  () => ({ steps: list });
const analysisOf = (name: string) => ({ templates: [{ templateName: name }] });
const analysisStep = (name: string) => ({ steps: [HALF, { analysis: analysisOf(name) }, PAUSE] });

const routed =
  (...list: object[]) =>
  (name: string) => ({
    steps: list,
    canary: {
      stableService: `${name}-stable`,
      canaryService: `${name}-canary`,
      trafficRouting: { smi: {} },
      scaleDownDelaySeconds: 0,
      abortScaleDownDelaySeconds: 1,
    },
  });

const blueGreen = (name: string, more: object) => ({
  blueGreen: { activeService: `${name}-stable`, previewService: `${name}-canary`, scaleDownDelaySeconds: 0, ...more },
});

const twoPauses = { rollout: steps(HALF, PAUSE, PAUSE), reach: (it: Driver) => it.releaseToPause() };

async function releaseAndAbort(it: Driver) {
  await it.releaseToPause();
  await it.abort();
}

async function retry(it: Driver) {
  await it.command({ abort: false });
  await it.promoteAt(1);
}

/** Moves the start of a timer back, in place of waiting for an hour. */
const expirePause = (reason: string) => (it: Driver) =>
  it.command({ pauseConditions: [{ reason, startTime: LONG_AGO }] });

/** By the name of the Rollout. */
export const STATES: Record<string, State> = {
  settled: {
    rollout: steps(HALF, PAUSE),
    reach: async () => undefined,
    async finish(it) {
      await it.setImage();
      await it.promoteAt(1);
    },
  },
  'first-deploy': {
    rollout: () => ({ app: UNREADY, steps: [HALF, PAUSE] }),
    reach: (it) => it.waitFor({ phase: 'Progressing', updatedReplicas: 2 }),
    indexes: [],
    creates: { pods: 2, replicasets: 1 },
  },
  'set-weight': {
    rollout: steps(HALF, PAUSE),
    async reach(it) {
      await it.setImage(UNREADY);
      await it.waitFor({ currentStepIndex: 0, updatedReplicas: 1 });
    },
    finish: (it) => it.promoteAt(1),
  },
  'set-canary-scale': {
    rollout: routed({ setCanaryScale: { replicas: 1 } }, PAUSE),
    async reach(it) {
      await it.setImage(UNREADY);
      await it.waitFor({ currentStepIndex: 0, updatedReplicas: 1 });
    },
    finish: (it) => it.promoteAt(1),
  },
  // The router's fixture fixes this name.
  web: {
    objects: () => [...ISTIO_SUBSETS.services.map((name) => service(name)), ...ISTIO_SUBSETS.objects],
    rollout: () => ({
      steps: [HALF, BETA_ROUTE, { setMirrorRoute: { name: 'mirror', match: [{ method: { exact: 'GET' } }] } }, PAUSE],
      canary: {
        ...ISTIO_SUBSETS.canary,
        trafficRouting: {
          ...ISTIO_SUBSETS.canary.trafficRouting,
          managedRoutes: [{ name: 'beta' }, { name: 'mirror' }],
        },
        scaleDownDelaySeconds: 0,
      },
    }),
    async reach(it) {
      await it.releaseToPause(3);
      await it.ns.waitForAny(VIRTUAL_SERVICES, ({ spec }: Json) => spec.http[1].name === 'mirror');
    },
    finish: (it) => it.promoteAt(3),
  },
  'open-pause': { ...twoPauses, finish: (it) => it.promoteAt(1, 2) },
  'promoted-meanwhile': { ...twoPauses, meanwhile: (it) => it.promote(), finish: (it) => it.promoteAt(2) },
  'timed-pause': {
    rollout: steps(HALF, { pause: { duration: HOUR_S } }, PAUSE),
    reach: (it) => it.releaseToPause(),
    async finish(it) {
      await expirePause('CanaryPauseStep')(it);
      await it.promoteAt(2);
    },
  },
  'spec-paused': {
    ...twoPauses,
    async reach(it) {
      await it.releaseToPause();
      await it.edit({ spec: { paused: true } });
      await it.waitFor({ phase: 'Paused' });
    },
    async finish(it) {
      await it.edit({ spec: { paused: false } });
      await it.promoteAt(1, 2);
    },
  },
  'step-analysis': {
    rollout: analysisStep,
    reach: (it) => it.releaseToAnalysis(),
    finish: (it) => it.promoteAt(2),
    creates: { analysisruns: 1 },
  },
  'background-analysis': {
    rollout: (name) => ({ steps: [HALF, PAUSE], canary: { analysis: analysisOf(name) } }),
    async reach(it) {
      await it.releaseToAnalysis();
      await it.pausedAt(1);
    },
    finish: (it) => it.promoteAt(1),
    creates: { analysisruns: 1 },
  },
  inconclusive: {
    rollout: analysisStep,
    measures: 0.3,
    async reach(it) {
      await it.setImage();
      await it.waitFor({ pauseConditions: [{ reason: 'InconclusiveAnalysisRun' }] });
    },
    async finish(it) {
      await it.ns.outrider('promote', it.name);
      await it.promoteAt(2);
    },
    creates: { analysisruns: 1 },
  },
  experiment: {
    rollout(name) {
      const analyses = [{ name, templateName: name, requiredForCompletion: true }];
      const templates = [{ name: 'trial', specRef: 'canary' }];
      return { steps: [{ experiment: { templates, analyses, scaleDownDelaySeconds: 0 } }, PAUSE] };
    },
    async reach(it) {
      await it.releaseToAnalysis();
      await it.ns.waitForAny(EXPERIMENTS, { status: { phase: 'Running', analysisRuns: [{ phase: 'Running' }] } });
    },
    finish: (it) => it.promoteAt(1),
    creates: { pods: 5, replicasets: 3, analysisruns: 1, experiments: 1 },
  },
  aborted: {
    rollout: steps(HALF, PAUSE),
    reach: releaseAndAbort,
    finish: retry,
    indexes: [0, 1, 0, 1, 2],
    creates: AFTER_ABORT,
  },
  'aborted-then-full-meanwhile': {
    rollout: steps(HALF, PAUSE),
    reach: releaseAndAbort,
    meanwhile: (it) => it.command({ abort: false, promoteFull: true }),
    indexes: [0, 1, 0, 2],
    creates: AFTER_ABORT,
  },
  // While the spec is invalid, the released controller keeps both flags in status. This one discards the promotion.
  'aborted-with-stored-full': {
    rollout: steps(HALF, PAUSE),
    async reach(it) {
      await releaseAndAbort(it);
      await it.invalidate();
      await it.command({ promoteFull: true });
    },
    async finish(it) {
      await it.edit({ spec: { minReadySeconds: null } });
      await it.waitFor((status) => status.message?.startsWith('RolloutAborted') && !status.promoteFull);
      await retry(it);
    },
    indexes: [0, 1, 0, 1, 2],
    creates: AFTER_ABORT,
  },
  invalid: {
    ...twoPauses,
    async reach(it) {
      await it.releaseToPause();
      await it.invalidate();
    },
    async finish(it) {
      await it.edit({ spec: { minReadySeconds: null } });
      await it.promoteAt(1, 2);
    },
  },
  'workload-ref': {
    objects: (name) => [deployment({ name, replicas: 0 })],
    rollout: (name) => ({
      steps: [HALF, PAUSE],
      spec: { template: null, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name } },
    }),
    async reach(it) {
      await it.setImage('v2', DEPLOYMENTS);
      await it.pausedAt(1);
    },
    finish: (it) => it.promoteAt(1),
    // The Deployment has an empty one for each revision too.
    creates: { replicasets: 4 },
  },
  'draining-stable': {
    rollout: routed(HALF, PAUSE),
    async reach(it) {
      await it.releaseToPause();
      await it.edit({ metadata: { annotations: drain(HOUR_S) } });
      await it.promote();
      await it.waitForCanaryWeight(100);
    },
    finish: (it) => it.edit({ metadata: { annotations: drain(0) } }),
  },
  'blue-green-preview': {
    rollout: (name) => blueGreen(name, { autoPromotionEnabled: false }),
    async reach(it) {
      await it.setImage();
      await it.waitFor({ pauseConditions: [{ reason: 'BlueGreenPause' }] });
    },
    finish: (it) => it.promote(),
  },
  'blue-green-timed': {
    rollout: (name) => blueGreen(name, { autoPromotionSeconds: HOUR_S }),
    async reach(it) {
      await it.setImage();
      await it.waitFor({ pauseConditions: [{ reason: 'BlueGreenPause' }] });
    },
    finish: expirePause('BlueGreenPause'),
  },
  'blue-green-pre-analysis': {
    rollout: (name) => blueGreen(name, { prePromotionAnalysis: analysisOf(name) }),
    reach: (it) => it.releaseToAnalysis(),
    creates: { analysisruns: 1 },
  },
  'blue-green-cutover': {
    rollout: (name) => blueGreen(name, { postPromotionAnalysis: analysisOf(name) }),
    async reach(it) {
      await it.releaseToAnalysis();
      await it.waitForCutover();
    },
    creates: { analysisruns: 1 },
  },
  'blue-green-scale-down': {
    rollout: (name) => blueGreen(name, { scaleDownDelaySeconds: HOUR_S }),
    async reach(it) {
      await it.setImage();
      await it.ns.waitForAny(REPLICA_SETS, {
        metadata: { labels: { app: it.name }, annotations: { [SCALE_DOWN_DEADLINE]: /./ } },
      });
      await it.waitFor({ phase: 'Healthy' });
    },
    async finish({ ns, name }) {
      const old = (await ns.replicaSets(`app=${name}`)).find((it) => it.metadata.annotations[SCALE_DOWN_DEADLINE]);
      await ns.patch(REPLICA_SETS, old.metadata.name, {
        metadata: { annotations: { [SCALE_DOWN_DEADLINE]: LONG_AGO } },
      });
    },
  },
};
