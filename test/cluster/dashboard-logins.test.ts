// Two people with different rights, on a dashboard that runs with the account and the arguments that the chart gives it.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Page } from 'playwright-core';
import { valueAt } from '../../controller/api/paths.ts';
import { defineResource } from '../../controller/api/resources.ts';
import { createControllerAccount } from '../../hack/cluster/role.ts';
import { startDashboard } from '../support/dashboard.ts';
import { CHART, helmProgram } from '../support/helm.ts';
import {
  Daemon,
  EVENTS,
  findPrograms,
  freePort,
  parseManifests,
  rollout,
  ROLLOUTS,
  runOrThrow,
  scenario,
  TRAEFIK,
  writeKubeconfig,
  type TestNamespace,
} from '../support/index.ts';
import { button, confirm, enterToken, region, sees, useChromium } from '../support/page.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';
const ROLE_BINDINGS = defineResource(RBAC, 'rolebindings', 'RoleBinding');
const READ = { apiGroups: ['', 'apps', 'batch', 'argoproj.io'], resources: ['*'], verbs: ['get', 'list', 'watch'] };
const APPROVE = { apiGroups: ['argoproj.io'], resources: ['rollouts/status'], verbs: ['patch'] };
const web = (app: string) => rollout({ app, replicas: 1, steps: [{ pause: {} }] });

async function startAsChart(ns: TestNamespace, ...values: string[]) {
  const set = [
    'installCRDs=false',
    'dashboard.enabled=true',
    'dashboard.readonly=false',
    'dashboard.replicas=0',
    ...values,
  ];
  const template = ['template', ns.name, CHART, `--namespace=${ns.name}`, `--set=${set.join(',')}`];
  const objects = parseManifests(await runOrThrow(await helmProgram(3), template)).filter(({ metadata }) =>
    metadata.name.endsWith('-dashboard'),
  );
  expect(objects.map(({ kind }) => kind)).not.to.include('Secret');
  await ns.cluster.apply(...objects);
  const pod = valueAt(
    objects.find(({ kind }) => kind === 'Deployment'),
    ['spec', 'template', 'spec'],
  );
  const account = { namespace: ns.name, name: pod.serviceAccountName, installed: true };
  const token = await createControllerAccount(ns.client, account);
  const KUBECONFIG = writeKubeconfig(`${ns.folder}/dashboard`, ns.cluster.access, { token });
  return startDashboard(ns, [...pod.containers[0].args.slice(1), '--address=127.0.0.1', '--port=0'], { KUBECONFIG });
}

/** Traefik, which asks for a password and then names the user in a header. */
async function startProxy(ns: TestNamespace, upstream: string): Promise<string> {
  const [port, file] = [await freePort(), join(ns.folder, 'proxy.yaml')];
  const users = ['ana', 'bo'].map((name) => `${name}:{SHA}${createHash('sha1').update(name).digest('base64')}`);
  const middlewares = {
    login: { basicAuth: { users, headerField: 'X-Forwarded-User', removeHeader: true } },
    groups: { headers: { customRequestHeaders: { 'X-Forwarded-Groups': 'staff,unlisted' } } },
  };
  const routers = { all: { rule: 'PathPrefix(`/`)', service: 'dashboard', middlewares: Object.keys(middlewares) } };
  const services = { dashboard: { loadBalancer: { servers: [{ url: upstream }] } } };
  writeFileSync(file, JSON.stringify({ http: { middlewares, routers, services } }));
  const daemon = new Daemon({
    program: (await findPrograms(TRAEFIK)).traefik,
    args: [
      `--entrypoints.web.address=127.0.0.1:${port}`,
      `--providers.file.filename=${file}`,
      '--global.checknewversion=false',
      '--global.sendanonymoususage=false',
    ],
    logFile: join(ns.folder, 'proxy.log'),
  }).start();
  ns.defer(() => daemon.stop());
  const base = `http://127.0.0.1:${port}/rollouts/`;
  await daemon.waitUntil('Traefik to ask for a password', async () => expect((await fetch(base)).status).to.equal(401));
  return base;
}

const grant = (ns: TestNamespace, kind: string, name: string, rule: object) =>
  ns.apply(
    { apiVersion: RBAC, kind: 'Role', metadata: { name }, rules: [rule] },
    {
      apiVersion: RBAC,
      kind: 'RoleBinding',
      metadata: { name },
      roleRef: { kind: 'Role', name },
      subjects: [{ kind, name }],
    },
  );

const enabledButtons = (page: Page) => page.locator('.heading button:enabled').allTextContents();

describe("the dashboard's logins", () => {
  const open = useChromium();

  scenario('show and allow each token what RBAC does, and stop when a right is taken away', async (ns) => {
    await ns.deploy(web('v1'));
    await ns.apply(web('v2'));
    const elsewhere = `${ns.name}-other`;
    await ns.cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: elsewhere } });
    const hidden = rollout({ name: 'payroll', replicas: 0 });
    await ns.client.create(ROLLOUTS, { ...hidden, metadata: { name: 'payroll', namespace: elsewhere } });
    ns.defer(() => ns.client.delete({ resource: ROLLOUTS, namespace: elsewhere, name: 'payroll' }));
    const account = (name: string, rules: object[], onlyIn: string) =>
      createControllerAccount(ns.client, { namespace: ns.name, name, rules, onlyIn });
    const tokens = { ana: await account('ana', [READ, APPROVE], ns.name), bo: await account('bo', [READ], elsewhere) };
    const { base, call, command } = await startAsChart(ns, 'dashboard.login=kubernetes');

    const [ana, bo] = [await open(ns, base), await open(ns, base)];
    await enterToken(ana, `${tokens.ana}x`);
    await sees(ana, 'The cluster does not accept this token');
    await Promise.all([enterToken(ana, tokens.ana), enterToken(bo, tokens.bo)]);
    await Promise.all([sees(ana, 'Waiting to be promoted'), sees(bo, 'payroll')]);
    expect(await ana.locator('.row .name strong').allTextContents()).to.deep.equal(['web']);
    expect(await bo.locator('.row .name strong').allTextContents()).to.deep.equal(['payroll']);

    const status = async (token: string, method: string, path: string) =>
      (await call(method, `api/v1/rollouts/${ns.name}/web/${path}`, undefined, { authorization: `Bearer ${token}` }))
        .status;
    expect(await status(tokens.ana, 'GET', 'info')).to.equal(200);
    expect(await status(tokens.ana, 'PUT', 'restart')).to.equal(403);
    expect(await status(tokens.bo, 'GET', 'info')).to.equal(403);
    expect(await status(tokens.bo, 'PUT', 'abort')).to.equal(403);

    await ana.locator('.row').click();
    await button(ana, 'Promote').click({ trial: true });
    expect(await enabledButtons(ana)).to.deep.equal(['Promote', 'Promote fully', 'Abort']);
    await bo.goto(ana.url());
    await sees(bo, /cannot get resource "rollouts"/);
    await confirm(ana, 'Promote', ana, 'looks fine');
    await sees(ana.locator('h1'), 'Healthy');
    await sees(region(ana, 'Timeline'), `Approved by system:serviceaccount:${ns.name}:analooks fine`);
    await command.waitForOutput(/"system:serviceaccount:\S+:ana" \S+ rollout 'web' promoted/);
    expect(await bo.locator('.revision').count()).to.equal(0);

    await ns.client.delete({ resource: ROLE_BINDINGS, namespace: ns.name, name: `${ns.name}-ana` });
    await ana.locator('.revision').first().waitFor({ state: 'detached' });
    await button(ana, 'Log out').click();
    await sees(ana, 'Log in with your Kubernetes token');
  });

  scenario('impersonate whom Traefik names, and keep each name on record', { controller: false }, async (ns) => {
    const controller = await ns.startController();
    await ns.deploy(web('v1'));
    await ns.apply(web('v2'));
    await grant(ns, 'Group', 'staff', READ);
    await grant(ns, 'Group', 'unlisted', APPROVE);
    await grant(ns, 'User', 'ana', APPROVE);
    const values = [
      'login=proxy',
      'proxy.trustedAddresses={127.0.0.1}',
      'proxy.groups={staff}',
      'proxy.users={ana,bo}',
    ];
    const dashboard = await startAsChart(ns, ...values.map((value) => `dashboard.${value}`));
    const base = await startProxy(ns, `http://127.0.0.1:${dashboard.port}`);
    const openAs = (username: string) =>
      open(ns, `${base}rollout/${ns.name}/web`, { httpCredentials: { username, password: username } });

    const bo = await openAs('bo');
    await bo.getByTitle('This needs the right to patch rollouts/status').first().waitFor();
    expect([await bo.locator('.user').textContent(), await enabledButtons(bo)]).to.deep.equal(['bo', []]);
    const headers = { authorization: `Basic ${btoa('bo:bo')}`, 'x-forwarded-user': 'ana' };
    const asBo = await fetch(`${base}api/v1/rollouts/${ns.name}/web/abort`, { method: 'PUT', headers });
    expect((await asBo.json()).message).to.contain('User "bo" cannot patch');
    const direct = (user: string, from: string) =>
      dashboard.statusOf('api/v1/version', { 'x-forwarded-user': user }, from);
    expect([await direct('ana', '127.0.0.2'), await direct('cy', '127.0.0.1')]).to.deep.equal([401, 403]);

    const ana = await openAs('ana');
    await confirm(ana, 'Abort', ana, 'too slow');
    await sees(bo.locator('h1'), 'Degraded');

    await grant(ns, 'User', 'bo', { ...APPROVE, resources: ['rollouts'] });
    const cli = (user: string, ...args: string[]) => ns.run(['outrider', ...args, `--as=${user}`, '--as-group=staff']);
    expect((await cli('ana', 'rollback', 'web')).stderr).to.contain('forbidden');
    expect((await cli('bo', 'retry', 'rollout', 'web')).stderr).to.contain('forbidden');
    await bo.reload();
    await confirm(bo, 'Roll back', bo.locator('.heading'), 'back to v1');
    await sees(bo.locator('h1'), 'Healthy');

    await controller.kill();
    await ns.client.request({ method: 'DELETE', path: `/api/v1/namespaces/${ns.name}/${EVENTS.plural}` });
    await ns.startController();
    await ns.barrier();
    await ana.reload();
    await sees(region(ana, 'Timeline'), 'Aborted by anatoo slow');
    await sees(region(ana, 'Timeline'), 'Restored by boback to v1');
    expect((await cli('bo', 'history', 'web', '--timeline')).stdout).to.match(
      /aborted .* ana +too slow\n[^]* bo +back to v1/,
    );
  });
});
