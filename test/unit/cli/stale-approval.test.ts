import { expect } from 'chai';
import { act } from '../../../cli/dashboard-server/act.ts';
import { followRelease } from '../../../cli/operations/await-release.ts';
import { promote } from '../../../cli/operations/promote.ts';
import { NOTHING_RELATED } from '../../../cli/view/related.ts';
import { rolloutDetail } from '../../../cli/view/rollout-detail.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { ago, NOW, pausedCanary, replicaSet } from './objects.ts';

const named = { namespace: 'shop', name: 'web' };
const PAUSED = { spec: { paused: true } };
const INCONCLUSIVE = {
  status: {
    pauseConditions: ['CanaryPauseStep', 'InconclusiveAnalysisRun'].map((reason) => ({ reason, startTime: ago(5) })),
    canary: { currentBackgroundAnalysisRunStatus: { name: 'run', status: 'Inconclusive' } },
  },
};

function clientOf(change: object) {
  const patches = [];
  return {
    patches,
    get: async () => pausedCanary(change),
    list: async ({ resource }) => (resource.plural === 'pods' ? [] : [replicaSet('old', 1), replicaSet('new', 2)]),
    request: async () => ({ body: {} }),
    async patch(_target, { metadata: _metadata, ...patch }) {
      if (Object.keys(patch).length > 0) patches.push(patch);
      return applyMergePatch(pausedCanary(change), patch);
    },
  };
}

/** The patches that it made, or its refusal if it made none. */
async function outcome(change: object, action) {
  const client = clientOf(change);
  const refusal = await action(client).catch((error) => error.message);
  return client.patches.length > 0 ? client.patches : refusal;
}

describe('a dialog of the dashboard', () => {
  function confirm(verb: string, onScreen: object, meanwhile: object) {
    const { seen } = rolloutDetail(pausedCanary(onScreen), NOTHING_RELATED, [], NOW);
    return outcome(meanwhile, (client) => act({ client, named, request: { socket: {} }, log() {} }, { verb }, seen));
  }

  for (const verb of ['promote', 'promoteFull']) {
    it(`refuses ${verb} after a pause or an inconclusive run that it did not show`, async () => {
      expect(await confirm(verb, {}, PAUSED)).to.contain('paused by hand since');
      expect(await confirm(verb, {}, INCONCLUSIVE)).to.contain('inconclusive result since');
      expect(await confirm(verb, INCONCLUSIVE, INCONCLUSIVE)).to.be.an('array');
    });
  }

  it('promotes fully over a pause that it showed, and from a later step', async () => {
    const full = { status: { promoteFull: true } };
    expect(await confirm('promoteFull', PAUSED, PAUSED)).to.deep.equal([full, { spec: { paused: false } }]);
    expect(await confirm('promoteFull', {}, { status: { currentStepIndex: 3 } })).to.deep.equal([full]);
  });

  it('retries an inconclusive run, and not an abort that came after it', async () => {
    const [{ status }] = await confirm('retry', INCONCLUSIVE, INCONCLUSIVE);
    expect(status.canary).to.deep.equal({ currentBackgroundAnalysisRunStatus: null });
    const aborted = { status: { abort: true, abortedAt: ago(1), pauseConditions: null } };
    expect(await confirm('retry', INCONCLUSIVE, aborted)).to.contain('nothing was changed');
    expect(await confirm('retry', aborted, aborted)).to.deep.equal([{ status: { abort: false, promoteFull: null } }]);
  });
});

describe('an approver who may patch only the status', () => {
  it('leaves no full promotion behind when lifting a pause is forbidden', async () => {
    const result = await outcome(PAUSED, (client) => {
      const patch = (target, body, options) =>
        options?.subresource ? client.patch(target, body) : Promise.reject(new Error('forbidden'));
      return promote({ ...client, patch }, named, { promotion: 'full' });
    });
    expect(result).to.equal('forbidden');
  });
});

describe("a pipeline's approval", () => {
  it('passes no inconclusive background run', async () => {
    const approve = (client) => promote(client, named, { ifStep: 1 });
    expect(await outcome({}, approve)).to.deep.equal([{ status: { pauseConditions: [] } }]);
    expect(await outcome(INCONCLUSIVE, approve)).to.contain('inconclusive background analysis');
  });

  it("is not given the revision of another's canary", async () => {
    const report = async (image: string) =>
      (await followRelease(clientOf({}), named, { awaited: { images: [['app', image]] }, once: true }).next()).value;
    expect(await report('web:1')).to.include({ outcome: 'healthy', revision: 1 });
    expect(await report('web:2')).to.include({ outcome: 'awaitingApproval', revision: 2 });
    expect(await report('web:3')).to.include({ outcome: 'underWay', revision: undefined });
  });
});
