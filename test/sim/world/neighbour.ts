// G9: a second Rollout, `cart`. It is either a copy that claims what `web` has, or has Services of its own and rules of
// its own in the same routes. Its ReplicaSets and pods are kept apart, so that the other checks see only those of `web`.
import { NO_PREVIOUS_RESULTS } from '../../../controller/api/plan.ts';
import { applyWrites } from '../../../controller/engine/apply.ts';
import { ModelApi } from '../../../controller/model/model-api.ts';
import { setReady, syncReplicaSets } from '../../../controller/model/model-pods.ts';
import { answerInModel, modelView } from '../../../controller/model/model-view.ts';
import { buildSnapshot } from '../../../controller/rollout/build-snapshot.ts';
import { plan } from '../../../controller/rollout/plan.ts';
import { templateOf } from './pods.ts';
import { serviceOf } from './setups.ts';
import { demand } from './violation.ts';

const PRIVATE_KINDS = ['ReplicaSet', 'Pod'];
const MOST_PASSES = 8;

/** The same settings or rules for the other application. The objects that hold them keep their name, `web`. */
function forCart(value) {
  const text = JSON.stringify(value)
    .replace(/web-(stable|canary|root|ping|pong)/g, 'cart-$1')
    .replace(/"(stable|canary|primary)"/g, '"cart-$1"')
    .replaceAll('shop.', 'cart.');
  return JSON.parse(text);
}

const isCarts = (part) => /cart[-.]/.test(JSON.stringify(part));
const listsOf = ({ spec }) =>
  [spec.rules, spec.http, spec.subsets, spec.weighted?.services].filter((list) => list !== undefined);

/** The rules, subsets, backends and actions of an object that are those of `cart`, or those that are not. */
function partsOf(object, ofCart) {
  if (object?.spec === undefined) return '';
  const actions = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => key.startsWith('alb.'));
  const parts = [...listsOf(object).flat(), ...actions].filter((part) => isCarts(part) === ofCart);
  return parts
    .map((part) => JSON.stringify(part))
    .sort()
    .join();
}

/** Adds the rules of `cart` to a route that the fixture has. */
function withCart(live, original) {
  const shared = structuredClone(live);
  const theirs = forCart(original);
  listsOf(shared).forEach((list, index) => list.push(...listsOf(theirs)[index].filter(isCarts)));
  shared.metadata.annotations = { ...theirs.metadata.annotations, ...shared.metadata.annotations };
  return shared;
}

class Neighbour {
  private readonly own = new ModelApi();
  private readonly answers = new Map();

  constructor(
    private readonly world,
    readonly isCopy,
  ) {
    const { api, setup } = world;
    const { apiVersion, kind } = world.rollout;
    this.own.version = 1e6;
    const strategy = isCopy ? world.rollout.spec.strategy : this.moveIn(setup.router);
    const selector = { matchLabels: { app: 'web' } };
    api.put({
      apiVersion,
      kind,
      metadata: { name: 'cart' },
      spec: { replicas: 1, selector, template: templateOf('c0'), strategy },
    });
  }

  private moveIn(router) {
    const { api } = this.world;
    for (const name of forCart(router.services).filter(isCarts)) this.own.put(serviceOf(name));
    for (const original of router.objects) {
      if (original.kind === 'Mapping') api.put({ ...forCart(original), metadata: { name: 'cart' } });
      else api.put(withCart(api.one(original.kind, 'web'), original));
    }
    const canary = forCart(router.canary);
    if (canary.trafficRouting.ambassador) canary.trafficRouting.ambassador.mappings = ['cart'];
    const header = { name: 'cart-beta', match: [{ headerName: 'beta', headerValue: { exact: 'yes' } }] };
    if (router.headerRoutes) canary.trafficRouting.managedRoutes = [{ name: header.name }];
    const steps = [{ setWeight: 40 }, ...(router.headerRoutes ? [{ setHeaderRoute: header }] : []), { pause: {} }];
    return { canary: { ...canary, steps } };
  }

  get rollout() {
    return this.world.api.one('Rollout', 'cart');
  }

  /** What Git holds for a route, now that both applications are in it. */
  beside(route) {
    return this.isCopy || route.kind === 'Mapping' ? route : withCart(route, route);
  }

  withdrawCopy() {
    if (!this.isCopy) return;
    this.world.api.remove('Rollout', 'cart');
    this.world.neighbour = undefined;
  }

  onOurWrite(before, after) {
    const object = before ?? after;
    if (this.isCopy || before === undefined || ['Rollout', 'Service', ...PRIVATE_KINDS].includes(object.kind)) return;
    const isOurs = object.metadata.name !== 'web' && !object.metadata.name.startsWith('cart');
    const same = partsOf(before, true) === partsOf(after, true);
    demand('G9', isOurs || same, `web changed the traffic of cart in ${object.kind} ${object.metadata.name}`);
  }

  private homeOf(kind, name) {
    return PRIVATE_KINDS.includes(kind) || this.own.one(kind, name) ? this.own : this.world.api;
  }

  /** Passes on fresh caches, with pods that start at once, until it has nothing to write. */
  async run() {
    const { own, world } = this;
    const objects = {
      one: (kind, name) => this.homeOf(kind, name).one(kind, name),
      all: (kind) => [...own.all(kind), ...(PRIVATE_KINDS.includes(kind) ? [] : world.api.all(kind))],
      allKinds: () => world.api.allKinds(),
    };
    for (let passes = 0; passes < MOST_PASSES; passes++) {
      own.now = world.api.now;
      const previous = { ...NO_PREVIOUS_RESULTS, answers: this.answers };
      const snapshot = buildSnapshot(this.rollout, modelView(objects, this.rollout), previous);
      const { writes, questions } = plan(world.bug.snapshot?.(snapshot) ?? snapshot, own.now);
      const open = questions.filter(({ key }) => !this.answers.has(key));
      for (const it of open) this.answers.set(it.key, { ok: true, at: own.now, value: answerInModel(objects, it) });
      if (writes.length + open.length === 0) break;
      for (const write of writes) await this.apply(write);
      syncReplicaSets(own);
      for (const pod of own.all('Pod')) setReady(own, pod, true);
      syncReplicaSets(own);
    }
    const { message = '' } = this.rollout.status ?? {};
    const isRefused = message.startsWith('InvalidSpec');
    demand('G9', this.isCopy ? isRefused && message.includes('"web"') : !isRefused, `cart says: ${message}`);
  }

  private async apply(write) {
    const { kind } = write.resource;
    const client = this.homeOf(kind, write.name);
    const before = client.one(kind, write.name);
    await applyWrites([kind === 'Rollout' ? unpinned(write) : write], { client, clock: client.clock });
    if (client === this.own || kind === 'Rollout' || (!this.isCopy && write.name.startsWith('cart'))) return;
    const same = partsOf(before, false) === partsOf(client.one(kind, write.name), false);
    demand('G9', !this.isCopy && same, `cart changed the traffic of web in ${kind} ${write.name}`);
  }
}

/** The writes go one by one, so that each can be checked. Nobody else writes to this Rollout. */
const unpinned = (write) => ({
  ...write,
  patch: { ...write.patch, metadata: { ...write.patch.metadata, resourceVersion: undefined } },
});

/** The second Rollout is applied, or gets a new template, or is aborted. */
export async function neighbourActs(world, n) {
  const { api, setup } = world;
  if (setup.router === undefined) return;
  if (world.neighbour === undefined) {
    // Creation times are whole seconds.
    api.now += 1000;
    world.neighbour = new Neighbour(world, n % 3 === 0);
    await world.neighbour.run();
  }
  const edit = n % 4 === 0 ? { status: { abort: true } } : { spec: { template: templateOf(`c${n}`) } };
  api.merge('Rollout', 'cart', edit);
  await world.neighbour.run();
}
