import { expect } from 'chai';
import { appImage, EVENTS, rollout, scenario } from '../support/index.ts';
import { waitForPause } from '../support/releases.ts';

const RBAC = 'rbac.authorization.k8s.io';
const rule = (apiGroup, resource, ...verbs) => ({ apiGroups: [apiGroup], resources: [resource], verbs });
const APPROVE = [rule('argoproj.io', 'rollouts', 'get'), rule('argoproj.io', 'rollouts/status', 'patch')];
const RELEASE = [...APPROVE, rule('argoproj.io', 'rollouts', 'patch', 'update'), rule('apps', 'replicasets', 'list')];

function user(name, rules) {
  const [apiVersion, metadata] = [`${RBAC}/v1`, { name }];
  const roleRef = { apiGroup: RBAC, kind: 'Role', name };
  return [
    { apiVersion, kind: 'Role', metadata, rules },
    { apiVersion, kind: 'RoleBinding', metadata, roleRef, subjects: [{ kind: 'User', name }] },
  ];
}

describe('the timeline', () => {
  scenario('names each user and reason, after a restart and without events', { controller: false }, async (ns) => {
    const controller = await ns.startController();
    const steps = [{ setWeight: 50 }, { pause: {} }, { pause: {} }, { pause: {} }];
    await ns.deploy(...user('ana', RELEASE), ...user('bob', APPROVE), rollout({ steps, proxy: false }));
    const as = (name, reason, line) => ns.outrider(...line.split(' '), '--as', name, '--reason', reason);
    const long = `zu viele Fehler für ${'x'.repeat(150)}`;

    await as('ana', 'ticket 7', `set image web app=${appImage('v2')}`);
    await waitForPause(ns, 1);
    await as('bob', long, 'promote web');
    await waitForPause(ns, 2);
    expect((await ns.run(['outrider', 'pause', 'web', '--as', 'bob'])).stderr).to.contain('forbidden');
    await as('ana', 'lunch', 'pause web');
    await ns.waitForStatus('web', {});
    await as('ana', 'back', 'resume web');
    await as('bob', 'hurry', 'promote web --skip-current-step');
    await waitForPause(ns, 3);
    await as('ana', long, 'abort web');
    await ns.waitForPhase('web', 'Degraded');
    await ns.barrier();
    expect(await ns.outrider('history', 'web')).to.contain(`by ana: ${long}`);
    expect(controller.log()).to.match(/timeline=stepSkipped .*revision=2 .*step=2 by=bob why=hurry/);

    await controller.kill();
    await ns.kubectl(
      'patch',
      'rollout/web',
      '--subresource=status',
      '--type=merge',
      '-p',
      '{"status":{"abort":false}}',
    );
    await ns.startController();
    await waitForPause(ns, 1);
    await as('bob', 'fine', 'promote web --full');
    await ns.waitForPhase('web', 'Healthy');
    await as('ana', 'not fine', 'rollback web');
    await ns.waitForPhase('web', 'Healthy');
    await ns.kubectl('delete', '--raw', `/api/v1/namespaces/${ns.name}/${EVENTS.plural}`);

    const { items } = JSON.parse(await ns.outrider('history', 'web', '--timeline', '-o', 'json'));
    expect(items.filter(({ by }) => by).map((it) => [it.revision, it.event, it.by, it.why])).to.deep.equal([
      [1, 'started', 'apply', undefined],
      [2, 'started', 'ana', 'ticket 7'],
      [2, 'approved', 'bob', `${long.slice(0, 103)}...`],
      [2, 'pausedByUser', 'ana', 'lunch'],
      [2, 'resumed', 'ana', 'back'],
      [2, 'stepSkipped', 'bob', 'hurry'],
      [2, 'aborted', 'ana', long],
      [2, 'retried', 'kubectl-patch', undefined],
      [2, 'gatesSkipped', 'bob', 'fine'],
      [2, 'rolledBack', 'ana', 'not fine'],
      [3, 'restored', 'ana', 'not fine'],
    ]);
    expect(await ns.outrider('history', 'web', '--timeline')).to.match(/Z +2 +step skipped +2 +bob +hurry\n/);
  });
});
