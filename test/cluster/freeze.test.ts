import { expect } from 'chai';
import { CONFIG_MAPS } from '../../controller/api/resources.ts';
import { appImage, eventually, rollout, scenario } from '../support/index.ts';

describe('a freeze', () => {
  const steps = [{ setWeight: 50 }, { pause: {} }];

  scenario('holds a release, also of a later Rollout, lets one fix through, and ends with thaw', async (ns) => {
    expect(await ns.outrider('freeze', '--reason', 'checkout is down', '--until', '1h')).to.contain('are frozen until');
    await ns.deploy(rollout({ replicas: 2, steps }));
    await ns.outrider('set', 'image', 'web', `app=${appImage('v2')}`);
    const { status } = await ns.waitForStatus('web', { phase: 'Paused', message: /^UnderFreeze: checkout is down/ });
    expect(status).to.include({ currentStepIndex: 0 }).and.not.have.property('updatedReplicas');
    expect(status.message).to.match(/, by \S+, until /);
    expect(await ns.outrider('list', 'rollouts')).to.contain('Paused (freeze)');
    expect(await ns.outrider('list', 'freezes')).to.match(/InForce .* checkout is down/);
    expect(await ns.controller.metrics()).to.contain(
      `outrider_rollout_under_freeze{namespace="${ns.name}",name="web"} 1`,
    );
    const doctor = await ns.run(['outrider', 'doctor', '-n', ns.name, '--hand-back', 'v1.9']);
    expect(doctor.stdout).to.contain('would ignore this freeze: checkout is down');

    const early = await ns.run(['outrider', 'promote', 'web', '--ignore-freeze', '--reason', 'x', '--if-step', '1']);
    expect(early.stderr).to.contain('has not reached step 1');
    await ns.outrider('promote', 'web', '--ignore-freeze', '--reason', 'the fix');
    await ns.waitForStatus('web', { message: 'CanaryPauseStep', currentStepIndex: 1 });
    await ns.waitForEvent('FreezeIgnored', /lets revision 2 through a freeze: the fix/);
    const awaited = `outrider_rollout_awaiting_approval_seconds{namespace="${ns.name}",name="web"}`;
    await eventually('the metric of the approval', async () => (await ns.controller.metrics()).includes(awaited));

    await ns.outrider('set', 'image', 'web', `app=${appImage('v3')}`);
    await ns.waitForStatus('web', { message: /^UnderFreeze/, currentStepIndex: 0 });
    expect(await ns.outrider('thaw')).to.contain('lifted');
    await ns.waitForStatus('web', { message: 'CanaryPauseStep', currentStepIndex: 1 });
  });

  scenario("binds no other namespace from a team's own, whatever it asks for", async (ns) => {
    const team = await ns.cluster.namespace();
    ns.defer(() => team.dispose());
    await team.outrider('freeze', '-A', '--controller-namespace', team.name, '--reason', 'mine');
    await team.deploy(rollout({ replicas: 1, steps }));
    await team.outrider('set', 'image', 'web', `app=${appImage('v2')}`);
    await team.waitForStatus('web', { message: /^UnderFreeze: mine/ });
    expect((await team.list(CONFIG_MAPS)).map(({ data }) => data?.allNamespaces)).to.include('true');

    await ns.deploy(rollout({ replicas: 1, steps }));
    await ns.outrider('set', 'image', 'web', `app=${appImage('v2')}`);
    await ns.waitForStatus('web', { message: 'CanaryPauseStep' });
  });
});
