// The objects that a history starts from.
import { ALB_PING_PONG, ROUTER_FIXTURES } from '../../support/router-fixtures.ts';
import { templateOf } from './pods.ts';
import { handingOver } from './workload.ts';

export const ROUTERS = [...ROUTER_FIXTURES, ALB_PING_PONG];
const analysis = { templates: [{ templateName: 'check' }] };

export function serviceOf(name) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  };
}

export function setupOf({ router, canary, blueGreen, ...spec }) {
  const strategy = blueGreen ? { blueGreen } : { canary: { ...router?.canary, ...canary } };
  const names = [blueGreen?.activeService, blueGreen?.previewService, canary?.stableService, canary?.canaryService];
  const services = [...(router?.services ?? []), ...names.filter(Boolean)].map(serviceOf);
  const metrics = [{ name: 'check', provider: { web: { url: 'http://127.0.0.1' } } }];
  const rollout = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    metadata: { name: 'web' },
    spec: { replicas: 4, selector: { matchLabels: { app: 'web' } }, template: templateOf('v1'), strategy, ...spec },
  };
  const template = { kind: 'AnalysisTemplate', metadata: { name: 'check' }, spec: { metrics } };
  return { router, objects: [...services, ...(router?.objects ?? []), template, rollout] };
}

function randomStep({ pick, below }, router) {
  const header = { name: 'beta', match: [{ headerName: 'beta', headerValue: { exact: 'yes' } }] };
  return pick([
    ...[5, 25, 50, 75, 90, 99, 100, 0].slice(below(4)).map((setWeight) => ({ setWeight })),
    { pause: {} },
    { pause: {} },
    { pause: { duration: 20 } },
    { analysis },
    { experiment: { templates: [{ name: 'trial', specRef: 'canary' }], duration: '10s' } },
    ...(router && below(4) === 0
      ? [{ setCanaryScale: pick([{ replicas: 1 }, { weight: 50 }, { matchTrafficWeight: true }]) }]
      : []),
    ...(router?.headerRoutes ? [{ setHeaderRoute: header }] : []),
  ]);
}

export function randomSetup(random) {
  const { pick, below } = random;
  const setup = randomRollout(random);
  if (below(5) > 0) return setup;
  const scaleDown = pick(['progressively', 'progressively', 'onsuccess']);
  return handingOver(setup, { size: pick([1, 2, 4, 6]), scaleDown, sized: below(2) === 0 });
}

function randomRollout(random) {
  const { pick, below } = random;
  const sometimes = (oneIn, value) => (below(oneIn) === 0 ? value : undefined);
  const common = {
    replicas: pick([1, 2, 3, 4, 4, 6]),
    minReadySeconds: sometimes(5, 3),
    revisionHistoryLimit: sometimes(4, below(2)),
    progressDeadlineSeconds: sometimes(3, 40),
    progressDeadlineAbort: sometimes(4, true),
    rollbackWindow: sometimes(5, { revisions: 2 }),
  };
  const shared = {
    antiAffinity: sometimes(8, { requiredDuringSchedulingIgnoredDuringExecution: {} }),
  };
  const kind = pick(['basic', 'routed', 'routed', 'blueGreen']);
  if (kind === 'blueGreen') {
    const blueGreen = {
      ...shared,
      activeService: 'active',
      previewService: sometimes(2, 'preview'),
      previewReplicaCount: sometimes(3, 1),
      autoPromotionEnabled: sometimes(2, false),
      autoPromotionSeconds: sometimes(3, 10),
      scaleDownDelaySeconds: pick([0, 10, undefined]),
      abortScaleDownDelaySeconds: pick([0, 10, undefined]),
      prePromotionAnalysis: sometimes(3, analysis),
      postPromotionAnalysis: sometimes(3, analysis),
    };
    return setupOf({ ...common, blueGreen });
  }

  const router = kind === 'routed' ? pick(ROUTERS) : undefined;
  const canary = {
    ...shared,
    steps: Array.from({ length: below(6) }, () => randomStep(random, router)),
    analysis: sometimes(5, { ...analysis, startingStep: below(2) }),
    replicaProgressThreshold: sometimes(12, { type: 'Percent', value: 50 }),
    ...sometimes(8, { canaryMetadata: { labels: { role: 'canary' } }, stableMetadata: { labels: { role: 'stable' } } }),
  };
  if (router === undefined) {
    const limits = pick([
      {},
      { maxSurge: 0, maxUnavailable: 1 },
      { maxSurge: 1, maxUnavailable: 0 },
      { maxSurge: '100%' },
    ]);
    const services = sometimes(3, { stableService: 'stable', canaryService: 'canary' });
    return setupOf({ ...common, canary: { ...canary, ...limits, ...services } });
  }
  const routed = {
    trafficRouting: {
      ...router.canary.trafficRouting,
      ...(router.headerRoutes && { managedRoutes: [{ name: 'beta' }] }),
    },
    ...pick([{ dynamicStableScale: true }, { scaleDownDelaySeconds: pick([0, 10, undefined]) }]),
    abortScaleDownDelaySeconds: pick([0, 10, undefined, undefined]),
    minPodsPerReplicaSet: sometimes(8, 2),
  };
  return setupOf({ ...common, router, canary: { ...canary, ...routed } });
}
