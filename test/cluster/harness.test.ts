// The checks that other tests lean on must be able to fail.
import { expect } from 'chai';
import { PODS, rollout, ROLLOUTS, scenario } from '../support/index.ts';

const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => 'it passed',
    (error) => `${error.message} ${error.actual}`,
  );

describe('the test harness', () => {
  scenario("runs the controller without an administrator's rights", async (ns) => {
    const may = async (...what: string[]) =>
      (
        await ns.run(['kubectl', 'auth', 'can-i', ...what], { env: { KUBECONFIG: ns.controller.access.kubeconfig } })
      ).stdout.trim();
    expect(await Promise.all([may('update', 'pods'), may('patch', 'pods'), may('get', 'crd')])).to.deep.equal([
      'yes',
      'no',
      'no',
    ]);
  });

  scenario("sees the controller's writes by the time a barrier is passed", async (ns) => {
    await ns.deploy(rollout());
    await ns.expectNoWrites();
    const scale = () => ns.patch(ROLLOUTS, 'web', { spec: { replicas: 3 } });
    expect(await failureOf(ns.expectNoWrites(scale))).to.match(
      /the controller's writes.*replicasets.*ScalingReplicaSet/s,
    );
  });

  scenario('keeps the shared controller off a namespace that has its own', { controller: false }, async (ns) => {
    const own = await ns.startController();
    await ns.deploy(rollout());
    await own.restart();
    await ns.expectNoWrites();
    expect(own.writes(ns.name)).not.to.be.empty;
    expect((await ns.cluster.controller()).writes(ns.name)).to.deep.equal([]);
  });

  scenario('leaves no pod behind for the controllers of later tests to list', async (ns) => {
    await ns.deploy(rollout());
    await ns.dispose();
    await ns.waitForList(PODS, []);
  });

  scenario('shows the last state when a wait is in vain', async (ns) => {
    await ns.deploy(rollout({ replicas: 0 }));
    const waited = await failureOf(ns.waitForPhase('web', 'Degraded', { timeoutMs: 5000 }));
    expect(waited).to.match(/in vain for the status of Rollout web to match {"phase":"Degraded"}.*"phase":"Healthy"/s);
  });
});
