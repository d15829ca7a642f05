import { expect } from 'chai';
import { parseLabelSelector } from '../../../controller/api/label-selector.ts';
import { formatSelector } from '../../../controller/api/selector.ts';
import { type Lane, Limiter, type Limits } from '../../../controller/kube/limiter.ts';
import { WorkQueue } from '../../../controller/kube/queue.ts';
import { ManualClock, settle } from '../../support/manual-clock.ts';

/** Work that starts when it is let in, and ends when the test says so. */
class Jobs {
  readonly started: string[] = [];
  private readonly ends: (() => void)[] = [];

  readonly run = (name: string): Promise<void> => {
    this.started.push(name);
    return new Promise((resolve) => this.ends.push(resolve));
  };

  async finish(count: number): Promise<void> {
    for (let left = count; left > 0; left--) {
      this.ends.shift()?.();
      await settle();
    }
  }
}

describe('WorkQueue', () => {
  const create = (workers: number) => {
    const [jobs, clock] = [new Jobs(), new ManualClock()];
    const queue = new WorkQueue({ workers, clock, work: jobs.run });
    queue.start();
    return { jobs, queue, clock };
  };

  it('works by priority, and once for a key that was added many times', async () => {
    const { jobs, queue } = create(1);
    queue.add('routine', 'routine');
    queue.add('change', 'change');
    queue.add('raised', 'routine');
    queue.add('raised', 'edit');
    queue.add('raised', 'change');
    await jobs.finish(5);
    expect(jobs.started).to.deep.equal(['raised', 'change', 'routine']);
  });

  it('gives a key that changed during its pass one more, afterwards', async () => {
    const { jobs, queue } = create(4);
    queue.add('web', 'change');
    await settle();
    queue.add('web', 'action');
    queue.add('web', 'change');
    await settle();
    expect(jobs.started).to.deep.equal(['web']);
    await jobs.finish(3);
    expect(jobs.started).to.deep.equal(['web', 'web']);
  });

  it('starts an action while every worker is busy', async () => {
    const { jobs, queue } = create(1);
    for (const key of ['slow', 'next']) queue.add(key, 'edit');
    await settle();
    queue.add('abort', 'action');
    await settle();
    expect(jobs.started).to.deep.equal(['slow', 'abort']);
  });

  it('does not starve routine passes', async () => {
    const { jobs, queue, clock } = create(1);
    queue.add('routine', 'routine');
    clock.freeze(1);
    for (let edit = 0; edit < 50; edit++) queue.add(`edit-${edit}`, 'edit');
    await jobs.finish(10);
    expect(jobs.started).to.contain('routine');
  });

  it("keeps a worker for other namespaces, and takes their keys in turn with a crowded one's", async () => {
    const { jobs, queue } = create(4);
    for (let at = 0; at < 100; at++) queue.add(`loud/${at}`, 'edit');
    await settle();
    for (const key of ['shop/a', 'shop/b']) queue.add(key, 'edit');
    await settle();
    expect(jobs.started).to.deep.equal(['loud/0', 'loud/1', 'loud/2', 'shop/a']);
    await jobs.finish(2);
    expect(jobs.started.slice(4)).to.have.members(['loud/3', 'shop/b']);
  });

  it('stops after the pass under way, and starts no other', async () => {
    const { jobs, queue } = create(1);
    for (const key of ['a', 'b']) queue.add(key, 'change');
    await settle();
    let stopped = false;
    void queue.stop().then(() => (stopped = true));
    await settle();
    expect(stopped).to.equal(false);
    await jobs.finish(1);
    expect([stopped, jobs.started]).to.deep.equal([true, ['a']]);
  });
});

describe('Limiter', () => {
  const create = (limits: Partial<Limits>) => {
    const [jobs, clock] = [new Jobs(), new ManualClock()];
    const limiter = new Limiter({ maxInFlight: 100, qps: 0, burst: 0, ...limits }, clock);
    const add = (lane: Lane, count: number) => {
      for (let left = count; left > 0; left--) void limiter.run(lane, () => jobs.run(lane));
    };
    return { jobs, clock, add };
  };

  it('bounds the requests in flight, and lets an urgent one pass the line', async () => {
    const { jobs, add } = create({ maxInFlight: 2 });
    add('normal', 10);
    add('urgent', 1);
    await settle();
    expect(jobs.started).to.deep.equal(['normal', 'normal', 'urgent']);
  });

  it('lets namespaces take turns', async () => {
    const [jobs, limiter] = [new Jobs(), new Limiter({ maxInFlight: 1, qps: 0, burst: 0 }, new ManualClock())];
    for (const namespace of [...new Array(3000).fill('loud'), 'shop'])
      void limiter.run('normal', () => jobs.run(namespace), `${namespace}/web`);
    await settle();
    await jobs.finish(2);
    expect(jobs.started).to.deep.equal(['loud', 'loud', 'shop']);
  });

  it('gives the background a share under steady load', async () => {
    const { jobs, add } = create({ maxInFlight: 1 });
    add('normal', 20);
    add('background', 20);
    await settle();
    await jobs.finish(12);
    expect(jobs.started.filter((lane) => lane === 'background')).to.have.length(3);
  });

  it('allows the burst at once and then the rate', async () => {
    const { jobs, clock, add } = create({ qps: 10, burst: 5 });
    add('normal', 50);
    await settle();
    expect(jobs.started).to.have.length(5);
    await clock.advance(2000);
    expect(jobs.started).to.have.length(25);
  });
});

describe('parseLabelSelector', () => {
  it('reads every kind of term', () => {
    const selector = parseLabelSelector('a=1, b==2,c!=3,d in (x, y),e notin (z),example.test/f,!g,h=');
    expect(formatSelector(selector)).to.equal(
      'a in (1),b in (2),c notin (3),d in (x,y),e notin (z),example.test/f,!g,h in ()',
    );
  });

  for (const text of ['a=b c', 'a in b', '=b', 'a in (b', ',']) {
    it(`refuses ${text}`, () => expect(() => parseLabelSelector(text)).to.throw('is not a label selector'));
  }
});
