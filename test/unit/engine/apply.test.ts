import { expect } from 'chai';
import type { KubeObject } from '../../../controller/api/objects.ts';
import type { Write } from '../../../controller/api/plan.ts';
import { PODS } from '../../../controller/api/resources.ts';
import { type ApplyOptions, applyWrites } from '../../../controller/engine/apply.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import { ManualClock, settle } from '../../support/manual-clock.ts';
import { WatchedApi } from '../../support/watched-api.ts';

describe('applyWrites', () => {
  let api: WatchedApi;
  let clock: ManualClock;
  const pod = (name: string) => ({ resource: PODS, namespace: 'shop', name });
  const label = (name: string, more: object = {}) =>
    ({ id: name, ...pod(name), verb: 'patch', patch: { metadata: { labels: { a: 'b' } } }, ...more }) as Write;
  const apply = async (writes: Write[], options: Partial<ApplyOptions> = {}) => {
    const outcomes = await applyWrites(writes, { client: api.client, clock, concurrency: 10, ...options });
    return outcomes.map(({ kind }) => kind);
  };
  beforeEach(() => {
    [api, clock] = [new WatchedApi(), new ManualClock()];
    for (const name of ['a', 'b', 'c', 'd']) api.put(PODS, { metadata: { namespace: 'shop', name } });
  });

  const cases: [name: string, first: Write, kinds: string[]][] = [
    [
      'a failure skips what depends on it, directly or not',
      label('missing', { id: 'a' }),
      ['failed', 'skipped', 'skipped', 'done'],
    ],
    [
      'a tolerated code counts as skipped',
      label('missing', { id: 'a', tolerate: [404] }),
      ['skipped', 'skipped', 'skipped', 'done'],
    ],
    [
      'a stale precondition is a conflict',
      label('a', { patch: { metadata: { resourceVersion: '1' } } }),
      ['conflict', 'skipped', 'skipped', 'done'],
    ],
    [
      'a name that is taken is a failure',
      label('a', { verb: 'create', body: { metadata: { namespace: 'shop', name: 'a' } } }),
      ['failed', 'skipped', 'skipped', 'done'],
    ],
    [
      'deleting what is gone holds nothing up',
      label('missing', { id: 'a', verb: 'delete' }),
      ['gone', 'done', 'done', 'done'],
    ],
  ];
  for (const [name, first, kinds] of cases) {
    it(name, async () => {
      const rest = [label('b', { after: ['a'] }), label('c', { after: ['b'] }), label('d', { after: ['not planned'] })];
      expect(await apply([first, ...rest])).to.deep.equal(kinds);
    });
  }

  it('lets independent writes pass a slow one, and not those to the same object', async () => {
    api.intercept = ({ name }) => name === 'a' && new Promise(() => undefined);
    void apply([label('a'), label('a', { id: 'again' }), label('b', { after: ['a'] }), label('c')]);
    await settle();
    expect(api.calls.map(({ name }) => name)).to.deep.equal(['a', 'c']);
  });

  it("carries a precondition over its own earlier write, and not over another's", async () => {
    const twice = () => {
      const { resourceVersion } = api.peek(pod('a'))!.metadata;
      return ['x', 'y'].map((id) =>
        label('a', { id, patch: { metadata: { resourceVersion, labels: { [id]: resourceVersion } } } }),
      );
    };
    expect(await apply(twice())).to.deep.equal(['done', 'done']);
    const onOutcome = () => api.merge(pod('a'), { status: { abort: true } });
    expect(await apply(twice(), { onOutcome })).to.deep.equal(['done', 'conflict']);
  });

  it('edits a pod by list and update, and keeps a debug container that is added meanwhile', async () => {
    const spec = { ephemeralContainers: [{ name: 'debugger' }] };
    api.intercept = ({ verb }) =>
      verb === 'get' || verb === 'patch'
        ? Promise.reject(new ApiError(403, 'no'))
        : verb === 'update' && api.merge(pod('a'), { spec });
    const kinds = apply([label('a', { verb: 'edit' })]);
    await clock.advance(100);
    expect(await kinds).to.deep.equal(['done']);
    const stored = api.peek<KubeObject & { spec: object }>(pod('a'));
    expect([stored?.spec, stored?.metadata.labels]).to.deep.equal([spec, { a: 'b' }]);
  });
});
