import { expect } from 'chai';
import type { AdmissionRequest } from '../../../controller/admission/admission.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { INSTANCE_ID_LABEL } from '../../../controller/api/keys.ts';
import { DEFAULT_SETTINGS, settingsFrom } from '../../../controller/api/settings.ts';
import { Thread } from '../../../controller/engine/thread.ts';
import type { TemplateVerdict } from '../../../controller/pods/template/verdict.ts';
import { newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import {
  DRY_RUN_WAIT_MS,
  Reviewer,
  SCHEMA_WAIT_MS,
  type ReviewerOptions,
} from '../../../controller/server/webhook/review.ts';
import { COSTLY_OBJECTS } from '../../../hack/bench/controller/costly-objects.ts';
import { rollout } from '../../support/builders.ts';
import { ManualClock } from '../../support/manual-clock.ts';

const never = () => new Promise<never>(() => undefined);
const schema = () => Promise.resolve(newestPodSchema());
const answering = (verdict: TemplateVerdict) => ({
  checker: { schema, checkReplicaSet: () => Promise.resolve(verdict) },
});

async function review(request: Omit<AdmissionRequest, 'uid'>, options: Partial<ReviewerOptions> = {}) {
  const clock = new ManualClock();
  const checker = { schema, checkReplicaSet: never };
  const reviewer = new Reviewer({ checker, clock, thread: new Thread(clock), settings: DEFAULT_SETTINGS, ...options });
  const answer = reviewer.review({ uid: 'u', ...request });
  await clock.advance(SCHEMA_WAIT_MS + DRY_RUN_WAIT_MS);
  return answer;
}

const bad = rollout({ steps: [{ setWeight: 101 }] });
const badWith = (metadata: object) => applyMergePatch(bad, { metadata });
const steps = (...weights: number[]) => rollout({ steps: weights.map((setWeight) => ({ setWeight })) });
const typo = rollout({ podSpec: { hostNetwerk: true } });
const badName = rollout({ podSpec: { hostname: 'A_B' } });
const ownedRun = { ...badWith({ ownerReferences: [{ kind: 'Rollout', controller: true }] }), kind: 'AnalysisRun' };
const policy = { severity: 'error', code: 'RefusedByServer', path: [], message: 'denied the request' } as const;

describe('Reviewer', function () {
  this.timeout(30_000);

  it('admits what it cannot check within the budget, and says so', async () => {
    const [object] = COSTLY_OBJECTS.conditions('shop', 'http://127.0.0.1:1');
    for (const metric of object.spec.metrics) metric.provider = { prometheus: { query: 'up' } };
    const { allowed, warnings } = await review({ object });
    expect([allowed, warnings?.join()]).to.deep.equal([
      true,
      'Outrider has not checked this object: that takes more than the budget of 400000 steps. Run `outrider lint` on it',
    ]);
  });

  it('refuses a spec of too many values', async () => {
    const { status } = await review({ object: steps(...new Array(13_000).fill(50)) });
    expect(status?.message).to.include('has more than the budget of 25000 values');
  });

  const deleting = (spec = {}) => {
    const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    return { operation: 'DELETE', oldObject: rollout({ spec: { template: null, workloadRef, ...spec } }) };
  };
  const deploymentAt = (replicas: number) => ({ client: { find: () => Promise.resolve({ spec: { replicas } }) } });

  // prettier-ignore
  const cases: [string, Omit<AdmissionRequest, 'uid'>, 'refused' | 'warned' | 'silent', Partial<ReviewerOptions>?][] = [
    ['lets a good Rollout in', { object: rollout() }, 'silent'],
    ['refuses a bad one', { object: bad }, 'refused'],
    ['refuses an update that adds a problem', { object: bad, oldObject: rollout() }, 'refused'],
    ['warns of a problem that an update leaves as it was', { object: steps(101, 5), oldObject: bad }, 'warned'],
    ['knows that problem after it has moved down a list', { object: steps(5, 101), oldObject: bad }, 'warned'],
    ['refuses a second problem of the same kind', { object: steps(101, 101), oldObject: bad }, 'refused'],
    ['says nothing of an update to other metadata', { object: badWith({ annotations: { a: 'b' } }), oldObject: bad }, 'silent'],
    ['judges an update to a setting', { object: badWith({ annotations: { 'outrider/no-data': 'x' } }), oldObject: bad }, 'refused'],
    ['leaves status alone', { object: bad, subResource: 'status' }, 'silent'],
    ['leaves a deletion alone', { object: null, oldObject: bad }, 'silent'],
    ['warns of deleting a Rollout whose Deployment is at 0', deleting(), 'warned', deploymentAt(0)],
    ['says nothing if the Deployment has pods', deleting(), 'silent', deploymentAt(1)],
    ['says nothing if the Rollout has none', deleting({ replicas: 0 }), 'silent', deploymentAt(0)],
    ["says nothing of another instance's deletion", deleting(), 'silent', { ...deploymentAt(0), instanceId: 'a' }],
    ['lets a deletion through when the Deployment cannot be read in time', deleting(), 'silent', { client: { find: never } }],
    ['leaves an object alone that is being deleted', { object: badWith({ deletionTimestamp: '2026-01-01T00:00:00Z' }) }, 'silent'],
    ["leaves the controller's own runs alone", { object: ownedRun }, 'silent'],
    ["leaves another instance's objects alone", { object: badWith({ labels: { [INSTANCE_ID_LABEL]: 'b' } }) }, 'silent'],
    ['leaves unlabelled objects alone when it has an instance id', { object: bad }, 'silent', { instanceId: 'a' }],
    ['leaves other namespaces alone when it is namespaced', { object: badWith({ namespace: 'b' }) }, 'silent', { watchedNamespace: 'a' }],
    ['refuses a typo by the schema when the dry run is late', { object: typo }, 'refused'],
    ['only warns of it under --compat=argo', { object: typo }, 'warned', { settings: settingsFrom({ compat: 'argo' }) }],
    ["only warns of it without the cluster's schema", { object: typo }, 'warned', { checker: { schema: never, checkReplicaSet: never } }],
    ['lets the API server overrule our rules for pods', { object: badName }, 'silent', answering({ problems: [], lost: [] })],
    ["does not take a policy's objection for a verdict", { object: rollout({ podSpec: { schedulingGroup: { podGroupName: 'a' } } }) }, 'warned', answering({ problems: [policy], lost: [] })],
  ];
  for (const [behaviour, request, want, options] of cases) {
    it(behaviour, async () => {
      const { allowed, warnings } = await review(request, options);
      expect(allowed ? (warnings ? 'warned' : 'silent') : 'refused').to.equal(want);
    });
  }

  it('lists every problem with its path, up to a limit', async () => {
    const { status } = await review({ object: steps(...Array<number>(25).fill(101)) });
    expect(status).to.include({ code: 422, reason: 'Invalid' });
    expect(status?.message).to.contain('steps[19].setWeight').and.contain('and 5 more');
  });
});
