import { expect } from 'chai';
import { promote } from '../../cli/operations/promote.ts';
import { abort } from '../../cli/operations/requests.ts';
import type { RolloutView } from '../../cli/view/rollout-view.ts';
import { HASH_LABEL } from '../../controller/api/keys.ts';
import type { Workload } from '../../controller/api/objects.ts';
import type { Client } from '../../controller/kube/client.ts';
import {
  appImage,
  deployment,
  DEPLOYMENTS,
  eventually,
  parseManifests,
  PODS,
  proxyImage,
  rollout,
  ROLLOUTS,
  scenario,
  service,
  SERVICES,
  type TestNamespace,
} from '../support/index.ts';
import { plugin, pluginError, tryPlugin } from '../support/plugin.ts';

const STEPS = [{ setWeight: 50 }, { pause: {} }];

async function pauseAt(ns: TestNamespace, app: string): Promise<void> {
  await ns.apply(rollout({ steps: STEPS, app }));
  await ns.waitForPhase('web', 'Paused');
}

/** A client whose first patch is overtaken by `event`. */
function overtaken(client: Client, event: () => Promise<void>): Client {
  let pending: typeof event | undefined = event;
  const patch: Client['patch'] = async (...args) => {
    await pending?.();
    pending = undefined;
    return client.patch(...args);
  };
  return Object.assign(Object.create(client), { patch });
}

describe('the plugin in a release', () => {
  scenario('shows a canary, and promotes it', async (ns) => {
    await ns.deploy(rollout({ steps: STEPS }));
    const listing = ns.start(['kubectl', 'rollouts', 'list', 'ro', '-w', '--timestamps']);
    const page = ns.start(['kubectl', 'rollouts', 'get', 'ro', 'web', '-w']);
    await listing.waitForOutput(/Z +web +Canary +Healthy +2\/2 +100 +2\/2/);

    expect(await plugin(ns, `set image web proxy=${proxyImage('v2')}`)).to.equal('rollout "web" image updated');
    const waited = await tryPlugin(ns, 'status web --until approval --detailed-exit-code');
    expect(waited.code).to.equal(4);
    expect(waited.stdout).not.to.contain('Healthy');
    expect(waited.stdout).to.match(/Paused - CanaryPauseStep\n$/);
    await listing.waitForOutput(/web +Canary +Paused +1\/2 +50 /);
    await page.waitForOutput(/Paused[^]*proxy:v2 \(canary\)[^]*revision:2.*\n.*Healthy.*canary\n.*Running.*ready:2\/2/);

    const view: RolloutView = JSON.parse(await plugin(ns, 'get rollout web -o json'));
    expect(view).to.deep.include({ status: 'Paused', revision: 2, step: { index: 1, count: 2 }, setWeight: 50 });
    expect(await plugin(ns, 'promote web --if-revision 2')).to.equal("rollout 'web' promoted");
    expect(await plugin(ns, 'status web')).to.match(/^Healthy$/m);
    expect(await plugin(ns, 'history web')).to.contain(
      `~ spec.initContainers.proxy.image: "${proxyImage('v1')}" → "${proxyImage('v2')}"`,
    );
  });

  scenario('aborts, retries and promotes fully', async (ns) => {
    await ns.deploy(rollout({ steps: STEPS }));
    await pauseAt(ns, 'v2');
    const aborted = await tryPlugin(ns, 'abort absent web');
    expect(aborted).to.include({ code: 1, stdout: "rollout 'web' aborted\n" });
    expect(aborted.stderr).to.contain('"absent" not found');
    expect(await pluginError(ns, 'status web --until paused')).to.contain(
      'The rollout is in a degraded state with message: RolloutAborted',
    );
    expect(await pluginError(ns, 'promote web --if-revision 2')).to.contain('was aborted');

    expect(await plugin(ns, 'retry rollout web')).to.equal("rollout 'web' retried");
    expect(await plugin(ns, 'status web --until paused')).to.match(/Paused - CanaryPauseStep$/);
    expect(await plugin(ns, 'promote web --full')).to.equal("rollout 'web' fully promoted");
    await ns.waitForPhase('web', 'Healthy');
  });

  scenario('pauses and resumes without skipping a step, and names the sidecar that holds it', async (ns) => {
    await ns.deploy(rollout({ steps: STEPS }));
    await ns.apply(rollout({ steps: STEPS, proxy: 'v2-unready' }));
    const waiting = { status: { phase: 'Running', initContainerStatuses: [{ ready: false, started: true }] } };
    const { name } = (
      await ns.waitForAny(PODS, { ...waiting, spec: { initContainers: [{ image: proxyImage('v2-unready') }] } })
    ).metadata;
    const [, ready, status] = (await ns.kubectl('get', 'pod', name, '--no-headers')).split(/ +/);
    expect(await plugin(ns, 'get rollout web')).to.match(
      new RegExp(`${name} +Pod +◌ ${status} .*ready:${ready}  sidecar "proxy" is not ready`),
    );

    expect(await plugin(ns, 'pause web')).to.equal("rollout 'web' paused");
    await ns.waitForStatus('web', { phase: 'Paused', message: /manually paused/ });
    const promoted = await tryPlugin(ns, 'promote web');
    expect(promoted.stderr).to.equal('The release is still held: sidecar "proxy" is not ready in 1 of 1 pod\n');
    await ns.waitForStatus('web', { phase: 'Progressing', currentStepIndex: 0 });
  });

  scenario('lets no approval or abort land on a release that arrives between its read and its write', async (ns) => {
    await ns.deploy(rollout({ steps: STEPS }));
    await pauseAt(ns, 'v2');
    const web = { namespace: ns.name, name: 'web' };
    const attempts = [
      () =>
        promote(
          overtaken(ns.client, () => pauseAt(ns, 'v3')),
          web,
          { ifRevision: 2 },
        ),
      () =>
        abort(
          overtaken(ns.client, () => pauseAt(ns, 'v4')),
          web,
          { ifRevision: 3 },
        ),
      () =>
        promote(
          overtaken(ns.client, () => pauseAt(ns, 'v5')),
          web,
        ),
    ];
    const refusals = [];
    for (const attempt of attempts) refusals.push(await attempt().then(JSON.stringify, String));
    expect(refusals.join('\n')).to.match(/at revision 3, not 2.*\n.*at revision 4, not 3.*\n.*moved on/);
    expect(await pluginError(ns, 'abort web --if-revision 4')).to.contain('is at revision 5, not 4');
    await ns.barrier();
    expect((await ns.rollout()).status).to.include({ phase: 'Paused', currentStepIndex: 1 });
  });

  scenario('undoes to the old ReplicaSet, without what the controller added to it', async (ns) => {
    const canary = {
      stableMetadata: { labels: { role: 'stable' } },
      canaryMetadata: { annotations: { role: 'canary' } },
      antiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } },
    };
    await ns.deploy(rollout({ replicas: 1, canary }));
    const second = await ns.deploy(rollout({ replicas: 1, canary, app: 'v2' }));
    await ns.apply(rollout({ replicas: 1, canary, app: 'v3', steps: STEPS }));
    await ns.waitForPhase('web', 'Paused');

    expect(await plugin(ns, 'undo web')).to.equal("rollout 'web' undo");
    const { spec, status } = await ns.waitForPhase('web', 'Healthy');
    expect(status?.currentPodHash).to.equal(second.status?.currentPodHash);
    expect(await ns.replicaSets()).to.have.length(3);
    expect(spec.template?.metadata).to.deep.equal({ labels: { app: 'web' } });
    expect(spec.template?.spec).to.include({ dnsPolicy: 'ClusterFirst' }).and.not.have.property('affinity');

    expect(await plugin(ns, 'undo web --to-revision 4')).to.equal(
      'skipped rollback (current template already matches revision 4)',
    );
    expect(await pluginError(ns, 'undo web --to-revision 9')).to.contain(
      'unable to find specified revision 9 in history',
    );
  });

  scenario('converts a Deployment, releases through it, and ejects without a moment of no pods', async (ns) => {
    await ns.apply(deployment(), service('active'));
    const [converted] = parseManifests(await plugin(ns, 'convert deployment/web --workload-ref'));
    const strategy = { blueGreen: { activeService: 'active' } };
    const metadata = { name: 'web', annotations: { 'outrider/drain-seconds': '1' } };
    const first = await ns.deploy({ ...converted!, metadata, spec: { ...(converted!.spec as object), strategy } });
    await ns.waitFor(DEPLOYMENTS, 'web', { spec: { replicas: 0 } });

    expect(await plugin(ns, `set image web app=${appImage('v2')}`)).to.equal('deployment "web" image updated');
    await plugin(ns, 'status web');
    expect((await ns.rollout()).status?.stableRS).not.to.equal(first.status?.stableRS);
    await plugin(ns, 'undo web');
    await plugin(ns, 'status web');
    expect((await ns.rollout()).status?.stableRS).to.equal(first.status?.stableRS);

    const recording = await ns.record(ROLLOUTS, DEPLOYMENTS, SERVICES);
    expect(await plugin(ns, 'eject web')).to.equal(`rollout 'web' ejected; deployment "web" runs its pods`);
    await recording.always((moment) => {
      if (moment.all(ROLLOUTS).length > 0) return;
      expect(moment.all<Workload>(DEPLOYMENTS)[0]?.status?.availableReplicas).to.equal(2);
      expect(moment.all(SERVICES)[0]).not.to.have.nested.property(`spec.selector.${HASH_LABEL}`);
    });
    expect(await ns.list(ROLLOUTS)).to.deep.equal([]);
  });

  scenario('keeps the Rollout while its Deployment is not available', async (ns) => {
    const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    await ns.apply(
      deployment({ replicas: 0, app: 'v1-unready' }),
      rollout({ replicas: 1, spec: { template: null, workloadRef } }),
    );
    await ns.waitForStatus('web', { stableRS: /./ });
    expect(await pluginError(ns, 'eject web --timeout 1s')).to.contain('is not available yet, so the Rollout stays');
    expect(await ns.list(ROLLOUTS)).to.have.length(1);
  });

  scenario('status reports a workload that is missing, or was deleted', async (ns) => {
    const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    await ns.apply(rollout({ replicas: 1, spec: { template: null, workloadRef } }));
    expect(await pluginError(ns, 'status web')).to.match(/InvalidSpec.*not found/);
    await ns.apply(deployment({ replicas: 0 }));
    await ns.waitForPhase('web', 'Healthy');
    await ns.delete(DEPLOYMENTS, 'web');
    await ns.waitForPhase('web', 'Degraded');
    expect(await pluginError(ns, 'status web')).to.match(/InvalidSpec.*not found/);
  });

  scenario('adopts a paused canary from one controller, and releases it to finish there', async (ns) => {
    const steps = [...STEPS, { pause: {} }];
    await ns.deploy(rollout({ steps }));
    await ns.apply(rollout({ steps, app: 'v2' }));
    await ns.waitForPhase('web', 'Paused');
    const podNames = async (): Promise<string[]> => (await ns.pods()).map((pod) => pod.metadata.name);
    const before = await podNames();
    const adopter = await ns.startController();

    expect(await plugin(ns, `adopt web --instance-id ${ns.name}`)).to.equal("rollout 'web' adopted");
    await plugin(ns, 'promote web');
    await ns.waitForStatus('web', { phase: 'Paused', currentStepIndex: 2 });
    await eventually("the adopter's status write", () =>
      adopter.writes(ns.name).some((it) => it.resource.startsWith('rollouts')),
    );
    expect(await plugin(ns, `release web --instance-id ${ns.name}`)).to.equal("rollout 'web' released");
    await adopter.stop();
    expect(await podNames()).to.deep.equal(before);
    await plugin(ns, 'promote web');
    await ns.waitForPhase('web', 'Healthy');
  });

  scenario('runs a converted Deployment, and restarts its pods', async (ns) => {
    await ns.deploy(await plugin(ns, 'convert -f - --weights 20,50', JSON.stringify(deployment({ replicas: 1 }))));
    const [before] = await ns.pods();
    expect(await plugin(ns, 'restart web --in 1s')).to.equal("rollout 'web' restarts in 1s");
    await ns.waitForDeletion(PODS, before!.metadata.name);
    expect(await ns.replicaSets()).to.have.length(1);
  });
});
