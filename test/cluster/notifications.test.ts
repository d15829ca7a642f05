import { expect } from 'chai';
import { NOTIFIED } from '../../controller/api/keys.ts';
import { eventually } from '../../hack/cluster/eventually.ts';
import { Inbox, notificationConfigMap, notificationSecret, subscribe } from '../support/inbox.ts';
import { deployment, proxyImage, rollout, ROLLOUTS, scenario } from '../support/index.ts';
import type { TestNamespace } from '../support/namespace.ts';
import { release } from '../support/releases.ts';

async function inboxFor(ns: TestNamespace): Promise<Inbox> {
  const inbox = await new Inbox().start();
  ns.defer(() => inbox.close());
  return inbox;
}

/** A trigger, and a template of the same name with this message. */
function saying(name: string, message: string, entry: object = {}): Record<string, unknown> {
  return { [`trigger.${name}`]: [{ ...entry, send: [name] }], [`template.${name}`]: { message } };
}

const setImage = (ns: TestNamespace, image: string): Promise<string> => ns.outrider('set', 'image', 'web', image);
const recordOf = async (ns: TestNamespace): Promise<string[]> =>
  Object.keys(JSON.parse((await ns.rollout()).metadata.annotations?.[NOTIFIED] ?? '{}')).filter(
    (key) => !key.includes(':hung:'),
  );
const REVISION = '{{index .rollout.metadata.annotations "rollout.argoproj.io/revision"}}';
const HEALTHY = { when: "rollout.status.phase == 'Healthy'" };

describe('notifications', () => {
  scenario(
    'follow a canary once each, past a dead endpoint and a broken template',
    { controller: false },
    async (ns) => {
      const [inbox, hung, refusing] = [await inboxFor(ns), await inboxFor(ns), await inboxFor(ns)];
      hung.respond = () => undefined;
      refusing.respond = (response, { headers }) => response.writeHead(401).end(`bad ${headers.authorization}`);
      await ns.apply(
        notificationSecret({ token: 'very-secret-token' }),
        notificationConfigMap({
          'service.webhook.hook': { url: inbox.url },
          'service.webhook.hung': { url: hung.url },
          'service.webhook.refusing': {
            url: refusing.url,
            headers: [{ name: 'Authorization', value: 'Bearer $token' }],
          },
          'service.discord': { token: '$token' },
          ...saying('on-rollout-updated', `updated ${REVISION}`),
          ...saying('on-rollout-step-completed', 'step {{add .rollout.status.currentStepIndex 1}}', {
            when: 'rollout.spec.replicas == 2',
          }),
          ...saying('on-rollout-paused', 'paused at {{.rollout.status.currentStepIndex}}', {
            when: "rollout.status.phase == 'Paused'",
          }),
          ...saying('on-rollout-completed', `completed ${REVISION}`),
          ...saying('on-rollout-resumed', '{{fail .secrets.token}}'),
        }),
      );
      const controller = await ns.startController();
      const triggers = ['updated', 'step-completed', 'paused', 'completed', 'resumed'].map((it) => `on-rollout-${it}`);
      const annotations = {
        ...subscribe('hook', ...triggers),
        // Its messages time out one by one, at times of their own, so it gets none of those that are counted below.
        ...subscribe('hung', ...triggers.filter((it) => it !== 'on-rollout-completed')),
        ...subscribe('refusing', 'on-rollout-completed'),
      };
      await ns.deploy(rollout({ annotations, steps: [{ setWeight: 50 }, { pause: {} }] }));
      // One write. `set image` makes two, and the controller's may then meet a conflict that is not its own doing.
      await release(ns, 'v2');
      await inbox.waitFor('paused');
      expect(await recordOf(ns)).to.have.lengthOf(1);
      await ns.outrider('promote', 'web');
      await inbox.waitFor('completed 2');
      expect(inbox.bodies()).to.deep.equal([
        'updated 1',
        'completed 1',
        'updated 2',
        'paused at 1',
        'step 1',
        'step 2',
        'completed 2',
      ]);
      await eventually('an empty record', async () => (await recordOf(ns)).length === 0);

      const counted = (name: string, reason: string, count: number): Promise<unknown> =>
        eventually(`${name} of ${reason}`, async () =>
          RegExp(`^${name}\\{.*reason="${reason}".*\\} ${count}$`, 'm').test(await controller.metrics()),
        );
      await counted('notification_send_error', 'RolloutCompleted', 2);
      await counted('notification_send_success', 'RolloutCompleted', 2);
      expect(refusing.received[0].headers.authorization).to.equal('Bearer very-secret-token');
      expect(controller.log())
        .to.include('401 bad *****')
        .and.include('template.on-rollout-resumed: message: line 1: fail: *****')
        .and.match(/service type \\"discord\\" is not supported/)
        .and.not.include('very-secret');
      expect(controller.writes(ns.name).filter((it) => it.resource === 'rollouts' && it.code === 409)).to.deep.equal(
        [],
      );
    },
  );

  scenario('are not sent again after a take-over, a crash or a change of leader', { controller: false }, async (ns) => {
    const inbox = await inboxFor(ns);
    await ns.apply(
      notificationConfigMap({
        'outrider.defaults': 'true',
        'service.webhook.hook': { url: inbox.url },
        ...saying('on-present', 'present', { when: 'true' }),
        ...saying('on-mark', 'mark {{.rollout.metadata.labels.mark}}', {
          when: 'rollout.metadata.labels.mark != nil',
          oncePer: 'rollout.metadata.labels.mark',
        }),
      }),
    );
    const first = await ns.startController({ leaderElect: true });
    // As Argo Rollouts leaves it.
    const record = { [NOTIFIED]: '{"on-present:[0].X_5TO4MPCKAyY0ipFgr6_IraRNs:hook:":1700000000}' };
    const annotations = { ...record, ...subscribe('hook', 'on-present', 'on-mark', 'on-rollout-held') };
    await ns.deploy(rollout({ annotations, steps: [{ setWeight: 50 }, { pause: {} }] }));
    await setImage(ns, `proxy=${proxyImage('v2-crashloop')}`);
    await ns.waitForEvent('RolloutHeld');
    /** A recipient's messages keep their order, so whatever was due before the mark has come when it has. */
    const mark = async (value: string): Promise<void> => {
      await ns.patch(ROLLOUTS, 'web', { metadata: { labels: { mark: value } } });
      await inbox.waitFor(`mark ${value}`);
    };
    await inbox.waitFor('on-rollout-held');
    await mark('a');

    const second = await ns.startController({ leaderElect: true });
    await first.stop();
    await eventually('the hold to be seen again', () => second.log().includes('RolloutHeld'));
    await mark('b');
    await second.kill();
    await ns.startController();
    await mark('c');

    const [held, ...rest] = inbox.bodies();
    expect(rest).to.deep.equal(['mark a', 'mark b', 'mark c']);
    expect(JSON.parse(held)).to.include({ name: 'web', revision: '2', trigger: 'on-rollout-held' });
    expect(JSON.parse(held).message).to.match(/sidecar "proxy" (is crash-looping|has exited)/);
  });

  scenario(
    'announce no success for a referenced Deployment that never gets ready',
    { controller: false },
    async (ns) => {
      const inbox = await inboxFor(ns);
      const image = 'rollout.spec.template.spec.containers[0].image';
      const healthy = `${HEALTHY.when} && rollout.status.observedGeneration == string(rollout.metadata.generation)`;
      const settings = (more = {}) =>
        notificationConfigMap({
          'service.webhook.hook': { url: inbox.url },
          ...saying('on-up', `up ${REVISION}`, {
            when: healthy,
            oncePer: `${image} + rollout.metadata.annotations["rollout.argoproj.io/revision"]`,
          }),
          ...saying('on-moving', `moving ${REVISION}`, {
            when: `rollout.status.stableRS != nil && rollout.status.stableRS != rollout.status.currentPodHash`,
          }),
          ...more,
        });
      await ns.apply(settings(), deployment({ replicas: 0 }));
      const first = await ns.startController();
      const spec = { template: null, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
      await ns.deploy(rollout({ annotations: subscribe('hook', 'on-up', 'on-moving', 'on-late'), spec }));
      await inbox.waitFor('up 1');

      // A restart changes nothing in a settled Rollout, and its conditions are still judged once its workload is read.
      await first.stop();
      await ns.apply(settings(saying('on-late', 'late', { when: `${image} != ''` })));
      await ns.startController();
      await inbox.waitFor('late');
      await ns.apply(deployment({ replicas: 0, app: 'v2-unready' }));
      await inbox.waitFor('moving');
      expect(inbox.bodies().map((it) => it.replace(/moving.*/, 'moving'))).to.deep.equal(['up 1', 'late', 'moving']);
    },
  );

  scenario("keep the controller's Secret from a self-service template", { controller: false }, async (ns) => {
    const inbox = await inboxFor(ns);
    const home = await ns.cluster.namespace({ controller: false });
    ns.defer(() => home.dispose());
    await home.apply(
      notificationSecret({ admin: 'admin-secret' }),
      notificationConfigMap({
        'service.webhook.central': { url: `${inbox.url}/$admin` },
        ...saying('on-up', 'central', HEALTHY),
      }),
    );
    await ns.startController({ args: ['--self-service-notification-enabled'], env: { POD_NAMESPACE: home.name } });
    await ns.deploy(rollout({ annotations: { ...subscribe('central', 'on-up'), ...subscribe('team', 'on-up') } }));
    await inbox.waitFor('central');
    await ns.apply(notificationSecret({ own: 'team-secret' }));
    await ns.apply(
      notificationConfigMap({
        'service.webhook.team': { url: `${inbox.url}/$admin` },
        ...saying('on-up', '{{.secrets}}', { when: `${HEALTHY.when} && secrets.own != nil` }),
      }),
    );
    await inbox.waitFor('map[');
    expect(inbox.received.map(({ path, body }) => [path, body])).to.deep.equal([
      ['/admin-secret', 'central'],
      ['/$admin', 'map[own:team-secret]'],
    ]);
    expect((await recordOf(ns)).map((key) => key.replace(/\[0\][^:]+/, '_'))).to.have.members([
      'on-up:_:central:',
      `${ns.name}:on-up:_:team:`,
    ]);
  });

  scenario('are listed, rendered and test-sent from the command line', async (ns) => {
    const inbox = await inboxFor(ns);
    await ns.apply(
      notificationSecret({ path: 'hidden-path' }),
      notificationConfigMap({
        'service.webhook.hook': { url: `${inbox.url}/$path` },
        ...saying('on-up', '{{.rollout.metadata.name}} {{.secrets.path}}', HEALTHY),
      }),
    );
    await ns.deploy(rollout({ annotations: subscribe('hook', 'on-up') }));
    const run = (...args: string[]) => ns.run(['outrider', 'notifications', ...args, `--config-namespace=${ns.name}`]);
    const [settings, subscriptions, rendered, sent, refused] = await Promise.all([
      run('list'),
      run('list', 'web'),
      run('render', 'on-up', 'web'),
      run('send', 'on-up', 'web', '--recipient=hook'),
      run('send', 'on-up', 'web', '--recipient=slack:ops'),
    ]);
    expect(settings.stdout)
      .to.match(/^hook +webhook$/m)
      .and.match(/^on-up +on-up +rollout.status/m);
    expect(subscriptions.stdout).to.match(/^on-up +hook +true$/m);
    expect(rendered.stdout).to.equal('message: web *****\n');
    expect(sent, sent.stderr).to.include({ code: 0, stdout: 'sent on-up to hook\n' });
    expect(inbox.bodies('/hidden-path')).to.deep.equal(['web hidden-path']);
    expect(refused.code).to.equal(1);
    expect(refused.stderr).to.include('there is no service "slack"');
  });
});
