import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect } from 'chai';
import { startDemo } from '../support/demo.ts';
import {
  defineResource,
  eventually,
  outriderCrds,
  privateCluster,
  type PrivateCluster,
  PROJECT_ROOT,
  runOrThrow,
  scenario,
  type TestNamespace,
} from '../support/index.ts';

const CRDS = defineResource('apiextensions.k8s.io/v1', 'customresourcedefinitions', 'CustomResourceDefinition');
const alone = { controller: false };

function freshCopy(into: string): string {
  const leftOut = ['.git', '.cache', 'dist', 'node_modules'];
  cpSync(PROJECT_ROOT, into, { recursive: true, filter: (path) => !leftOut.includes(relative(PROJECT_ROOT, path)) });
  return into;
}

describe('npm run demo', () => {
  scenario(
    'works in a fresh clone: releases one version, holds and aborts another, and cleans up',
    alone,
    async (ns) => {
      const usersKubeconfig = join(ns.folder, 'users-kubeconfig');
      writeFileSync(usersKubeconfig, 'not: [a kubeconfig');
      const env = { KUBECONFIG: usersKubeconfig, npm_config_prefer_offline: 'true' };
      const demo = startDemo([], env, freshCopy(join(ns.folder, 'clone')));

      expect(await demo.exited, demo.output()).to.equal(0);
      expect(demo.output()).to.match(
        /Installing the npm packages.*Healthy.*set image.*Paused.*promote.*Healthy.*Why:\n[^\n]*sidecar "proxy" is not ready.*abort.*Degraded/s,
      );
      expect(demo.output()).to.match(/aborted itself. Why:\n.*value: 0\.12; successCondition: result < 0\.05/);
      await eventually('the servers to go', () => demo.servers().length === 0);
      expect(readdirSync(demo.scratch)).to.deep.equal([]);
      expect(readFileSync(usersKubeconfig, 'utf8')).to.equal('not: [a kubeconfig');
    },
  );

  scenario('stays up with --keep, prints lines that make kubectl work, and cleans up on Ctrl-C', alone, async (ns) => {
    const demo = startDemo(['--keep']);
    await demo.waitForOutput('cleans up');
    const exports = demo.output().match(/^export .*$/gm) ?? [];
    const script = [...exports, 'kubectl rollouts undo shop', 'kubectl rollouts status shop'].join(' && ');
    expect(await runOrThrow('sh', ['-c', script], { env: { PATH: process.env.PATH, HOME: ns.folder } })).to.contain(
      'Healthy',
    );
    expect(demo.servers()).to.have.length(4);
    const [, dashboard, token] = /(http:\S+\/)\S*#token=(\S+)/.exec(demo.output()) ?? [];
    const headers = { authorization: `Bearer ${token}` };
    expect((await fetch(`${dashboard}api/v1/rollouts/default/shop/info`, { headers })).status).to.equal(200);

    demo.pressCtrlC();
    await demo.exited;
    await eventually('the servers to go', () => demo.servers().length === 0);
    expect(readdirSync(demo.scratch)).to.deep.equal([]);
  });

  scenario('cleans up on Ctrl-C while the servers are still starting', alone, async () => {
    const demo = startDemo([]);
    await eventually('etcd and the API server', () => demo.servers().length >= 2);
    demo.pressCtrlC();
    expect(await demo.exited).to.equal(130);
    await eventually('the servers to go', () => demo.servers().length === 0);
    expect(readdirSync(demo.scratch)).to.deep.equal([]);
  });
});

describe('npm run demo -- --context', () => {
  let cluster: PrivateCluster;
  let ns: TestNamespace;
  before(async () => {
    cluster = await privateCluster({ crds: false });
    ns = await cluster.namespace(alone);
  });
  after(() => cluster.stop());

  const start = (context: string) =>
    startDemo(['--context', context], {
      KUBECONFIG: ns.kubeconfig,
      PATH: ns.env.PATH,
      KUBECACHEDIR: ns.env.KUBECACHEDIR,
    });
  const contents = () => ns.kubectl('get', 'namespaces,customresourcedefinitions', '-o', 'name');

  it('names the contexts there are when it is given another', async () => {
    const demo = start('kind-kind');
    expect(await demo.exited).to.equal(1);
    expect(demo.output()).to.contain('context "kind-kind" does not exist in the kubeconfig (it has local)');
  });

  it('leaves the cluster and the kubeconfig as they were after Ctrl-C in mid-release', async () => {
    const before = [await contents(), readFileSync(ns.kubeconfig, 'utf8')];
    const demo = start('local');
    await demo.waitForOutput('3. Promote');
    expect(await contents())
      .to.contain('namespace/outrider-demo-')
      .and.to.contain('rollouts.argoproj.io');

    demo.pressCtrlC();
    expect(await demo.exited, demo.output()).to.equal(130);
    await ns.waitForList({ ...CRDS, clusterScoped: true }, []);
    expect([await contents(), readFileSync(ns.kubeconfig, 'utf8')]).to.deep.equal(before);
    await eventually('the servers to go', () => demo.servers().length === 0);
  });

  it("refuses a cluster that has another controller's CRD, and changes nothing", async () => {
    const ours = outriderCrds().find((it) => it.metadata.name === 'rollouts.argoproj.io');
    const versions = [
      { name: 'v1alpha1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
    ];
    await cluster.apply({ ...ours, spec: { ...ours.spec, versions } });
    const before = await contents();

    const demo = start('local');
    expect(await demo.exited).to.equal(1);
    expect(demo.output()).to.contain("has another controller's CRDs (rollouts.argoproj.io)");
    expect(await contents()).to.equal(before);
  });
});
