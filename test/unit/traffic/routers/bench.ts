// A router's objects in memory, to which its plans are applied.
import { expect } from 'chai';
import { applyMergePatch } from '../../../../controller/api/json.ts';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import type { Answer, Write, WriteFailure } from '../../../../controller/api/plan.ts';
import type { Resource } from '../../../../controller/api/resources.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import {
  DEFAULT_ROUTER_OPTIONS,
  type ManagedRoute,
  type ObservedTraffic,
  type RouterPlan,
  type RouterWorld,
  type Split,
} from '../../../../controller/traffic/core/router.ts';
import { observeTraffic, planRouters } from '../../../../controller/traffic/routing.ts';
import { liveWeight, pick, type Json, type RouterFixture } from '../../../support/router-fixtures.ts';

export const headerRoute = (name = 'beta', headerValue: Json = { exact: 'yes' }): ManagedRoute => ({
  name,
  header: { name, match: [{ headerName: 'x-beta', headerValue }] },
});

export const TRIAL = { serviceName: 'trial', podTemplateHash: 'ccc', weight: 5 };
export const stored = (value: Json): Json => JSON.parse(JSON.stringify(value));

export class Bench {
  rollout: Rollout;
  objects: Json[];
  world: Partial<RouterWorld> = {};
  answers = new Map<string, Answer>();
  /** The specs of the Services that `settle` finds. Any other is the user's, with `80 -> web`. */
  services: Json = {
    trial: {
      selector: { app: 'web' },
      ports: [
        { name: 'metrics', port: 9090 },
        { name: 'web', port: 8080 },
      ],
    },
  };
  failures: WriteFailure[] = [];
  now = 0;
  verify = false;
  /** What the API server does to an object on its way in. */
  admit = (object: Json): Json => object;
  private version = 1;

  constructor(
    readonly fixture: RouterFixture,
    canary: Json = {},
  ) {
    const managed = { trafficRouting: { managedRoutes: [{ name: 'beta' }, { name: 'shadow' }] } };
    const strategy = { canary: applyMergePatch(applyMergePatch(fixture.canary, managed), canary) };
    this.rollout = { metadata: { name: 'web', namespace: 'shop', uid: 'web-uid' }, spec: { strategy } } as Rollout;
    this.objects = fixture.objects.map((it) => stored({ ...it, metadata: { ...it.metadata, namespace: 'shop' } }));
  }

  get weight(): number {
    return liveWeight(this.fixture, this.objects);
  }

  get(resource: Resource, name = 'web'): Json {
    return pick(this.objects, resource, name);
  }

  /** Adds a copy of an object under another name. */
  copy(resource: Resource, name: string, namespace = 'shop'): Json {
    const copy = applyMergePatch(stored(this.get(resource)), { metadata: { name, namespace } });
    this.objects.push(copy);
    return copy;
  }

  change(patch: Json): void {
    this.rollout = applyMergePatch(this.rollout, patch);
  }

  changeRouting(trafficRouting: Json): void {
    this.change({ spec: { strategy: { canary: { trafficRouting } } } });
  }

  snapshot(): RouterWorld {
    return { synced: true, options: DEFAULT_ROUTER_OPTIONS, objects: this.objects, ...this.world };
  }

  observe(): ObservedTraffic {
    return observeTraffic(this.rollout, this.snapshot());
  }

  plan(weight: number, rest: Partial<Split> = {}): RouterPlan {
    const { maxWeight = 100, additional = [] } = rest;
    const left = additional.reduce((sum, it) => sum - it.weight, maxWeight - weight);
    const split = { maxWeight, stable: { weight: left }, canary: { weight }, additional, routes: [], ...rest };
    const { rollout, now, verify } = this;
    const before = stored(this.objects);
    const plan = planRouters({ rollout, split, world: this.snapshot(), previous: this, now, verify });
    expect(this.objects, 'the cached objects after planning').to.deep.equal(before);
    return plan;
  }

  apply(writes: readonly Write[]): void {
    for (const write of writes) {
      const isTarget = ({ kind, metadata }: KubeObject): boolean =>
        kind === write.resource.kind && metadata.name === write.name && metadata.namespace === write.namespace;
      const at = this.objects.findIndex(isTarget);
      expect(at < 0, `whether ${write.id} is new`).to.equal(write.verb === 'create');
      if (write.verb === 'delete') this.objects.splice(at, 1);
      else if ('body' in write) this.objects[at < 0 ? this.objects.length : at] = this.admit(stored(write.body));
    }
  }

  /** Plans and applies until nothing is left to write. */
  settle(weight: number, rest?: Partial<Split>): RouterPlan {
    for (let pass = 0; pass < 5; pass++) {
      const plan = this.plan(weight, rest);
      const unread: Json[] = plan.questions.filter(({ kind, key }) => kind === 'read' && !this.answers.has(key));
      for (const { key, name } of unread) {
        const spec = this.services[name] ?? { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 'web' }] };
        this.answers.set(key, { ok: true, at: 0, value: { spec } });
      }
      if (plan.writes.length + unread.length === 0) return plan;
      expect(plan.verdict.kind, 'the verdict while writes are outstanding').not.to.equal('inForce');
      this.apply(plan.writes);
    }
    throw new Error('the router keeps writing');
  }

  /** As an API server would on any write. */
  touch(object: Json): void {
    object.metadata.resourceVersion = String(++this.version);
  }

  refusal(weight = 20, rest?: Partial<Split>): string {
    const { verdict } = this.settle(weight, rest);
    expect(verdict.kind).to.equal('rejected');
    return 'reason' in verdict ? verdict.reason : '';
  }
}
