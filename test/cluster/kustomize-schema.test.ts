import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { valueAt } from '../../controller/api/paths.ts';
import {
  deployment,
  findPrograms,
  KUSTOMIZE,
  type Manifest,
  parseManifests,
  PROJECT_ROOT,
  rollout,
  runOrThrow,
  service,
  temporaryFolder,
} from '../support/index.ts';

describe('the files for kustomize', () => {
  async function build(
    resources: Manifest[],
    kustomization: object,
  ): Promise<(kind: string, ...path: (string | number)[]) => unknown> {
    const { kustomize } = await findPrograms(KUSTOMIZE);
    const { path: folder, remove } = temporaryFolder('kustomize');
    try {
      cpSync(join(PROJECT_ROOT, 'schemas/kustomize'), folder, { recursive: true });
      writeFileSync(join(folder, 'all.yaml'), resources.map((it) => JSON.stringify(it)).join('\n---\n'));
      writeFileSync(join(folder, 'kustomization.yaml'), JSON.stringify({ resources: ['all.yaml'], ...kustomization }));
      const built = parseManifests(await runOrThrow(kustomize, ['build', folder]));
      return (kind, ...path) =>
        valueAt(
          built.find((it) => it.kind === kind),
          path,
        );
    } finally {
      await remove();
    }
  }

  const changes = { env: [{ name: 'MODE', value: 'live' }], resources: { limits: { cpu: 1 } } };
  const patches = [rollout(), deployment()].map(({ apiVersion, kind, metadata }) => ({
    patch: JSON.stringify({
      apiVersion,
      kind,
      metadata,
      spec: { template: { spec: { containers: [{ name: 'app', ...changes }] } } },
    }),
  }));
  const APP = ['spec', 'template', 'spec', 'containers', 0];

  it("are needed: without them a patch replaces a Rollout's containers", async () => {
    const at = await build([rollout(), deployment()], { patches });
    expect(at('Rollout', ...APP)).to.deep.equal({ name: 'app', ...changes });
  });

  it('merge containers by name, in a Rollout and still in a Deployment', async () => {
    const at = await build([rollout(), deployment()], { patches, openapi: { path: 'openapi.json' } });
    for (const kind of ['Rollout', 'Deployment']) {
      expect(at(kind, ...APP)).to.deep.equal({ ...(valueAt(rollout(), APP) as object), ...changes });
    }
  });

  it('follow renamed ConfigMaps and Services, and set replicas and labels', async () => {
    const podSpec = { volumes: [{ name: 'config', configMap: { name: 'web' } }] };
    const at = await build([rollout({ podSpec, canary: { stableService: 'stable' } }), service('stable')], {
      configurations: ['configuration.yaml'],
      namePrefix: 'shop-',
      configMapGenerator: [{ name: 'web', literals: ['a=b'] }],
      replicas: [{ name: 'web', count: 7 }],
      labels: [{ pairs: { team: 'shop' }, includeSelectors: true }],
    });
    const name = at('ConfigMap', 'metadata', 'name');
    expect(name).to.match(/^shop-web-/);
    expect(at('Rollout', 'spec', 'template', 'spec', 'volumes', 0, 'configMap', 'name')).to.equal(name);
    expect(at('Rollout', 'spec', 'strategy', 'canary', 'stableService')).to.equal('shop-stable');
    expect(at('Rollout', 'spec', 'replicas')).to.equal(7);
    expect(at('Rollout', 'spec', 'selector', 'matchLabels')).to.deep.equal({ app: 'web', team: 'shop' });
    expect(at('Rollout', 'spec', 'template', 'metadata', 'labels')).to.deep.equal({ app: 'web', team: 'shop' });
  });
});
