// A standby whose watches have missed the last leader's writes, on the real engine over an API server in memory.
import { expect } from 'chai';
import { HASH_LABEL } from '../../../controller/api/keys.ts';
import { REPLICA_SETS } from '../../../controller/api/resources.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import { keyOf } from '../../../controller/kube/store.ts';
import { HEAD_START_MS } from '../../../controller/manager/manager.ts';
import { settle } from '../../support/manual-clock.ts';
import { Harness, statusWrites, type Thing, THINGS } from './harness.ts';

describe('a take-over', () => {
  let harness: Harness;
  /** Each pass, as its object and the ReplicaSets that it could see in its namespace. */
  let seen: string[];
  const ABORT = 9;
  const put = (namespace: string, name: string, want: number, have = want) =>
    harness.api.put(THINGS, { metadata: { namespace, name }, spec: { want }, status: { have } });
  const putReplicaSet = (namespace: string, name: string) =>
    harness.api.put(REPLICA_SETS, {
      metadata: { namespace, name, labels: { [HASH_LABEL]: 'x' } },
      spec: { template: {} },
    });
  const replicaSets = () => [...harness.manager.caches.replicaSets.store.values()].map(keyOf);
  const priorityAtStart = ({ spec, status }: Thing) =>
    spec.want === status?.have ? 'routine' : spec.want === ABORT ? 'action' : 'edit';

  async function standBy(more = {}): Promise<void> {
    const plan = (thing: Thing) => {
      const own = replicaSets().filter((key) => key.startsWith(`${thing.metadata.namespace}/`));
      seen.push([keyOf(thing), ...own].join(' '));
      return { writes: statusWrites(thing) };
    };
    harness.register(plan, { priorityAtStart, ...more });
    await harness.manager.warmUp();
    await settle();
  }

  async function takeOver(): Promise<{ caughtUp: Promise<unknown> }> {
    await harness.manager.start();
    const caughtUp = harness.manager.catchUp().catch((error) => error);
    await settle();
    return { caughtUp };
  }

  beforeEach(() => {
    [harness, seen] = [new Harness(), []];
  });
  afterEach(() => harness.stop());

  it('follows a standby that kept its caches, and neither planned nor wrote', async () => {
    await standBy();
    put('shop', 'a', ABORT, 1);
    await harness.clock.advance(60_000);
    expect(harness.manager.caches.analysisRuns.store.size).to.equal(1);
    expect(seen).to.deep.equal([]);
    expect(new Set(harness.api.calls.map(({ verb }) => verb))).to.deep.equal(new Set(['list', 'watch']));
  });

  it('serves actions, then edits, then the rest, each from what the last leader left', async () => {
    put('idle', 'a', 1);
    put('edited', 'a', 2, 1);
    put('shop', 'a', ABORT, 1);
    putReplicaSet('shop', 'deleted');
    await standBy();
    harness.api.deaf = true;
    harness.api.remove({ resource: REPLICA_SETS, namespace: 'shop', name: 'deleted' });
    for (const namespace of ['idle', 'edited', 'shop']) putReplicaSet(namespace, 'created');

    await takeOver();
    expect([...new Set(seen)]).to.deep.equal(['shop/a shop/created']);
    expect(harness.have()).to.equal(ABORT);
    expect(replicaSets()).to.deep.equal(['shop/created']);
    await harness.clock.advance(HEAD_START_MS);
    expect([...new Set(seen)].sort()).to.deep.equal(['edited', 'idle', 'shop'].map((ns) => `${ns}/a ${ns}/created`));
  });

  it('plans nothing while a list fails, and goes on when it works', async () => {
    put('shop', 'a', ABORT, 1);
    await standBy();
    harness.api.intercept = ({ plural }) => plural === 'pods' && Promise.reject(new ApiError(500, 'etcd is away'));
    await takeOver();
    await harness.clock.advance(30_000);
    expect(seen).to.deep.equal([]);
    harness.api.intercept = () => undefined;
    await harness.clock.advance(10_000);
    expect(harness.have()).to.equal(ABORT);
  });

  it('lets no lagging watch bring back what came and went before it', async () => {
    await standBy();
    harness.api.deaf = true;
    const object = putReplicaSet('shop', 'brief');
    harness.api.remove({ resource: REPLICA_SETS, namespace: 'shop', name: 'brief' });
    await takeOver();
    const watch = [...harness.api.watches].find(({ scope }) => scope.resource === REPLICA_SETS)!;
    watch.request.onEvent({ type: 'ADDED', object });
    watch.request.onEvent({ type: 'ADDED', object: putReplicaSet('shop', 'new') });
    expect(replicaSets()).to.deep.equal(['shop/new']);
  });

  it('also lists what a plan reads in another namespace', async () => {
    put('shop', 'a', ABORT, 1);
    await standBy({ readsElsewhere: () => [{ resource: REPLICA_SETS, namespace: 'mesh' }] });
    harness.api.deaf = true;
    for (const namespace of ['mesh', 'other']) putReplicaSet(namespace, 'created');
    await takeOver();
    expect([harness.have(), replicaSets()]).to.deep.equal([ABORT, ['mesh/created']]);
  });

  it('passes over a kind that it holds nothing of and may not read, and gives up on one that it does hold', async () => {
    put('shop', 'a', ABORT, 1);
    putReplicaSet('shop', 'old');
    await standBy();
    const forbidden = ['clusteranalysistemplates', 'replicasets'];
    harness.api.intercept = ({ plural }) =>
      forbidden.includes(plural) && Promise.reject(new ApiError(403, 'forbidden'));
    const { caughtUp } = await takeOver();
    await harness.clock.advance(HEAD_START_MS);
    expect(String(await caughtUp)).to.contain('cannot list apps/v1/replicasets after the take-over: forbidden');
    expect(seen).to.deep.equal([]);
  });

  it('lists only once without a time as a standby', async () => {
    put('shop', 'a', 1);
    await harness.start(() => ({}));
    await harness.manager.catchUp();
    expect([harness.passes, harness.api.count('list', 'replicasets')]).to.deep.equal([1, 1]);
  });
});
