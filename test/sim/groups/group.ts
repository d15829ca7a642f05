// A group of Rollouts. Each member is the `web` of a world of its own, so every guarantee is checked for each, and each
// has its own caches and crashes, as under separate controllers. The others appear in that world under their names.
import { earliest } from '../../../controller/api/plan.ts';
import { Violation } from '../world/violation.ts';
import { World } from '../world/world.ts';
import { GroupLedger } from './checks.ts';

const MOST_ROUNDS = 600;

function inGroup(setup, annotations) {
  const rollout = setup.objects.at(-1);
  const metadata = { ...rollout.metadata, annotations: { 'outrider/group': 'shop', ...annotations } };
  return { ...setup, objects: [...setup.objects.slice(0, -1), { ...rollout, metadata }] };
}

/** A member's Rollout or Deployment for the world of `viewer`. Without a strategy, it claims no Service there. */
function asSeenBy(viewer, name, { metadata, spec, ...rest }) {
  if (rest.kind === 'Deployment') return { ...rest, metadata: { ...metadata, name }, spec: {} };
  const after = metadata.annotations?.['outrider/after']?.replace(viewer, 'web');
  const annotations = { ...metadata.annotations, ...(after && { 'outrider/after': after }) };
  const workloadRef = spec.workloadRef && { ...spec.workloadRef, name };
  return { ...rest, metadata: { ...metadata, name, annotations }, spec: { workloadRef }, original: spec };
}

export class Group {
  /** By name. */
  readonly worlds = {};
  readonly ledger = new GroupLedger(this);
  /** Those that the others see as deleted. */
  readonly hidden = new Set();
  private readonly shared = new Map();

  /** `members` has a `setup` for each name, and may have `annotations` and a `kind` of world. */
  constructor(members, bug?) {
    for (const [name, { setup, annotations, kind = World }] of Object.entries(members)) {
      this.worlds[name] = new kind(inGroup(setup, annotations), bug);
      this.ledger.watch(name, this.worlds[name]);
    }
    this.share();
  }

  get all() {
    return Object.values(this.worlds);
  }

  /** Brings the clocks together, and each API server up to date with the other members. The caches still lag. */
  share() {
    const now = Math.max(...this.all.map(({ api }) => api.now));
    for (const [name, world] of Object.entries(this.worlds)) {
      world.api.now = now;
      for (const kind of ['Deployment', 'Rollout']) {
        const object = this.hidden.has(name) ? undefined : world.api.one(kind, 'web');
        if (this.shared.get(`${kind}/${name}`) === object) continue;
        this.shared.set(`${kind}/${name}`, object);
        for (const [viewer, { api }] of Object.entries(this.worlds)) {
          if (viewer === name) continue;
          const seen = object && asSeenBy(viewer, name, object);
          const change = { kind, namespace: 'model', name, version: ++api.version, object: seen };
          api.set(change);
          api.onChange(change);
        }
      }
    }
    this.ledger.noteAborts();
  }

  /** Each member takes one turn. False if nothing happened. */
  async round(options?) {
    let busy = false;
    for (const world of this.all) {
      this.share();
      busy = (await world.round(options)) || busy;
    }
    this.share();
    return busy;
  }

  /** Rounds until nothing happens, with time jumping to each timer within `seconds`. */
  async settle({ seconds = 60, ...options } = {}) {
    this.share();
    const { api } = this.all[0];
    const until = api.now + seconds * 1000;
    for (let rounds = 0; rounds < MOST_ROUNDS; rounds++) {
      if (await this.round(options)) continue;
      const next = earliest(...this.all.flatMap((world) => [world.wakeAt, world.availableAt]));
      if (next === undefined || next > until) return;
      api.now = Math.max(next, api.now + 10);
    }
    throw new Violation('settling', `still busy after ${MOST_ROUNDS} rounds`);
  }
}
