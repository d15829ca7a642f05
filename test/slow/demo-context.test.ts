import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { startDemo } from '../support/demo.ts';
import {
  defineResource,
  eventually,
  outriderCrds,
  privateCluster,
  type PrivateCluster,
  type TestNamespace,
} from '../support/index.ts';

const CRDS = defineResource('apiextensions.k8s.io/v1', 'customresourcedefinitions', 'CustomResourceDefinition');

describe('npm run demo -- --context', () => {
  let cluster: PrivateCluster;
  let ns: TestNamespace;
  before(async () => {
    cluster = await privateCluster({ crds: false });
    ns = await cluster.namespace({ controller: false });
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
