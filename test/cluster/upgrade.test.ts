import { expect } from 'chai';
import { SCALE_DOWN_DEADLINE, TRAFFIC_SINCE } from '../../controller/api/keys.ts';
import { ON_LOOPBACK } from '../../hack/cluster/controller-process.ts';
import {
  ANALYSIS_RUNS,
  appImage,
  EXPERIMENTS,
  PODS,
  type Recording,
  REPLICA_SETS,
  ROLLOUTS,
  scenario,
  SERVICES,
  type TestNamespace,
} from '../support/index.ts';
import { MetricService } from '../support/metric-service.ts';
import { comparableSpec } from '../support/proxies.ts';
import { releasedProgram } from '../support/released-build.ts';
import { installRouterCrds } from '../support/router-crds.ts';
import { ISTIO_SUBSETS, type Json, TRAFFIC_SPLITS } from '../support/router-fixtures.ts';
import { Driver, STATES, UNREADY } from '../support/upgrade-states.ts';

const ROUTES = [TRAFFIC_SPLITS, ...ISTIO_SUBSETS.resources];
const CREATED = [PODS, REPLICA_SETS, ANALYSIS_RUNS, EXPERIMENTS];
const PROGRESS = [
  ...['phase', 'currentPodHash', 'stableRS', 'currentStepHash', 'currentStepIndex'],
  ...['pauseConditions', 'abort', 'abortedAt'],
];

/** An object's name begins with that of its Rollout. The longest match tells `aborted` from `aborted-with-…`. */
function rolloutOf({ metadata }: Json): string | undefined {
  const candidates = Object.keys(STATES).filter((name) => `${metadata.name}-`.startsWith(`${name}-`));
  return candidates.sort((a, b) => b.length - a.length)[0];
}

/** What runs, where requests go, how far each release has come, and when its timers began. */
async function currentState(ns: TestNamespace): Promise<Record<string, object>> {
  const found = {};
  for (const resource of [ROLLOUTS, ...CREATED, SERVICES, ...ROUTES]) {
    for (const object of await ns.list<Json>(resource)) {
      const { metadata, status = {} } = object;
      if (STATES[rolloutOf(object)]?.meanwhile || metadata.deletionTimestamp) continue;
      found[`${resource.kind} ${metadata.name}`] = {
        uid: metadata.uid,
        deadline: metadata.annotations?.[SCALE_DOWN_DEADLINE],
        drainingSince: metadata.annotations?.[TRAFFIC_SINCE],
        // A pod's spec and phase change as it is scheduled and starts.
        ...(resource !== PODS && {
          spec: comparableSpec({ ...object, kind: resource.kind }),
          ...Object.fromEntries(PROGRESS.map((key) => [key, status[key]])),
        }),
        // One that was stored beside an abort is discarded.
        promoteFull: status.abort ? undefined : status.promoteFull,
        measured: status.metricResults?.map(({ measurements }) => measurements[0]),
      };
    }
  }
  return found;
}

function historyOf(recording: Recording, name: string): object {
  const changes = (resource) => recording.changesOf<Json>(resource).filter(({ object }) => rolloutOf(object) === name);
  const statuses = changes(ROLLOUTS).flatMap(({ object }) => (object.status?.currentPodHash ? [object.status] : []));
  const indexes = statuses
    .filter(({ currentPodHash }) => currentPodHash !== statuses[0].currentPodHash)
    .flatMap(({ currentStepIndex }) => currentStepIndex ?? [])
    .filter((index, at, all) => index !== all[at - 1]);
  const created = CREATED.map((it) => [it.plural, changes(it).filter(({ type }) => type === 'ADDED').length]);
  return { indexes, ...Object.fromEntries(created) };
}

function expectedHistory({ name, state }: Driver): object {
  const { steps } = state.rollout(name);
  const indexes = state.indexes ?? (steps ? [...steps.keys(), steps.length] : []);
  return { indexes, pods: 4, replicasets: 2, analysisruns: 0, experiments: 0, ...state.creates };
}

describe('an upgrade from the last release', () => {
  let released: string;

  before(async () => {
    released = await releasedProgram();
  });

  scenario('replaces no pod, and loses or repeats no step, in any state', { controller: false }, async (ns) => {
    await installRouterCrds(ns.cluster, ROUTES);
    const metrics = await MetricService.start(ns);
    const recording = await ns.record(ROLLOUTS, ...CREATED);
    const drivers = Object.entries(STATES).map(([name, state]) => new Driver(ns, metrics, name, state));
    const forEach = (act: (it: Driver) => unknown) => Promise.all(drivers.map(act));

    const old = await ns.startController({ command: [process.execPath, released, 'controller', ON_LOOPBACK] });
    await forEach(async (it) => {
      await it.deploy();
      await it.state.reach(it);
    });
    await ns.barrier();
    await old.stop();
    await forEach((it) => it.state.meanwhile?.(it));
    const before = await currentState(ns);

    await ns.startController();
    await ns.barrier();
    expect(await currentState(ns)).to.deep.equal(before);

    await ns.setImageBehaviour(appImage(UNREADY), 'ready');
    await forEach(async (it) => {
      metrics.answer(it.name, 0);
      await it.state.finish?.(it);
      await it.waitFor({ phase: 'Healthy', replicas: 2, updatedReplicas: 2 });
    });
    await ns.barrier();
    await recording.stop();
    const byName = (of: (it: Driver) => object) => Object.fromEntries(drivers.map((it) => [it.name, of(it)]));
    expect(byName(({ name }) => historyOf(recording, name))).to.deep.equal(byName(expectedHistory));
  });
});
