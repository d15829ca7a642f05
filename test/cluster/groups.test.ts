import { expect } from 'chai';
import { startDashboard } from '../support/dashboard.ts';
import { appImage, rollout, ROLLOUTS, scenario, service, type TestNamespace } from '../support/index.ts';
import { region, sees, useChromium } from '../support/page.ts';

const GATED = [{ setWeight: 50 }, { pause: {} }];
const member = (name: string, options = {}, after?: string) =>
  rollout({
    name,
    replicas: 1,
    proxy: false,
    annotations: { 'outrider/group': 'shop', ...(after && { 'outrider/after': after }) },
    ...options,
  });

const setImage = (ns: TestNamespace, name: string, tag: string) =>
  ns.patch(ROLLOUTS, name, [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: appImage(tag) }], {
    type: 'json',
  });

describe('a group', () => {
  const open = useChromium();

  scenario('is stopped, retried, promoted and rolled back as one, and shown together', async (ns) => {
    await ns.apply(service('site', 'site'));
    await ns.deploy(member('api', { steps: GATED }));
    await Promise.all(
      [
        member('site', { blueGreen: { activeService: 'site' } }),
        member('worker', {}, 'api'),
        rollout({ name: 'mail', replicas: 1, proxy: false }),
      ].map((it) => ns.deploy(it)),
    );
    for (const name of ['api', 'site', 'worker']) await setImage(ns, name, 'v2');
    const waited = await ns.outrider('status', '--group', 'shop', '--until', 'approval');
    expect(waited).to.contain('site: Paused - WaitingForGroup: "api" has not passed its last gate');
    expect(waited).to.contain('worker: Paused - WaitingForGroup: it starts after the promotion of "api"');

    const page = await open(ns, (await startDashboard(ns, ['-n', ns.name])).address);
    await page.getByLabel('Namespace').selectOption(ns.name);
    await sees(page.locator('.row').nth(3), 'mail');
    expect(await page.locator('.row .name strong').allTextContents()).to.deep.equal(['api', 'site', 'worker', 'mail']);
    await page.locator('.row').first().click();
    await sees(region(page, 'Group'), 'Waits for group');

    await ns.outrider('abort', 'api');
    await sees(region(page, 'Group'), 'Stopped with its group, since "api" is aborted');
    await page.close();
    const failed = await ns.run(['outrider', 'status', 'site', '--group', '--detailed-exit-code', '-o', 'json']);
    expect(failed.code).to.equal(2);
    expect(JSON.parse(failed.stdout)).to.include({ group: 'shop', outcome: 'degraded' });
    expect(failed.stderr).to.contain('degraded state with message: api: RolloutAborted');
    const refused = await ns.run(['outrider', 'promote', '--group', 'shop', '--full']);
    expect(refused.stderr).to.contain("rollout 'api' is aborted; nothing was changed");
    const doctor = await ns.run(['outrider', 'doctor', '-n', ns.name, '--hand-back', 'v1.9']);
    expect(doctor.stdout).to.contain('without its group "shop", which holds it now');

    await ns.outrider('retry', 'rollout', '--group', 'shop');
    await ns.outrider('status', '--group', 'shop', '--until', 'approval');
    expect(await ns.outrider('promote', '--group', 'shop')).to.equal("rollout 'api' promoted\n");
    await ns.outrider('status', '--group', 'shop');

    const back = await ns.outrider('rollback', '--group', 'shop');
    expect(back.match(/'\w+' rolled back to revision 1/g)).to.have.length(3);
    expect(back).to.match(/^rollout 'worker'/);
    await ns.outrider('status', '--group', 'shop');
    const again = await ns.run(['outrider', 'rollback', '--group', 'shop']);
    expect(again.stderr).to.contain('has no release that is left to roll back');
  });

  scenario('has members of two controllers, and watches a namespace only once that has a member', async (ns) => {
    await ns.deploy(member('api', { steps: GATED }));
    const own = await ns.startController();
    const watches = () =>
      own
        .requests()
        .filter(
          (it) =>
            it.resource === 'rollouts' &&
            it.verb === 'list' &&
            it.namespace === ns.name &&
            !it.uri.includes('labelSelector'),
        );
    await ns.deploy(rollout({ name: 'site', replicas: 1, proxy: false }));
    expect(watches()).to.deep.equal([]);
    await ns.apply(member('site'));

    await setImage(ns, 'api', 'v2');
    await setImage(ns, 'site', 'v2');
    await ns.waitForStatus('site', { message: /^WaitingForGroup: "api" has not passed/ });
    expect(watches()).to.not.deep.equal([]);
    await ns.patch(ROLLOUTS, 'api', { status: { abort: true } }, { subresource: 'status' });
    await ns.waitForStatus('site', { message: /since "api" is aborted/ });
    await setImage(ns, 'api', 'v3');
    await ns.waitForStatus('site', { message: /^WaitingForGroup/ });
    expect(await ns.outrider('abort', '--group', 'shop')).to.equal("rollout 'api' aborted\nrollout 'site' aborted\n");
    await ns.waitForStatus('site', { message: /stays rejected/ });
  });
});
