// Clusters of their own: they start without CRDs, and have gates on that are off by default.
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { valueAt, withValueAt, type Path } from '../../controller/api/paths.ts';
import { VERSION } from '../../controller/api/version.ts';
import { bundledPodSchema, newestPodSchema } from '../../controller/schema/bundled-schemas.ts';
import { compareWithServed, servedSchemaOf } from '../../controller/schema/crd-skew.ts';
import { buildCrds, UNSEEN_STATUS } from '../../controller/schema/crds.ts';
import { KINDS } from '../../controller/schema/kinds/index.ts';
import { fieldsOf, TEMPLATE_KINDS } from '../../controller/schema/template-fields.ts';
import { waitForCrds } from '../support/doctor.ts';
import {
  defineResource,
  eventually,
  privateCluster,
  PROJECT_ROOT,
  rollout,
  ROLLOUTS,
  scenario,
  type Manifest,
  type PrivateCluster,
  type TestNamespace,
} from '../support/index.ts';
import { richTemplate } from '../support/pod-template-cases.ts';

const CRDS = defineResource('apiextensions.k8s.io/v1', 'customresourcedefinitions', 'CustomResourceDefinition');

const GATED = {
  '1.34': { featureGates: { HostnameOverride: true }, podSpec: { hostnameOverride: 'web' } },
  '1.29': { featureGates: { UserNamespacesSupport: true }, podSpec: { hostUsers: false } },
};

const twice = (item: object): object[] => [item, item];
const AWKWARD_TEMPLATE = {
  metadata: { labels: { app: 'web' }, creationTimestamp: null },
  spec: {
    imagePullSecrets: twice({ name: 'registry' }),
    hostAliases: twice({ ip: '10.0.0.1', hostnames: ['db'] }),
    securityContext: { sysctls: [{ name: 'net.core.somaxconn' }] },
    initContainers: [{ name: 'init', image: 'init', env: null, resources: { limits: { cpu: null } } }],
    containers: [
      {
        name: 'app',
        image: 'app',
        env: twice({ name: 'A', value: 'a' }),
        ports: twice({ containerPort: 80 }),
        resources: { requests: { cpu: 0.5 } },
        readinessProbe: { httpGet: { port: 80, httpHeaders: [{ name: 'X-Probe' }] } },
      },
    ],
  },
};

const withTemplate = (name: string, template: unknown): Manifest =>
  withValueAt(rollout({ name }), ['spec', 'template'], template);

/** The rich template, with an unknown field in every object that has named fields. */
function withUnknownFields(): { template: object; paths: Path[] } {
  const rich = richTemplate();
  const fields = fieldsOf(rich, TEMPLATE_KINDS.PodTemplateSpec, newestPodSchema().definitions);
  const paths = fields.filter(({ definition }) => definition).map(({ path }) => [...path.slice(0, -1), 'future']);
  return { paths, template: paths.reduce((template, path) => withValueAt(template, path, { deep: [1] }), rich) };
}

/** The project, built with the schema of 1.29 alone. Returns the program. */
async function buildWithOldestSchema(ns: TestNamespace): Promise<string> {
  const copy = join(ns.folder, 'project');
  const sources = readdirSync(PROJECT_ROOT).filter((name) => !/^(\..*|node_modules|dist|test)$/.test(name));
  for (const name of sources) cpSync(join(PROJECT_ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(copy, 'node_modules'));
  const schemas = join(copy, 'schemas/kubernetes');
  for (const name of readdirSync(schemas)) if (name !== '1.29.json') rmSync(join(schemas, name));
  for (const script of [['hack/extract-schema.ts', join(schemas, '1.29.json')], ['hack/build.ts']]) {
    const { code, stderr } = await ns.run([process.execPath, '--import=tsx', ...script], { cwd: copy });
    expect(code, stderr).to.equal(0);
  }
  return join(copy, 'dist/outrider.js');
}

for (const minor of ['1.34', '1.29'] as const) {
  describe(`the CRDs on a new cluster of ${minor}`, () => {
    const { featureGates, podSpec } = GATED[minor];
    let cluster: PrivateCluster;
    const options = { cluster: () => cluster, controller: false };

    before(async () => {
      cluster = await privateCluster({ minor, featureGates, crds: false });
      const ns = await cluster.namespace({ controller: false });
      await ns.kubectl('apply', '-f', 'crds/');
      await waitForCrds(ns);
    });
    after(() => cluster.stop());

    scenario('hold nothing that the server strips, and show their version to anyone', options, async (ns) => {
      for (const crd of buildCrds()) {
        const live = await ns.client.get({ resource: CRDS, name: crd.metadata.name });
        expect(valueAt(live, ['spec'])).to.deep.include(crd.spec);
      }
      for (const { resource } of KINDS) {
        const served = await eventually(`${resource.kind} to be published`, async () => {
          const { body } = await ns.client.request({ method: 'GET', path: '/openapi/v3/apis/argoproj.io/v1alpha1' });
          return servedSchemaOf(body, resource);
        });
        expect(compareWithServed(resource, served)).to.deep.equal({ version: VERSION, pruned: [], closed: false });
      }
      expect(await ns.kubectl('explain', 'rollout.spec.strategy.canary.maxSurge')).to.include('rounded up');
    });

    scenario('store an unknown field at any depth of a template', options, async (ns) => {
      const { template, paths } = withUnknownFields();
      await ns.kubectlApply(withTemplate('web', template));
      const stored = (await ns.rollout()).spec.template;
      expect(paths).to.have.length.above(100);
      expect(paths.filter((path) => valueAt(stored, [...path, 'deep', 0]) !== 1)).to.deep.equal([]);
    });

    scenario('accept the awkward templates that a Deployment accepts, applied either way', options, async (ns) => {
      await ns.kubectlApply(withTemplate('client-side', AWKWARD_TEMPLATE));
      await ns.apply(withTemplate('server-side', AWKWARD_TEMPLATE));
      await ns.kubectl('scale', 'rollout/client-side', '--replicas=3');
      for (const name of ['client-side', 'server-side']) {
        const [container] = (await ns.rollout(name)).spec.template?.spec?.containers ?? [];
        expect(container?.env).to.have.length(2);
        expect(container?.ports).to.deep.equal(twice({ containerPort: 80, protocol: 'TCP' }));
        expect(container?.resources?.requests).to.deep.equal({ cpu: 0.5 });
      }
    });

    scenario('refuse a typo outside the template, and any change to the selector', options, async (ns) => {
      const refusal = (work: Promise<unknown>) => work.then(() => 'accepted', String);
      expect(await refusal(ns.kubectlApply(rollout({ canary: { maxSurg: 1 } })))).to.include('maxSurg');
      await ns.apply(rollout());
      for (const selector of [null, { matchLabels: { tier: 'front' } }]) {
        expect(await refusal(ns.patch(ROLLOUTS, 'web', { spec: { selector } }))).to.include('selector is immutable');
      }
    });

    scenario('carry a gated field to the pod when its gate is on', options, async (ns) => {
      await ns.startController();
      await ns.deploy(rollout({ replicas: 1, podSpec }));
      expect((await ns.pods())[0]?.spec).to.include(podSpec);
    });

    if (minor === '1.34') {
      scenario('carry a field that is newer than every bundled schema', options, async (ns) => {
        const program = await buildWithOldestSchema(ns);
        const manifest = rollout({ replicas: 1, podSpec });
        const offline = await ns.run([process.execPath, program, 'lint', '-f', '-'], {
          input: JSON.stringify(manifest),
        });
        expect(offline.stdout).to.include('hostnameOverride: unknown field');

        await ns.startController({ command: [process.execPath, program, 'controller'] });
        await ns.deploy(manifest);
        expect((await ns.pods())[0]?.spec).to.include(podSpec);
      });

      scenario('give the bundled schema back through the extraction script', options, async (ns) => {
        const script = ['--import=tsx', 'hack/extract-schema.ts', '--kubeconfig', ns.kubeconfig, '--out', ns.folder];
        const { code, stderr } = await ns.run([process.execPath, ...script]);
        expect(code, stderr).to.equal(0);
        expect(JSON.parse(readFileSync(join(ns.folder, '1.34.json'), 'utf8'))).to.deep.equal(bundledPodSchema('1.34'));
      });
    }

    it('can make a Rollout read as Reconciling before the controller has seen it', async () => {
      const ns = await cluster.namespace({ controller: false });
      await cluster.apply(...(buildCrds({ reconcilingByDefault: true }).slice(0, 1) as Manifest[]));
      await ns.apply(rollout());
      const status = await eventually('the default to take effect', async () => (await ns.rollout()).status);
      expect(status).to.deep.equal(UNSEEN_STATUS);
    });
  });
}
