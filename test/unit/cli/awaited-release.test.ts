import { expect } from 'chai';
import { fateOf, isPresent } from '../../../cli/view/awaited-release.ts';
import { release } from '../../sim/world/events.ts';
import { Release } from '../rollout/release.ts';

const SPEC = { replicas: 4, canary: { steps: [{ setWeight: 25 }, { pause: {} }] } };

function merges(a, b) {
  if (a.length === 0 || b.length === 0) return [[...a, ...b]];
  return [...merges(a.slice(1), b).map((it) => [a[0], ...it]), ...merges(a, b.slice(1)).map((it) => [b[0], ...it])];
}

/** What `status --image` makes of each state that it is shown, until it has an exit code. */
function waiter(web, tag) {
  const [{ name, image }] = web.rollout.spec.template.spec.containers;
  const awaited = { images: [[name, image.replace(/:.*/, `:${tag}`)]] };
  const state = { wasSeen: false, succeeded: undefined };
  const look = () => {
    const { rollout } = web;
    const present = isPresent(awaited, rollout);
    const fate = present ? 'present' : fateOf(awaited, rollout, undefined, web.api.all('ReplicaSet'), state.wasSeen);
    state.wasSeen ||= present;
    if (fate === 'superseded') state.succeeded ??= false;
    if (fate === 'shipped' || (fate === 'present' && web.status.phase === 'Healthy')) state.succeeded ??= true;
    return fate;
  };
  return { state, look };
}

describe('two pipelines on one Rollout', () => {
  const moves = (tag) => ['apply', 'wait', 'approve'].map((move) => `${move} ${tag}`);
  for (const order of merges(moves('v2'), moves('v3'))) {
    it(`succeed only for a build that became stable: ${order.join(', ')}`, async () => {
      const web = await Release.of(SPEC);
      const waiters = new Map();
      const becameStable = new Set();
      for (const [move, tag] of order.map((it) => it.split(' '))) {
        if (move === 'apply') await web.push(tag);
        if (move === 'wait') waiters.set(tag, waiter(web, tag));
        if (move === 'approve' && web.status.currentPodHash === web.hash(tag)) {
          await web.promote();
          becameStable.add(tag);
        }
        for (const { look } of waiters.values()) look();
      }
      for (const [tag, { state }] of waiters) expect(state.succeeded, tag).to.equal(becameStable.has(tag));
    });
  }
});

describe('the release that status waits for', () => {
  it('is not yet there while the Rollout is Healthy with another image', async () => {
    expect(waiter(await Release.of(SPEC), 'v2').look()).to.equal('notYet');
  });

  it('has shipped if it is stable beside a later canary, and may come again once that is stable', async () => {
    const web = await Release.of(SPEC, 'v2');
    expect(waiter(web, 'v1').look()).to.equal('shipped');
    await web.promote();
    expect(waiter(web, 'v1').look()).to.equal('notYet');
  });

  it('has shipped although a later canary has all the pods', async () => {
    const web = await Release.of({ replicas: 2, canary: { steps: [{ setWeight: 100 }, { pause: {} }] } }, 'v2');
    expect(web.api.all('ReplicaSet').map(({ spec }) => spec.replicas)).to.have.members([0, 2]);
    expect(waiter(web, 'v1').look()).to.equal('shipped');
  });

  it('has not shipped if it is named stable and no pod of it runs', async () => {
    const web = new Release(SPEC);
    web.images.set('v1', 'never');
    await web.after({});
    await web.push('v2');
    expect(waiter(web, 'v1').look()).to.equal('superseded');
  });

  it('is superseded if it is replaced before the controller has seen it', async () => {
    const web = await Release.of(SPEC);
    release(web, 'v2');
    const { template } = web.rollout.spec;
    await web.push('v3');
    expect(fateOf({ template }, web.rollout, undefined, web.api.all('ReplicaSet'), true)).to.equal('superseded');
  });

  it('keeps a number that its ReplicaSet has given up', async () => {
    const web = await Release.of(SPEC, 'v2', 'v1');
    const fate = (revision) => fateOf({ revision }, web.rollout, undefined, web.api.all('ReplicaSet'), false);
    expect([1, 2, 4].map(fate)).to.deep.equal(['present', 'superseded', 'notYet']);
  });
});
