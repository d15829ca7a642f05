import { expect } from 'chai';
import { INSTANCE_ID_LABEL, NOTIFIED } from '../../controller/api/keys.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { Lease } from '../../controller/kube/lease.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { GuardedRelease } from '../support/guarded-release.ts';
import { Inbox, notificationConfigMap, subscribe } from '../support/inbox.ts';
import {
  ANALYSIS_RUNS,
  type ControllerProcess,
  eventually,
  LEASES,
  rollout,
  ROLLOUTS,
  scenario,
  service,
  SERVICES,
  type TestNamespace,
} from '../support/index.ts';

/** For a leader whose Lease is to run out. */
const SHORT = ['--leader-election-lease-duration=30s', '--leader-election-renew-deadline=25s'];
/** No test lasts as long, so a take-over shows that this time was not waited for. */
const LONG = ['--leader-election-lease-duration=1h', '--leader-election-renew-deadline=5m'];

const readiness = async ({ access }: ControllerProcess) =>
  (await fetch(`http://127.0.0.1:${access.healthzPort}/readyz`)).text();
const leaseOf = (ns: TestNamespace) => ns.get<Lease>(LEASES, `argo-rollouts-controller-lock-${ns.name}`);

async function candidate(ns: TestNamespace, role: 'leading' | 'standby', args: string[], server?: string) {
  const controller = await ns.startController({
    leaderElect: true,
    args: ['--namespaced', ...args],
    server,
  });
  await eventually(
    `it to be ${role}`,
    async () =>
      (await readiness(controller)) === role && (role === 'leading' || controller.log().includes('Standing by')),
  );
  return controller;
}

describe('several controllers', () => {
  const own = { controller: false };

  scenario('replace a killed leader when its Lease runs out, in mid-release', own, async (ns) => {
    const leader = await candidate(ns, 'leading', SHORT);
    const standby = await candidate(ns, 'standby', LONG);
    const release = await GuardedRelease.deploy(ns);
    await release.update();
    await release.reachGate();
    expect(await standby.metrics()).to.contain('\noutrider_leader 0\n');

    await leader.kill();
    const last = (await leaseOf(ns)).spec;
    await release.promote();
    await release.finish();
    const next = (await leaseOf(ns)).spec;
    expect(next?.leaseTransitions).to.equal(1);
    // Never before the old leader's deadline. How soon after it is a unit test's matter, on a clock of its own.
    expect(Date.parse(next!.acquireTime!) - Date.parse(last!.renewTime!)).to.be.above(25_000);
  });

  scenario('replace a stopped leader without waiting for its Lease', own, async (ns) => {
    const leader = await candidate(ns, 'leading', LONG);
    const standby = await candidate(ns, 'standby', LONG);
    expect(await leader.stop()).to.equal(0);
    await ns.deploy(rollout());
    expect(await readiness(standby)).to.equal('leading');
  });

  scenario('keep a standby warm and silent, which then plans from nothing that its watches lack', own, async (ns) => {
    const [proxy, inbox] = [await FaultProxy.start(ns.cluster.access), await new Inbox().start()];
    ns.defer(() => Promise.all([proxy.close(), inbox.close()]));
    await ns.apply(
      notificationConfigMap({
        'service.webhook.hook': { url: inbox.url },
        'trigger.on-phase': ['Paused', 'Degraded'].map((it) => ({
          when: `rollout.status.phase == '${it}'`,
          send: ['phase'],
        })),
        'template.phase': { message: '{{.rollout.status.phase}}' },
      }),
    );
    const leader = await candidate(ns, 'leading', LONG);
    const standby = await candidate(ns, 'standby', LONG, proxy.url);
    await ns.deploy(rollout({ name: 'gone', replicas: 0 }));
    const release = await GuardedRelease.deploy(ns);
    await ns.patch(ROLLOUTS, 'web', { metadata: { annotations: subscribe('hook', 'on-phase') } });
    await ns.client.delete({ resource: ROLLOUTS, namespace: ns.name, name: 'gone' });
    await ns.waitForEvent('RolloutDeleted');

    // It hears of the Rollout up to its pause, but of no canary, and not that the pause was announced.
    proxy.losesEvent = (resource, { metadata }) => resource !== 'rollouts' || NOTIFIED in (metadata.annotations ?? {});
    await release.update();
    await release.reachGate();
    await ns.waitFor(ROLLOUTS, 'web', ({ metadata }) => NOTIFIED in (metadata.annotations ?? {}));
    const metrics = await standby.metrics();
    expect(metrics).to.contain('\noutrider_cached_objects{resource="pods"} ').and.not.contain('rollout_info');
    expect(proxy.swallowed).to.include('replicasets');
    // Its client would refuse a write, so one that was tried shows only in the log.
    expect(standby.log()).not.to.match(/does not hold the Lease|event_reason/);
    expect(proxy.requests.filter(({ verb }) => !['get', 'list', 'watch'].includes(verb))).to.deep.equal([]);

    await leader.stop();
    await release.abort();
    proxy.losesEvent = () => false;
    await release.finishAborted();
    await inbox.waitFor('Degraded');
    expect(inbox.bodies()).to.deep.equal(['Paused', 'Degraded']);
    expect(standby.writes().filter((it) => it.verb === 'create' && it.resource === 'replicasets')).to.deep.equal([]);
  });

  scenario('serve a pending abort before they have listed the whole cluster again', own, async (ns) => {
    const proxy = await FaultProxy.start(ns.cluster.access);
    ns.defer(() => proxy.close());
    const leader = await candidate(ns, 'leading', LONG);
    const release = await GuardedRelease.deploy(ns);
    await release.update();
    await release.reachGate();
    const standby = await candidate(ns, 'standby', [...LONG, '--namespaced=false'], proxy.url);

    let heardOfAbort = false;
    proxy.losesEvent = (_, object) => {
      heardOfAbort ||= (object as Rollout).status?.abort === true;
      return false;
    };
    let letThrough = (): void => undefined;
    const held = new Promise<void>((resolve) => (letThrough = resolve));
    proxy.fault = ({ verb, resource, namespace }) =>
      verb === 'list' && resource === 'replicasets' && !namespace && { before: () => held };
    await leader.kill();
    await release.abort();
    await eventually('the standby to hear of the abort', () => heardOfAbort);
    await ns.patch(LEASES, `argo-rollouts-controller-lock-${ns.name}`, { spec: { holderIdentity: '' } });
    await release.finishAborted();
    await eventually('the list of the whole cluster', () => proxy.struck > 0);
    expect(standby.log()).not.to.contain('has caught up');
    letThrough();
    await eventually('it to catch up', () => standby.log().includes('has caught up'));
  });

  scenario('see a leader that was frozen past its Lease start no write', own, async (ns) => {
    const proxy = await FaultProxy.start(ns.cluster.access);
    ns.defer(() => proxy.close());
    const leader = await candidate(ns, 'leading', SHORT, proxy.url);
    await ns.deploy(rollout());

    // It freezes with a status write under way and a scaling due after it, so that it wakes with work in hand.
    let thaw = (): void => undefined;
    const frozen = new Promise<void>((resolve) => {
      const after = () => {
        leader.daemon.signal('SIGSTOP');
        resolve();
        return new Promise<void>((go) => (thaw = go));
      };
      proxy.fault = ({ isWrite, resource }) =>
        isWrite && resource.startsWith('rollouts') && proxy.struck === 0 && { after };
    });
    await ns.apply(rollout({ app: 'v2' }));
    await frozen;
    await candidate(ns, 'leading', LONG);
    await ns.waitForStatus('web', { phase: 'Healthy' });

    const before = proxy.requests.length;
    thaw();
    leader.daemon.signal('SIGCONT');
    expect(await leader.daemon.exited()).to.equal(1);
    expect(proxy.requests.slice(before).filter(({ verb }) => !['get', 'list', 'watch'].includes(verb))).to.deep.equal(
      [],
    );
    expect(leader.log()).to.contain('The Lease was lost');
  });

  scenario('stand by for the Lease of another program, in the namespace that the flag names', own, async (ns) => {
    const elsewhere = await ns.cluster.namespace(own);
    const name = `argo-rollouts-controller-lock-${ns.name}`;
    const spec = { holderIdentity: 'argo-rollouts-abc_123', leaseDurationSeconds: 3600 };
    await elsewhere.apply({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec });
    const controller = await candidate(ns, 'standby', [...LONG, `--leader-election-namespace=${elsewhere.name}`]);
    await ns.apply(rollout());
    expect(controller.log()).to.contain('leader=argo-rollouts-abc_123');
    expect(controller.writes()).to.deep.equal([]);
    await elsewhere.patch(LEASES, name, { spec: { holderIdentity: '' } });
    await ns.waitForPhase('web', 'Healthy');
  });

  scenario('split a fleet by a selector, each part under its own Lease', own, async (ns) => {
    const east = await candidate(ns, 'leading', [...LONG, '--selector=shard=east']);
    const rest = await candidate(ns, 'leading', [...LONG, '--selector=shard!=east']);
    const written = (controller: ControllerProcess) =>
      new Set(
        controller
          .writes(ns.name)
          .flatMap(({ resource, name }) =>
            /^(rollouts|analysisruns)/.test(resource) && name ? name.split('-')[0] : [],
          ),
      );
    const metrics = [{ name: 'never', initialDelay: '1h', provider: { web: { url: 'http://127.0.0.1:1/' } } }];
    const template = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name: 'slow' },
      spec: { metrics },
    };
    const inEast = (app: string) => {
      const manifest = rollout({
        name: 'a',
        app,
        steps: [{ analysis: { templates: [{ templateName: 'slow' }] } }],
        canary: { stableService: 'a' },
      });
      return { ...manifest, metadata: { ...manifest.metadata, labels: { shard: 'east' } } };
    };
    await ns.deploy(template, service('a', 'a'), inEast('v1'), rollout({ name: 'b' }));
    await ns.apply(inEast('v2'));
    await ns.waitForAny(ANALYSIS_RUNS, { status: { phase: /Running|Pending/ } });
    await eventually('the audit log', () => written(east).size + written(rest).size >= 2);
    expect([written(east), written(rest)]).to.deep.equal([new Set('a'), new Set('b')]);
    expect(await ns.list(LEASES)).to.have.length(2);
    expect(await rest.metrics())
      .to.contain('\noutrider_cached_objects{resource="replicasets"} 1\n')
      .and.contain('\noutrider_cached_objects{resource="analysisruns"} 0\n');

    // Relabelling moves the Rollout with its run, and is no deletion.
    await ns.patch(ROLLOUTS, 'a', { metadata: { labels: { shard: 'west' } } });
    await eventually('the first part to let go', async () => !(await east.metrics()).includes('rollout_info{'));
    await east.stop();
    await ns.patch(ROLLOUTS, 'a', { status: { abort: true } }, { subresource: 'status' });
    await ns.waitForAny(ANALYSIS_RUNS, { spec: { terminate: true }, status: { phase: 'Successful' } });
    expect((await ns.get(SERVICES, 'a')).metadata.annotations).not.to.equal(undefined);
    expect((await ns.events()).map(({ reason }) => reason)).not.to.contain('RolloutDeleted');
  });

  scenario('split a fleet by instance id, each part under its own Lease', own, async (ns) => {
    const other = `${ns.name}-b`;
    const parts = await Promise.all([
      candidate(ns, 'leading', LONG),
      candidate(ns, 'leading', [...LONG, `--instance-id=${other}`]),
    ]);
    const b = rollout({ name: 'b', replicas: 0 });
    await ns.deploy(rollout({ name: 'a', replicas: 0 }), {
      ...b,
      metadata: { ...b.metadata, labels: { [INSTANCE_ID_LABEL]: other } },
    });
    const handled = async (part: ControllerProcess) =>
      (await part.metrics()).match(/(?<=^rollout_info\{.*?name=")\w+/gm);
    expect(await Promise.all(parts.map(handled))).to.deep.equal([['a'], ['b']]);
    expect((await ns.list(LEASES)).map(({ metadata }) => metadata.name)).to.have.members(
      [ns.name, other].map((id) => `argo-rollouts-controller-lock-${id}`),
    );
  });

  scenario('handle only the Rollouts of their own instance', async (ns) => {
    const theirs = rollout({ name: 'theirs' });
    await ns.apply({ ...theirs, metadata: { ...theirs.metadata, labels: { [INSTANCE_ID_LABEL]: ns.name } } });
    await ns.deploy(rollout());
    await ns.barrier();
    expect((await ns.get<Rollout>(ROLLOUTS, 'theirs')).status?.phase).to.equal(undefined);

    const second = await ns.startController();
    await ns.waitForPhase('theirs', 'Healthy');
    expect((await second.metrics()).match(/^rollout_info\{.*?name="\w+"/gm)).to.deep.equal([
      `rollout_info{namespace="${ns.name}",name="theirs"`,
    ]);
  });
});
