import { expect } from 'chai';
import type { Page } from 'playwright-core';
import { createControllerAccount } from '../../hack/cluster/role.ts';
import { comparison, ComparisonPlayer } from '../support/comparison.ts';
import { startDashboard } from '../support/dashboard.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import {
  ANALYSIS_RUNS,
  appImage,
  freePort,
  proxyImage,
  rollout,
  ROLLOUTS,
  scenario,
  writeKubeconfig,
  type TestNamespace,
} from '../support/index.ts';
import { MetricService } from '../support/metric-service.ts';
import { button, confirm, enterToken, region, sees, useChromium } from '../support/page.ts';

const GATED = [{ setWeight: 50 }, { pause: {} }];
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

const setImage = (ns: TestNamespace, image: string, name = 'web') =>
  ns.patch(ROLLOUTS, name, [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: image }], {
    type: 'json',
  });

describe('the dashboard', () => {
  const open = useChromium();

  async function openRollout(ns: TestNamespace): Promise<Page> {
    const { base, token } = await startDashboard(ns);
    return open(ns, `${base}rollout/${ns.name}/web/#token=${token}`);
  }

  scenario('draws both sides of a comparison', async (ns) => {
    const name = 'errors';
    const metrics = [comparison({ prometheus: { address: 'http://127.0.0.1:1' } }, { name, initialDelay: '1h' })];
    const steps = [{ setWeight: 50 }, { analysis: { templates: [{ templateName: name }] } }];
    await ns.apply({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name },
      spec: { metrics },
    });
    await ns.deploy(rollout({ steps }));
    await ns.apply(rollout({ steps, app: 'v2' }));
    const [run] = await ns.waitForList(ANALYSIS_RUNS, (runs) => runs[0]?.status !== undefined);
    const played = await new ComparisonPlayer([comparison({}, { name })], (side, second) => ({
      bad: side === 'canary' ? 14 + (second % 7) : 8 + (second % 11) / 2,
      total: 1000,
    })).play();
    await ns.patch(ANALYSIS_RUNS, run.metadata.name, { status: played.run.status });

    const page = await openRollout(ns);
    const chart = page.getByRole('img', { name: /^errors: stable [\d.%, ]+; canary [\d.%, ]+$/, includeHidden: true });
    await chart.waitFor({ state: 'attached' });
    await sees(page, /The canary is worse than stable: in \d+ windows the canary had/);
    const heights = (side: string) =>
      chart.locator(`.${side} circle`).evaluateAll((dots) => dots.map((dot) => Number(dot.getAttribute('cy'))));
    expect(await heights('canary')).to.have.length(played.result.measurements.length);
    expect(Math.max(...(await heights('canary')))).to.be.below(Math.min(...(await heights('stable'))));
  });

  scenario('shows which sidecar blocks a canary, promotes it, aborts another and rolls back', async (ns) => {
    await ns.deploy(rollout({ name: 'api', replicas: 1 }));
    await ns.deploy(rollout({ steps: GATED }));
    const page = await open(ns, (await startDashboard(ns, ['-n', ns.name])).address);
    await ns.apply(rollout({ steps: GATED, proxy: 'v2-nopull' }));
    await sees(page.locator('.row').first(), 'sidecar "proxy" cannot pull');
    expect(await page.locator('.row .name strong').allTextContents()).to.deep.equal(['web', 'api']);
    expect(await page.locator('.row .badge').allTextContents()).to.deep.equal(['Held', 'Healthy']);

    await page.getByRole('searchbox').fill('proxy:v2-nopull held');
    await sees(page, /^1 of \d+,/);
    await page.getByRole('searchbox').blur();
    for (const key of ['/', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    await sees(region(page, 'Revision 2').locator('.problem'), 'sidecar "proxy" cannot pull');
    expect(page.url()).to.match(new RegExp(`/rollouts/rollout/${ns.name}/web$`));
    expect(await page.locator('del, ins').allTextContents()).to.deep.equal([proxyImage('v1'), proxyImage('v2-nopull')]);
    await sees(region(page, 'Log'), 'It has not started');

    await ns.setImageBehaviour(proxyImage('v2-nopull'), 'ready');
    await sees(page, 'Needs approval');
    await sees(region(page, 'Traffic'), '50% canary');
    await confirm(page, 'Promote');
    await sees(page.locator('h1'), 'Healthy');
    await sees(region(page, 'Events'), 'RolloutCompleted');

    await confirm(page, 'Set image');
    await sees(page, 'Nothing changed: web already has that image.');
    await button(page, 'Set image').click();
    await page.getByRole('textbox', { name: 'Image' }).fill(appImage('v3'));
    await page.keyboard.press('Enter');
    await sees(page, 'Needs approval');
    await confirm(page, 'Abort');
    await sees(page.locator('h1'), 'Degraded');
    await button(region(page, 'Revision 1'), 'Roll back').click();
    const dialog = page.getByRole('dialog');
    expect(await dialog.locator('ins').allTextContents()).to.deep.equal([appImage('v1'), proxyImage('v1')]);
    await sees(dialog, 'No step, pause or analysis will run');
    await dialog.getByRole('checkbox').uncheck();
    await sees(dialog, 'every step, pause and analysis will run');
    await button(dialog, 'Cancel').click();
    await confirm(page, 'Roll back', page.locator('.heading'));
    await sees(page, 'web was rolled back to revision 2.');
    await sees(page.locator('h1'), 'Healthy');
    const { containers, initContainers } = (await ns.rollout()).spec.template.spec;
    expect([containers[0].image, initContainers[0].image]).to.deep.equal([appImage('v1'), proxyImage('v2-nopull')]);
  });

  scenario('refuses a promotion once the step or the revision on screen is past', async (ns) => {
    // Under this policy the command line would let a full promotion override an abort.
    const annotations = { 'outrider/compat': 'argo' };
    await ns.deploy(rollout({ steps: [{ pause: {} }, { pause: {} }], annotations }));
    await setImage(ns, appImage('v2'));
    const page = await openRollout(ns);
    const dialog = page.getByRole('dialog');
    await sees(page, 'Needs approval');
    await button(page, 'Promote').click();
    await ns.outrider('promote', 'web');
    await ns.waitForStatus('web', { currentStepIndex: 1, pauseConditions: [{ reason: 'CanaryPauseStep' }] });
    await button(dialog, 'Promote').click();
    await sees(dialog, "Refused: rollout 'web' has moved on to step 2; nothing was changed");

    await setImage(ns, appImage('v3'));
    await ns.waitForStatus('web', { currentStepIndex: 0, phase: 'Paused' });
    await button(dialog, 'Promote').click();
    await sees(dialog, "Refused: rollout 'web' is at revision 3, not 2; nothing was changed");
    await ns.barrier();
    expect((await ns.rollout()).status).to.include({ currentStepIndex: 0, phase: 'Paused' });

    await button(dialog, 'Cancel').click();
    await sees(page.locator('.heading'), 'revision 3');
    await button(page, 'Promote fully').click();
    await ns.patch(ROLLOUTS, 'web', { status: { abort: true } }, { subresource: 'status' });
    await button(dialog, 'Promote fully').click();
    await sees(dialog, /Refused: .*aborted/);
  });

  scenario('tells of an API server that hangs, and of a refusal that comes after Esc', async (ns) => {
    await ns.deploy(rollout({ replicas: 1 }));
    const proxy = await FaultProxy.start(ns.cluster.access);
    ns.defer(() => proxy.close());
    const { base, token } = await startDashboard(ns, [`--server=${proxy.url}`]);
    const page = await open(ns, `${base}rollout/${ns.name}/web#token=${token}`);
    await button(page, 'Restart').click();
    let answer;
    const hang = new Promise((resolve) => (answer = resolve));
    proxy.fault = ({ verb }) => ({ before: () => hang, refuse: verb === 'patch' ? 403 : undefined });
    await button(page.getByRole('dialog'), 'Restart').click();
    await button(page, 'Sending…').waitFor();
    await page.keyboard.press('Escape');
    await sees(page.locator('.toast'), 'Restart: web. Sending…');
    await sees(page.getByRole('alert'), 'the API server does not answer');
    await page.getByRole('link', { name: 'Rollouts' }).click();
    answer();
    await sees(page.locator('.toast'), /Restart: web. Refused: fault \d+ of the test/);
    await sees(page, /^Live$/);
  });

  scenario('returns from a row to the same place in the list', { controller: false }, async (ns) => {
    await ns.apply(...Array.from({ length: 24 }, (_, index) => rollout({ name: `web-${index + 10}`, replicas: 0 })));
    const { address } = await startDashboard(ns, ['-n', ns.name]);
    const page = await open(ns, address, { viewport: { width: 1000, height: 300 } });
    await page.getByRole('searchbox').fill('canary');
    await sees(page, /^24 of/);
    await page.evaluate('scrollTo(0, 1500)');
    const place = () => page.evaluate('[location.search, scrollY, document.activeElement.href]');
    await page.getByRole('link', { name: 'web-31' }).focus();
    const before = await place();
    for (const back of [() => page.goBack(), () => page.getByRole('link', { name: 'Rollouts' }).click()]) {
      await page.keyboard.press('Enter');
      await sees(page.locator('h1'), 'web-31');
      await back();
      await page.locator('.row:focus').waitFor();
      expect(await place()).to.deep.equal(before);
    }
  });

  scenario('plots an analysis, counts a pause down, shows markup as text, and runs the other actions', async (ns) => {
    const metrics = await MetricService.start(ns);
    metrics.answer('errors', 0.02);
    const steps = [{ analysis: { templates: [{ templateName: 'errors' }] } }, { pause: { duration: '1h' } }];
    await ns.apply(metrics.template('errors', { name: MARKUP }));
    await ns.deploy(rollout({ replicas: 1, steps }));
    const template = { metadata: { annotations: { note: MARKUP } } };
    await ns.apply(rollout({ replicas: 1, steps, spec: { template } }));
    const page = await openRollout(ns);
    await sees(region(page, 'Steps'), /5\dm \d+s left/);
    await page.getByRole('img', { name: `${MARKUP}: 0.02; limit 0.1, 0.5` }).waitFor();
    expect(await page.locator('ins, figcaption strong').allTextContents()).to.deep.equal([MARKUP, MARKUP]);

    const { uid } = (await ns.rollout()).metadata;
    const involvedObject = { kind: 'Rollout', name: 'web', namespace: ns.name, uid };
    await ns.apply({ apiVersion: 'v1', kind: 'Event', metadata: { name: 'markup' }, involvedObject, message: MARKUP });
    await sees(region(page, 'Events'), MARKUP);
    expect(await page.locator('main img, main b').count()).to.equal(0);
    await page.setViewportSize({ width: 360, height: 700 });
    expect(await page.evaluate('document.documentElement.scrollWidth')).to.equal(360);

    await confirm(page, 'Pause');
    expect((await ns.rollout()).spec.paused).to.equal(true);
    await ns.waitForStatus('web', { message: 'manually paused' });
    await confirm(page, 'Resume');
    await sees(page.locator('h1'), 'Timed pause');

    const freeze = { name: 'sale', labels: { 'outrider/freeze': 'true' } };
    await ns.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: freeze, data: { reason: MARKUP } });
    await sees(page, `Frozen: ${MARKUP}`);
    await confirm(page, 'Ignore freeze', page, MARKUP);
    await sees(region(page, 'Timeline'), `Freeze ignored by outrider-dashboard${MARKUP}`);
    await confirm(page, 'Promote fully');
    await sees(page.locator('h1'), 'Healthy');
    await confirm(page, 'Restart');
    expect((await ns.rollout()).spec.restartAt).to.be.a('string');
  });

  scenario('asks for the token, hides actions when read-only, and recovers from a lost connection', async (ns) => {
    await ns.deploy(rollout({ replicas: 1 }));
    const env = { OUTRIDER_DASHBOARD_TOKEN: 'a-token-of-the-operator' };
    const args = ['--read-only', '--root-path=/tools/releases/', `--port=${await freePort()}`];
    const first = await startDashboard(ns, args, env);
    expect(first.address).to.equal(`http://127.0.0.1:${first.port}/tools/releases/`);
    expect((await first.call('PUT', `api/v1/rollouts/${ns.name}/web/restart`)).status).to.equal(403);
    const page = await open(ns, `${first.base}rollout/${ns.name}/web#token=of-an-earlier-start`);
    await sees(page, 'The token is wrong or outdated');
    await enterToken(page, first.base);
    await sees(page, 'That address holds no token');
    await enterToken(page, `${first.base}#token=${first.token}`);
    await sees(page.locator('h1'), 'Healthy');
    expect(await page.locator('main button').count()).to.equal(0);

    first.command.kill('SIGTERM');
    expect((await first.command.result).code).to.equal(0);
    await sees(page.getByRole('alert'), 'The connection to the dashboard is lost');
    await setImage(ns, appImage('v2'));
    await startDashboard(ns, args, env);
    await region(page, 'Revision 2').waitFor();
    expect(await page.getByRole('alert').count()).to.equal(0);
  });

  scenario('refuses a request without the token, from another origin, for another host or revision', async (ns) => {
    const { metadata } = await ns.deploy(rollout({ replicas: 1 }));
    const { call, statusOf, token, base } = await startDashboard(ns, ['--allowed-host=*.example.test']);
    const authorization = `Bearer ${token}`;
    const rows: [string, Record<string, string>, number][] = [
      ['api/v1/version', { authorization }, 200],
      ['api/v1/version', {}, 401],
      ['api/page/rollouts', { authorization: `${authorization}x` }, 401],
      ['api/v1/version', { authorization, origin: 'http://127.0.0.1:1' }, 403],
      ['api/v1/version', { authorization, origin: 'null' }, 403],
      ['', { host: 'other.test' }, 403],
      ['api/v1/version', { authorization, host: 'a.example.test', origin: 'https://a.example.test' }, 200],
      ['/healthz', { host: 'other.test' }, 200],
      ['api/v1/rollouts/a%2Fb/info', { authorization }, 400],
      ['api/v1/rollouts/%zz/info', { authorization }, 400],
    ];
    for (const [path, headers, status] of rows)
      expect(await statusOf(path, headers), `${path} ${Object.keys(headers)}`).to.equal(status);
    expect((await fetch(base)).headers.get('content-security-policy')).to.contain("default-src 'none'");

    const path = `api/page/rollouts/${ns.name}/web`;
    const seen = { uid: metadata.uid, revision: 1, step: 0, paused: false };
    const post = async (body: object, headers?: object) => (await call('POST', path, body, headers)).status;
    expect(await post({ verb: 'pause', seen }, { origin: 'http://other.test' })).to.equal(403);
    expect(await post({ verb: 'pause' })).to.equal(400);
    expect(await post({ verb: 'pause', seen, padding: 'x'.repeat(20_000) })).to.equal(413);
    expect(await post({ verb: 'pause', seen: { ...seen, uid: 'an earlier one' } })).to.equal(409);
    const verbs = 'promote skipStep promoteFull pause resume abort retry restart undo rollback setImage';
    for (const verb of verbs.split(' ')) {
      const stale = { verb, toRevision: 1, container: 'app', image: appImage('v2'), seen: { ...seen, revision: 0 } };
      expect(await post(stale), verb).to.equal(409);
    }
    expect((await ns.rollout()).metadata.generation).to.equal(metadata.generation);
  });

  scenario('serves the routes of Argo Rollouts, and lists one namespace without wider rights', async (ns) => {
    await ns.deploy(rollout({ steps: GATED }));
    const rules = [
      {
        apiGroups: ['', 'apps', 'batch', 'argoproj.io'],
        resources: ['*'],
        verbs: ['get', 'list', 'watch', 'update', 'patch'],
      },
    ];
    const token = await createControllerAccount(ns.client, {
      namespace: ns.name,
      name: 'viewer',
      rules,
      onlyIn: ns.name,
    });
    const KUBECONFIG = writeKubeconfig(`${ns.folder}/viewer`, ns.cluster.access, { token, namespace: ns.name });
    const { call } = await startDashboard(ns, [], { KUBECONFIG });
    const json = async (method: string, path: string, body?: object) =>
      (await call(method, `api/v1/${path}`, body)).json();
    const web = `rollouts/${ns.name}/web`;
    expect(await json('GET', 'namespace')).to.deep.equal({ namespace: ns.name, availableNamespaces: [ns.name] });

    const updated = await json('PUT', `${web}/set/app/example.test%2Fapp/v2`);
    expect(updated.spec.template.spec.containers[0].image).to.equal(appImage('v2'));
    await ns.waitForPhase('web', 'Paused');
    const info = await json('GET', `${web}/info`);
    expect(info).to.deep.include({
      status: 'Paused',
      icon: '॥',
      step: '1/2',
      setWeight: '50',
      desired: 2,
      steps: GATED,
    });
    expect(info.replicaSets[0]).to.deep.include({ revision: 2, canary: true, images: [appImage('v2')] });
    expect((await json('GET', `rollouts/${ns.name}/info`)).rollouts[0].objectMeta.name).to.equal('web');
    for (const [path, start] of [
      [web, '{"objectMeta"'],
      [`rollouts/${ns.name}`, '{"type":"Updated","rolloutInfo"'],
    ]) {
      const reader = (
        await call('GET', `api/v1/${path}/info/watch`, undefined, { accept: 'text/event-stream' })
      ).body.getReader();
      expect(new TextDecoder().decode((await reader.read()).value)).to.contain(`data: {"result":${start}`);
      await reader.cancel();
    }

    await json('PUT', `${web}/abort`);
    await ns.waitForPhase('web', 'Degraded');
    await json('PUT', `${web}/retry`);
    await ns.waitForPhase('web', 'Paused');
    await json('PUT', `${web}/promote`, { full: true });
    await ns.waitForPhase('web', 'Healthy');
    expect((await json('PUT', `${web}/undo/1`)).spec.template.spec.containers[0].image).to.equal(appImage('v1'));
  });
});
