import { expect } from 'chai';
import { applyMergePatch } from '../../controller/api/json.ts';
import { failureOf, play } from './groups/history.ts';
import { setupOf } from './world/setups.ts';

const SEEDS = 30;

const members = {
  api: { setup: setupOf({ canary: { steps: [{ setWeight: 50 }, { pause: {} }] } }) },
  site: { setup: setupOf({ blueGreen: { activeService: 'active', autoPromotionEnabled: false } }) },
};
/** Both members are at their pauses. Then come `events`, each as `name member`. */
const after = (...events) => ({
  members,
  events: ['allSettle', 'allRelease', 'allSettle', ...events].map((it) => [...`${it} api`.split(' ').slice(0, 2), 0]),
});
const ABORT = after('abort api', 'resume site');

const seeing = (change) => ({
  snapshot({ group, ...rest }) {
    const othersAmong = (rollouts) => group.othersAmong(rollouts).map(change);
    return { ...rest, group: group && { ...group, others: group.others.map(change), othersAmong } };
  },
});

const BUGS = [
  [
    'an aborted member is taken for one that has no release',
    /which is aborted/,
    ABORT,
    seeing((it) => (it.state === 'aborted' ? { ...it, state: 'promoted' } : it)),
  ],
  [
    'every member is taken to be at the barrier',
    /at its gates/,
    after('resume site'),
    seeing((it) => ({ ...it, stage: 'Complete' })),
  ],
  [
    'the cache is trusted at the barrier',
    /whose abort its cache lacks/,
    after('resume api', 'allSettle', 'resume site', 'deliver site', 'unseenAbort api'),
    { snapshot: ({ group, ...rest }) => ({ ...rest, group: group && { ...group, othersAmong: () => group.others } }) },
  ],
  [
    'a stop rejects the revision',
    /rejected without an abort/,
    ABORT,
    {
      writes: (writes, { group }) =>
        writes.map((it) =>
          group?.self.stage === 'Stopped' && it.id.startsWith('replicaset/') && it.patch?.spec.replicas === 0
            ? applyMergePatch(it, { patch: { metadata: { annotations: { 'outrider/rejected': '{}' } } } })
            : it,
        ),
    },
  ],
];

describe('random histories of a group', () => {
  it('keep every guarantee and settle, with barriers passed and members stopped', async () => {
    const ledgers = [];
    const prepare = (group) => ledgers.push(group.ledger);
    for (let seed = 1; seed <= SEEDS; seed++) expect((await failureOf(seed, { prepare }))?.report).to.equal(undefined);
    expect(ledgers.filter((it) => it.passedTogether > 0)).to.have.length.above(SEEDS / 4);
    expect(ledgers.filter((it) => it.stops > 0)).to.have.length.above(SEEDS / 6);
  }).timeout(0);

  for (const [name, finding, history, bug] of BUGS) {
    it(`catch the bug that ${name}`, async () => {
      expect(await play(history)).to.equal(undefined);
      expect((await play(history, { bug }))?.message).to.match(finding);
    }).timeout(0);
  }
});
