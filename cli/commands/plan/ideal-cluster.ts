// A Rollout alone in a model cluster where all goes well: pods take no time to start, an analysis passes as soon as it
// can, and a pause that waits for a user is approved as soon as it is raised.
import { isFinal } from '../../../controller/analysis/phase.ts';
import { CONFIG } from '../../../controller/api/keys.ts';
import type { KubeObject } from '../../../controller/api/objects.ts';
import { type Answer, earliest, type Plan } from '../../../controller/api/plan.ts';
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  EXPERIMENTS,
  PODS,
  ROLLOUTS,
  SERVICES,
} from '../../../controller/api/resources.ts';
import { parseDuration, parseTime } from '../../../controller/api/time.ts';
import type { AnalysisRun, AnalysisTemplate, Experiment, Rollout } from '../../../controller/api/types.ts';
import { applyWrites } from '../../../controller/engine/apply.ts';
import { ModelApi } from '../../../controller/model/model-api.ts';
import { setReady, syncReplicaSets } from '../../../controller/model/model-pods.ts';
import { answerInModel, modelView } from '../../../controller/model/model-view.ts';
import type { PodSummary } from '../../../controller/pods/pod-summary.ts';
import { buildSnapshot } from '../../../controller/rollout/build-snapshot.ts';
import { plan } from '../../../controller/rollout/plan.ts';
import { serviceNamesOf } from '../../../controller/rollout/revisions/services.ts';
import { leastRunMs } from './least-duration.ts';

/**
 * All routers get the same weights in the same order, so SMI, which needs no user objects, stands in for any of them.
 */
function withModelRouter(rollout: Rollout): Rollout {
  const canary = rollout.spec.strategy?.canary;
  if (canary?.trafficRouting === undefined) return rollout;
  const { managedRoutes, maxTrafficWeight } = canary.trafficRouting;
  const trafficRouting = { managedRoutes, maxTrafficWeight, smi: {} };
  const routed = { ...canary, trafficRouting, pingPong: undefined, stableService: 'stable', canaryService: 'canary' };
  return { ...rollout, spec: { ...rollout.spec, strategy: { canary: routed } } };
}

export class IdealCluster {
  readonly api = new ModelApi();
  /** Names of analysis templates that were not given, and so take no time. */
  readonly missingTemplates = new Set<string>();
  private answers = new Map<string, Answer>();
  private readonly name: string;

  constructor(
    written: Rollout,
    private readonly templates: readonly AnalysisTemplate[],
  ) {
    const rollout = withModelRouter(written);
    const labels = { app: 'model' };
    const spec = {
      ...rollout.spec,
      workloadRef: undefined,
      paused: undefined,
      restartAt: undefined,
      selector: { matchLabels: labels },
    };
    const template = rollout.spec.template ?? { spec: { containers: [] } };
    const metadata = { ...template.metadata, labels: { ...template.metadata?.labels, ...labels } };
    this.name = rollout.metadata.name || 'rollout';
    // The steps are the same with copies as without, and the sources may not be among the files.
    const annotations = { ...rollout.metadata.annotations, [CONFIG]: 'off' };
    const named = {
      ...rollout,
      metadata: { ...rollout.metadata, name: this.name, namespace: undefined, annotations },
      status: undefined,
    };
    this.api.put({ ...named, spec: { ...spec, template: { ...template, metadata } } });
    for (const name of serviceNamesOf(rollout))
      this.api.put({ kind: SERVICES.kind, metadata: { name }, spec: { selector: labels } });
  }

  get rollout(): Rollout {
    return this.api.one<Rollout>(ROLLOUTS.kind, this.name) as Rollout;
  }

  edit(patch: object): void {
    this.api.merge(ROLLOUTS.kind, this.name, patch);
  }

  /** What the controller would do now. */
  plan(): Plan {
    const snapshot = buildSnapshot(this.rollout, modelView(this.api, this.rollout), {
      answers: this.answers,
      failures: [],
    });
    // The command has validated the Rollout as written. This copy is altered, and may lack what it refers to.
    return plan(
      {
        ...snapshot,
        problems: [],
        group: undefined,
        findTemplate: (name, clusterScope) => this.findTemplate(name, clusterScope),
      },
      this.api.now,
    );
  }

  /**
   * Applies a plan and lets the cluster react. The clock advances only when nothing else can. False when all is done.
   */
  async play({ writes, questions, wakeAt }: Plan): Promise<boolean> {
    const { api } = this;
    const before = api.version;
    const asked = questions.some(({ key }) => !this.answers.has(key));
    this.answers = new Map(questions.map((it) => [it.key, { ok: true, at: api.now, value: answerInModel(api, it) }]));
    await applyWrites(writes, { client: api, clock: api.clock });
    syncReplicaSets(api);
    // Pods become ready only once the controller is idle, so that the peak number of pods can be seen.
    if (api.version === before) for (const pod of api.all<PodSummary>(PODS.kind)) setReady(api, pod, true);
    const next = earliest(syncReplicaSets(api), ...this.finishChildren(), wakeAt);
    if (asked || api.version !== before) return true;
    if (next !== undefined) api.now = Math.max(next, api.now + 1);
    return next !== undefined;
  }

  private findTemplate(name: string, clusterScope: boolean): AnalysisTemplate {
    const kind = clusterScope ? 'ClusterAnalysisTemplate' : ANALYSIS_TEMPLATES.kind;
    const given = this.templates.find((template) => template.kind === kind && template.metadata.name === name);
    if (given === undefined) this.missingTemplates.add(name);
    return given ?? { metadata: { name }, spec: { metrics: [{ name, provider: {} }] } };
  }

  /** Marks AnalysisRuns and Experiments Successful when their time is up. Returns when the others will end. */
  private finishChildren(): number[] {
    const finish = (child: AnalysisRun | Experiment, takesMs: number): number[] => {
      if (isFinal(child.status?.phase)) return [];
      const endsAt = child.spec.terminate === true ? 0 : (parseTime(child.metadata.creationTimestamp) ?? 0) + takesMs;
      const metrics = 'metrics' in child.spec ? child.spec.metrics : undefined;
      const metricResults = metrics?.map(({ name }) => ({ name, phase: 'Successful', successful: 1 }));
      this.api.put<KubeObject & { status: object }>({
        ...child,
        status: { phase: endsAt <= this.api.now ? 'Successful' : 'Running', ...(metricResults && { metricResults }) },
      });
      return endsAt > this.api.now && endsAt < Infinity ? [endsAt] : [];
    };
    const runs = this.api.all<AnalysisRun>(ANALYSIS_RUNS.kind).flatMap((run) => finish(run, leastRunMs(run.spec)));
    const experiments = this.api.all<Experiment>(EXPERIMENTS.kind);
    return [...runs, ...experiments.flatMap((it) => finish(it, parseDuration(it.spec.duration ?? '0') ?? 0))];
  }
}
