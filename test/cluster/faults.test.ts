import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'chai';
import type { ReplicaSet } from '../../controller/api/objects.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import type { ControllerOptions } from '../../hack/cluster/controller-process.ts';
import { WHOLE_JOB_TIMEOUT_MS } from '../../hack/cluster/eventually.ts';
import { ARGO_ROLLOUTS_RULES, createControllerAccount } from '../../hack/cluster/role.ts';
import { NAMESPACES } from '../../hack/cluster/simulated-node/node.ts';
import { FaultProxy, type Passing } from '../support/fault-proxy.ts';
import { GuardedRelease, isReady } from '../support/guarded-release.ts';
import {
  type ControllerProcess,
  defineResource,
  EVENTS,
  eventually,
  REPLICA_SETS,
  rollout,
  ROLLOUTS,
  scenario,
  type TestNamespace,
} from '../support/index.ts';
import type { KubeEvent } from '../support/namespace-objects.ts';
import { applyRoutes, routedRollout, setImage, waitForPauseAt, waitForWeight } from '../support/routed-rollout.ts';
import { INGRESSES, NGINX } from '../support/router-fixtures.ts';

const QUOTAS = defineResource('v1', 'resourcequotas', 'ResourceQuota');

async function startProxy(ns: TestNamespace): Promise<FaultProxy> {
  const proxy = await FaultProxy.start(ns.cluster.access);
  ns.defer(() => proxy.close());
  return proxy;
}

async function behindProxy(ns: TestNamespace, options: ControllerOptions = {}) {
  const proxy = await startProxy(ns);
  const controller = await ns.startController({
    ...options,
    server: proxy.url,
    args: ['--namespaced', ...(options.args ?? [])],
  });
  const release = await GuardedRelease.deploy(ns);
  return { proxy, controller, release };
}

/** Numbers below 1, the same in every run. */
function seeded(seed: number): () => number {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

const isListOf =
  (plural: string) =>
  ({ verb, resource }: Passing) =>
    verb === 'list' && resource === plural;

/** An event reaches the proxy in its own time, which may be after the controller has found out by a read. */
const swallows = (proxy: FaultProxy, ...plurals: string[]) =>
  eventually(`lost events of ${plurals.join(', ')}`, () => plurals.every((it) => proxy.swallowed.includes(it)));

/** Holds a resync's list back until the event of `change` is lost, or the list might be first and leave none to lose. */
async function loseEventsFrom(proxy: FaultProxy, plural: string, change: () => Promise<unknown>): Promise<void> {
  proxy.fault = (request) => isListOf(plural)(request) && { before: () => swallows(proxy, plural) };
  await eventually('a resync', () => proxy.struck > 0);
  proxy.losesEvent = (resource) => resource === plural;
  await change();
  await swallows(proxy, plural);
}

/** For each error in the log, how many failures in a row it reports. */
const loggedFailures = (controller: ControllerProcess) =>
  (controller.log().match(/level=error.*/g) ?? []).map((line) => Number(/failures=(\d+)/.exec(line)?.[1]));

const everyNth =
  (nth: number, seen = 0) =>
  () =>
    ++seen % nth === 0;

/** Admission learns of a quota, or of a namespace's deletion, a moment after it is stored. */
function refusesReplicaSets(ns: TestNamespace): Promise<unknown> {
  const probe = {
    metadata: { name: 'probe', namespace: ns.name },
    spec: { ...(rollout().spec as object), strategy: undefined },
  };
  return eventually('a ReplicaSet to be refused', () =>
    ns.client.dryRunCreate(REPLICA_SETS, probe).then(
      () => false,
      (error) => hasCode(error, 403),
    ),
  );
}

describe('a release under faults', () => {
  const own = { controller: false };

  scenario('survives kill -9 after every write, and before random ones', own, async (ns) => {
    const { proxy, controller, release } = await behindProxy(ns);
    // Each write costs a start, and several in a row leave the Rollout as it is.
    release.patience = { timeoutMs: WHOLE_JOB_TIMEOUT_MS };
    const random = seeded(7);
    let restarting: Promise<unknown> = Promise.resolve();
    let alive = true;
    const kill = async () => {
      const killed = controller.kill();
      restarting = killed.then(() => ((alive = true), controller.daemon.start()));
      await killed;
    };
    proxy.fault = ({ isWrite }) => {
      if (!isWrite || !alive) return isWrite && { lose: 'request' };
      alive = false;
      return random() < 0.2 ? { before: kill, lose: 'request' } : { after: kill, lose: 'reply' };
    };
    ns.defer(() => ((proxy.fault = () => false), restarting));
    await release.run();
    expect(proxy.struck).to.be.at.least(10);
  });

  scenario('waits out watches that stall without a sign', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    proxy.fault = ({ isWrite, resource }) =>
      isWrite && resource === 'replicasets' && proxy.struck === 0 && { before: () => proxy.stallWatches() };
    await release.run();
    await swallows(proxy, 'rollouts', 'replicasets', 'pods');
  });

  scenario('notices that the events which made a pod ready were lost', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    proxy.losesEvent = (resource, object) => resource === 'pods' && isReady(object);
    await release.update();
    await release.reachGate();
    await swallows(proxy, 'pods');
    proxy.losesEvent = () => false;
    await release.promote();
    await release.finish();
  });

  scenario('finds a promotion whose event was lost at the next resync', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns, { args: ['--rollout-resync=3'] });
    await release.update();
    await release.reachGate();
    await loseEventsFrom(proxy, 'rollouts', () => release.promote());
    await release.finish();
  });

  scenario('finds a promotion whose event was lost at the next watch, without a list', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns, { args: ['--rollout-resync=0'] });
    await release.update();
    await release.reachGate();
    proxy.losesEvent = (resource, { status }: Rollout) =>
      resource === 'rollouts' && !status?.pauseConditions && proxy.swallowed.length === 0;
    const listed = proxy.requests.filter(isListOf('rollouts')).length;
    await release.promote();
    // These events move the watch past the lost one.
    await ns.deploy(rollout({ name: 'other', replicas: 0 }));
    expect(proxy.swallowed).to.deep.equal(['rollouts']);
    proxy.cutWatches();
    await release.finish();
    expect(proxy.requests.filter(isListOf('rollouts'))).to.have.length(listed);
  });

  scenario('finds a deleted route whose event was lost at the next resync', own, async (ns) => {
    const proxy = await startProxy(ns);
    await ns.startController({ server: proxy.url, args: ['--namespaced', '--rollout-resync=3'] });
    await applyRoutes(ns, NGINX);
    await ns.deploy(routedRollout(NGINX, [{ setWeight: 20 }, { pause: {} }]));
    await setImage(ns, 'v2');
    await waitForPauseAt(ns, 20);
    const ours = await ns.waitForAny(INGRESSES, { metadata: { name: /-canary$/ } });
    await loseEventsFrom(proxy, 'ingresses', () => ns.delete(INGRESSES, ours.metadata.name));
    await ns.waitFor(INGRESSES, ours.metadata.name);
    await waitForWeight(ns, NGINX, 20);
  });

  scenario('asks the API server before it declares a timeout', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    // From here on the caches never hear that the canary is ready, and only a fresh read can tell.
    proxy.losesEvent = (resource, object) =>
      resource === 'pods'
        ? isReady(object)
        : resource === 'replicasets' && !!(object as ReplicaSet).status?.readyReplicas;
    const canaryIsReady = () =>
      ns.waitForAny(REPLICA_SETS, { spec: { replicas: 1 }, status: { availableReplicas: 1 } });
    proxy.fault = ({ verb }) => verb === 'list' && { before: canaryIsReady };
    await ns.patch(ROLLOUTS, 'web', { spec: { progressDeadlineSeconds: 2 } });
    await release.update();
    await release.reachGate();
    await swallows(proxy, 'pods', 'replicasets');
    proxy.fault = () => false;
    proxy.losesEvent = () => false;
    await ns.patch(ROLLOUTS, 'web', { spec: { progressDeadlineSeconds: 600 } });
    await release.promote();
    await release.finish();
  });

  scenario('declares no timeout for as long as it cannot ask', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    const recording = await ns.record(ROLLOUTS);
    proxy.fault = (request) => isListOf('pods')(request) && { refuse: 500 };
    await ns.patch(ROLLOUTS, 'web', { spec: { progressDeadlineSeconds: 1 } });
    await release.update('v2-nopull');
    await eventually('three refusals', () => proxy.struck >= 3);
    await recording.always(({ all }) => all<Rollout>(ROLLOUTS)[0]?.status?.phase !== 'Degraded');
    proxy.fault = () => false;
    await ns.waitForStatus('web', { phase: 'Degraded', message: /ProgressDeadlineExceeded/ });
  });

  scenario('goes on through watches that are cut or get 410', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    const listed = proxy.requests.filter(isListOf('rollouts')).length;
    const expires = everyNth(2);
    const strikes = everyNth(2);
    proxy.fault = ({ isWrite }) =>
      isWrite && strikes() && { after: () => (expires() ? proxy.expireWatches() : proxy.cutWatches()) };
    await release.run();
    expect(proxy.requests.filter(isListOf('rollouts')).length).to.be.above(listed);
  });

  scenario('goes on through 429, 500 and slow replies', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    // A request that hangs is given up after the default time. A short one would cut off the others too.
    release.patience = { timeoutMs: WHOLE_JOB_TIMEOUT_MS };
    const hung = () => new Promise(() => undefined);
    const faults = [
      { refuse: 429 },
      { refuse: 500 },
      { after: hung },
      { refuse: 500 },
      { before: hung },
      { refuse: 429 },
    ];
    const strikes = everyNth(2);
    proxy.fault = ({ verb, resource }) => verb !== 'watch' && resource !== 'events' && strikes() && faults.shift();
    await release.run();
    expect(faults).to.be.empty;
  });

  scenario('goes on when every write succeeds and its reply is lost', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    proxy.fault = ({ isWrite }) => isWrite && { lose: 'reply' };
    await release.run();
    expect(proxy.struck).to.be.at.least(8);
  });

  scenario(
    'is not set back by a status write or a creation that it gave up on and that arrives late',
    own,
    async (ns) => {
      const { proxy, release } = await behindProxy(ns);
      const strikes = everyNth(2, 1);
      proxy.fault = ({ isWrite, verb, resource }) =>
        isWrite && (resource.startsWith('rollouts') || verb === 'create') && strikes() && { late: true };
      await release.update();
      await release.reachGate();
      await release.promote();
      await release.reachEnd();
      proxy.fault = () => false;
      await release.standAt({ phase: 'Healthy' });
      expect(new Set(await proxy.deliverLate())).to.deep.equal(new Set([409]));
      await release.finish();
    },
  );

  scenario("is not wedged by a user's edit just before each write", own, async (ns) => {
    const { proxy, controller, release } = await behindProxy(ns);
    const strikes = everyNth(2, 1);
    const edit = () => ns.patch(ROLLOUTS, 'web', { metadata: { annotations: { edit: String(proxy.struck) } } });
    proxy.fault = ({ isWrite, resource }) =>
      isWrite && resource.startsWith('rollouts') && strikes() && { before: edit };
    await release.run();
    expect(controller.requests(ns.name).filter(({ code }) => code === 409)).not.to.be.empty;
    expect(controller.log()).not.to.contain('level=error');
  });

  scenario('never overwrites an abort that lands between its read and its write', own, async (ns) => {
    const { proxy, release } = await behindProxy(ns);
    await release.update();
    await release.reachGate();
    proxy.fault = ({ isWrite }) => isWrite && proxy.struck === 0 && { before: () => release.abort() };
    await release.promote();
    await release.finishAborted();
  });

  scenario('waits for an exhausted quota of ReplicaSets, which it names, and then of pods', own, async (ns) => {
    const { release } = await behindProxy(ns);
    for (const [name, hard] of Object.entries({ pods: { pods: '1' }, sets: { 'count/replicasets.apps': '1' } })) {
      await ns.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name }, spec: { hard } });
      await ns.patch(QUOTAS, name, { status: { hard, used: hard } }, { subresource: 'status' });
    }
    await refusesReplicaSets(ns);
    await release.update();
    await ns.waitFor(ROLLOUTS, 'web', (it: object) => JSON.stringify(it).includes('exceeded quota: sets'));
    await ns.delete(QUOTAS, 'sets');
    await ns.waitForAny(REPLICA_SETS, { status: { conditions: [{ message: /exceeded quota: pods/ }] } });
    await release.standAt({ phase: 'Progressing', currentStepIndex: 0 });
    await ns.delete(QUOTAS, 'pods');
    await release.reachGate();
    await release.promote();
    await release.finish();
  });

  scenario('takes up a token that was rotated on disk', own, async (ns) => {
    const tokenFile = join(ns.folder, 'token');
    const kubeconfig = join(ns.folder, 'rotating');
    const issue = async (name: string) => {
      const token = await createControllerAccount(ns.client, { namespace: ns.name, name });
      writeFileSync(tokenFile, token);
      return token;
    };
    const config = JSON.parse(readFileSync(ns.kubeconfig, 'utf8'));
    writeFileSync(kubeconfig, JSON.stringify({ ...config, users: [{ ...config.users[0], user: { tokenFile } }] }));
    const first = await issue('first');
    const proxy = await startProxy(ns);
    const controller = await ns.startController({ args: [`--kubeconfig=${kubeconfig}`, `--server=${proxy.url}`] });
    const release = await GuardedRelease.deploy(ns);
    await release.update();
    await release.reachGate();

    // The server would honour a revoked token for some seconds more, so the proxy refuses it.
    await issue('second');
    proxy.fault = ({ authorization }) => authorization === `Bearer ${first}` && { refuse: 401 };
    await release.promote();
    await release.finish();
    expect(proxy.struck).to.be.above(0);
    expect(controller.log()).not.to.contain('level=error');
  });

  scenario('lets go of a namespace that is deleted in mid-update', own, async (ns) => {
    const controller = await ns.startController();
    const doomed = await ns.cluster.namespace({ controller: false });
    doomed.instanceId = ns.instanceId;
    const [other, release] = await Promise.all([GuardedRelease.deploy(doomed), GuardedRelease.deploy(ns)]);
    await other.update();
    await other.reachGate();
    await ns.client.delete({ resource: NAMESPACES, name: doomed.name });
    await refusesReplicaSets(doomed);
    // Kubernetes begins to empty the namespace five seconds later.
    await other.promote().catch((error) => expect(error).to.include({ code: 404 }));
    await release.run();
    await doomed.waitForDeletion(ROLLOUTS, 'web');
    await doomed.waitForList(REPLICA_SETS, []);
    await other.finishDeleted();
    await eventually(
      'its series to go',
      async () => !(await controller.metrics()).includes(`namespace="${doomed.name}",name="web"`),
    );
    // How many writes are refused depends on how long Kubernetes takes. Ever fewer of them are logged.
    const logged = loggedFailures(controller);
    expect(logged).to.deep.equal(logged.map((_, at) => 2 ** at));
  });

  scenario('backs off from a write that is always denied, and names it once', own, async (ns) => {
    const rules = ARGO_ROLLOUTS_RULES.map((rule) =>
      rule.resources.includes('replicasets') ? { ...rule, verbs: rule.verbs.filter((verb) => verb !== 'patch') } : rule,
    );
    const controller = await ns.startController({ rules });
    await ns.deploy(rollout());
    await ns.patch(ROLLOUTS, 'web', { spec: { replicas: 3 } });
    const denied = await eventually('six tries', () => {
      const tries = controller.requests(ns.name).filter(({ code }) => code === 403);
      return tries.length >= 6 && tries;
    });
    expect(denied[5]!.at - denied[4]!.at).to.be.above(1000);
    await ns.waitForEvent('WriteFailed');
    const events = (await ns.events()).filter(({ type }) => type === 'Warning');
    expect(events.map(({ reason, count }) => [reason, count])).to.deep.equal([['WriteFailed', 1]]);
    expect(events[0]!.message).to.contain('cannot patch resource "replicasets"');
    // The tries go on meanwhile, so later lines may follow.
    const logged = loggedFailures(controller);
    expect(logged).to.deep.equal([1, 2, 4, 8, 16].slice(0, Math.max(logged.length, 3)));
  });

  for (const dryRun of [true, false]) {
    const what = dryRun ? 'dry run' : 'creation';
    scenario(`backs off from a ${what} that fails in new words each time, and floods nothing`, own, async (ns) => {
      const { proxy, controller, release } = await behindProxy(ns);
      const isTry = ({ verb, resource, isWrite }: Passing) =>
        verb === 'create' && resource === 'replicasets' && isWrite !== dryRun;
      const [sent, logged] = [proxy.requests.length, controller.log().length];
      proxy.fault = (request) => isTry(request) && proxy.struck < 5 && { refuse: 500 };
      await release.run();
      const tries = proxy.requests.slice(sent).filter(isTry);
      expect(tries[5]!.at - tries[4]!.at).to.be.above(1000);
      const told = controller
        .log()
        .slice(logged)
        .match(/fault \d of the test/g);
      // One for the condition, and one for a write that fails.
      const counts = dryRun ? [1] : [1, 1];
      const isWarning = ({ type }: KubeEvent) => type === 'Warning';
      const events = await ns.waitForList<KubeEvent>(EVENTS, (all) => all.filter(isWarning).length >= counts.length);
      const warnings = events.filter(isWarning);
      expect(warnings.map(({ count }) => count)).to.deep.equal(counts);
      // The 1st, 2nd and 4th failure, and a line for each event.
      expect(told).to.have.length(3 + warnings.length);
    });
  }

  scenario('spares a slow server: few requests at once, lists in pages, and a wait after 429', own, async (ns) => {
    const numbered = (count: number) => Array.from({ length: count }, (_, at) => `n${at}`);
    const metrics = [{ name: 'never', provider: { web: { url: 'http://127.0.0.1:1/' } } }];
    const template = { apiVersion: 'argoproj.io/v1alpha1', kind: 'AnalysisTemplate', spec: { metrics } };
    const fleet = numbered(24);
    await Promise.all([
      ...numbered(101).map((name) => ns.apply({ ...template, metadata: { name } })),
      ...fleet.map((name) => ns.apply(rollout({ name, replicas: 0 }))),
    ]);
    const proxy = await startProxy(ns);
    const slowly = async () => {
      await eventually('16 requests at once', () => proxy.mostInFlight >= 16);
      await delay(100);
    };
    const isThrottled = ({ isWrite, name }: Passing) => isWrite && name === 'n0';
    proxy.fault = (request) =>
      isThrottled(request) && proxy.requests.find(isThrottled) === request
        ? { refuse: 429, retryAfter: 2 }
        : request.verb === 'create' && { before: slowly };
    const controller = await ns.startController({ server: proxy.url, args: ['--namespaced'] });
    await ns.waitForList(
      ROLLOUTS,
      fleet.map(() => ({ status: { phase: 'Healthy' } })),
    );

    // The look at the CRDs may use the four that are reserved.
    expect(proxy.mostInFlight).to.be.within(16, 20);
    const [refused, repeated] = proxy.requests.filter(isThrottled);
    expect(repeated!.at - refused!.at).to.be.above(1990);
    expect(proxy.requests.filter(({ verb, query }) => verb === 'list' && !(Number(query.limit) <= 100))).to.be.empty;
    const pages = proxy.requests.filter(isListOf('analysistemplates'));
    expect(pages.map(({ query }) => 'continue' in query)).to.deep.equal([false, true]);
    expect(await controller.metrics()).to.contain('outrider_cached_objects{resource="analysistemplates"} 101\n');
    expect(controller.log()).not.to.contain('level=error');
  });
});
