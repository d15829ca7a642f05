import { expect } from 'chai';
import { rankContainers } from '../../../cli/operations/logs-container.ts';
import { FollowedContainers } from '../../../cli/operations/logs-follow.ts';
import { ContainerLog, followLog } from '../../../cli/operations/logs-reader.ts';
import { readLogs } from '../../../cli/operations/logs.ts';
import { podsOfSide } from '../../../cli/operations/rollout-pods.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import { systemClock } from '../../../controller/kube/clock.ts';
import { FLAPPING, NOW, pausedCanary, pod, replicaSet } from './objects.ts';

const [stable, canary] = [replicaSet('old', 1), replicaSet('new', 2)];
const all = (pods, replicaSets = [stable, canary]) => ({ rollout: pausedCanary(), replicaSets, pods });

describe('the pods of a side', () => {
  it("are the Rollout's own, the least healthy first, and those that are shutting down last", () => {
    const leaving = applyMergePatch(pod(canary, 'a'), { metadata: { deletionTimestamp: '2026-01-02T03:04:05Z' } });
    const foreign = replicaSet(
      'new',
      2,
      { metadata: { name: 'db', uid: 'db' } },
      { metadata: { name: 'db', uid: 'x' } },
    );
    const pods = [leaving, pod(canary, 'b'), pod(canary, 'c', FLAPPING), pod(stable, 'a'), pod(foreign, 'a')];
    const names = (side) => podsOfSide(all(pods, [stable, canary, foreign]), side, NOW).map((it) => it.metadata.name);
    expect(names(undefined)).to.deep.equal(['web-new-c', 'web-new-b', 'web-new-a']);
    expect(names('stable')).to.deep.equal(['web-old-a']);
  });
});

describe('the container that logs shows', () => {
  const annotations = { 'kubectl.kubernetes.io/default-container': 'proxy' };
  const restartedOnce = { restartCount: 1 };
  const cases: [name: string, pods: object[], previous: boolean, want: string][] = [
    ['crash-loops in any pod', [pod(canary, 'a'), pod(canary, 'b', FLAPPING)], false, 'proxy failing'],
    ['runs and is not ready', [pod(canary, 'a', { ready: false })], false, 'proxy unready'],
    ['has a new image', [pod(canary, 'a', restartedOnce)], false, 'app changed'],
    ['has restarted, for --previous', [pod(canary, 'a', restartedOnce)], true, 'proxy restarted'],
    ['is the first, on stable', [pod(stable, 'a')], false, 'app default'],
    ['is annotated', [applyMergePatch(pod(stable, 'a'), { metadata: { annotations } })], false, 'proxy default'],
  ];
  for (const [name, pods, previous, want] of cases) {
    it(name, () => {
      const [best] = rankContainers(all(pods), pods, previous, NOW);
      expect(`${best.name} ${best.reason}`).to.equal(want);
    });
  }

  it('is joined by one that starts to fail, and not by one that is only starting', () => {
    const followed = new FollowedContainers(() => undefined);
    const states = [pod(stable, 'a'), pod(canary, 'a', { ready: false }), pod(canary, 'a', FLAPPING), pod(canary, 'a')];
    const seen = states.map((it, index) => followed.update(all([it]), [it], index === 0, NOW).join());
    expect(seen).to.deep.equal(['app', 'app', 'app,proxy', 'app,proxy']);
  });
});

describe('readLogs', () => {
  it('shows the run that just crashed as the previous one, and goes on past a log that cannot be read', async () => {
    const crashed = { ...FLAPPING, ready: false, state: { running: undefined, terminated: { exitCode: 1 } } };
    const pods = [pod(canary, 'a', FLAPPING), pod(canary, 'b', crashed), pod(canary, 'c', FLAPPING), pod(canary, 'd')];
    const client = {
      get: async () => pausedCanary(),
      list: async ({ resource }) => (resource.plural === 'pods' ? pods : [stable, canary]),
      async *lines({ path, query }) {
        if (path.includes('web-new-a')) throw new ApiError(500, 'the node is down');
        yield `2026-01-02T03:04:05Z ${query.previous ? 'earlier' : 'latest'}`;
      },
    };
    const [lines, notes] = [[], []];
    const onLine = (line) => void lines.push(`${line.pod} ${line.text}`);
    const options = { previous: true, container: 'proxy', onLine, onNote: (note) => notes.push(note) };
    const failure = await readLogs(client, { namespace: 'shop', name: 'web' }, options).catch(String);
    expect(failure).to.equal('Error: 1 of 4 logs could not be read');
    expect(lines).to.have.members(['web-new-b latest', 'web-new-c earlier']);
    expect(notes).to.have.members(['web-new-a/proxy: the node is down', 'web-new-d/proxy has not restarted']);
  });
});

describe('following a log', () => {
  const at = (nanoseconds: number, text: string) => `2026-01-02T03:04:05.00000000${nanoseconds}Z ${text}`;

  /** Each look sees the next restart count, and each request gets the next reply. An error in a reply breaks it off. */
  async function follow(restartCounts: number[], replies: (string | Error)[][]) {
    const [lines, queries, troubles] = [[], [], []];
    const client = {
      async *lines({ query }) {
        queries.push(query);
        for (const line of replies.shift()) {
          if (line instanceof Error) throw line;
          yield line;
        }
      },
    };
    const log = new ContainerLog(
      client,
      { namespace: 'shop', pod: 'a', container: 'proxy' },
      (it) => void lines.push(it.text),
    );
    let look = 0;
    await followLog(log, {
      currentPod: () =>
        look < restartCounts.length ? pod(canary, 'a', { restartCount: restartCounts[look] }) : undefined,
      firstRun: 0,
      tail: 5,
      signal: new AbortController().signal,
      clock: { ...systemClock, after: (_, callback) => (look++, systemClock.after(0, callback)) },
      onTrouble: (error) => troubles.push(error.message),
    });
    return { lines, queries, troubles };
  }

  it('resumes after a broken connection, without losing or repeating a line', async () => {
    const { lines, queries, troubles } = await follow(
      [0, 0, 0],
      [
        [at(1, 'a'), at(2, ''), new Error('reset')],
        ['unable to retrieve container logs'],
        [at(1, 'a'), at(2, ''), at(3, 'b'), at(3, 'b')],
      ],
    );
    expect({ lines, troubles }).to.deep.equal({ lines: ['a', '', 'b', 'b'], troubles: ['reset'] });
    expect(queries.map(({ tailLines }) => tailLines)).to.deep.equal(['5', undefined, undefined]);
  });

  it('shows a run that began and ended between two looks', async () => {
    const { lines, queries } = await follow([0, 2], [[at(1, 'first')], [at(2, 'second')], [at(3, 'third')]]);
    expect(lines).to.deep.equal(['first', 'second', 'third']);
    expect(queries.map(({ previous }) => previous)).to.deep.equal([undefined, 'true', undefined]);
  });

  it('gives up if the user may not read logs', async () => {
    expect(await follow([0], [[new ApiError(403, 'forbidden')]]).catch(String)).to.equal('ApiError: forbidden');
  });
});
