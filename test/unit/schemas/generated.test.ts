import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect } from 'chai';
import { withValueAt } from '../../../controller/api/paths.ts';
import { PROJECT_ROOT } from '../../../hack/cluster/project.ts';
import { buildCrds } from '../../../controller/schema/crds.ts';
import { rollout } from '../../support/builders.ts';
import { richTemplate } from '../../support/pod-template-cases.ts';

describe('generated files', () => {
  it('fail the check when one is edited or left over', () => {
    const root = mkdtempSync(join(tmpdir(), 'outrider-generated-'));
    try {
      cpSync(join(PROJECT_ROOT, 'crds'), join(root, 'crds'), { recursive: true });
      appendFileSync(join(root, 'crds/rollouts.argoproj.io.yaml'), '# edited\n');
      writeFileSync(join(root, 'crds/old.yaml'), '');
      const command = ['--import=tsx', 'hack/generate.ts', '--check', '--root', root, 'crds'];
      const { status, stdout } = spawnSync(process.execPath, command, { cwd: PROJECT_ROOT, encoding: 'utf8' });
      expect(stdout.match(/^\S+(?= is stale)/gm)).to.deep.equal(['crds/rollouts.argoproj.io.yaml', 'crds/old.yaml']);
      expect(status).to.equal(1);
    } finally {
      rmSync(root, { recursive: true });
    }
  }).timeout(60_000);

  it("give CRDs that fit kubectl's annotation, hold no Helm action, and are kept by GitOps tools", () => {
    for (const crd of buildCrds({ reconcilingByDefault: true })) {
      const text = JSON.stringify(crd);
      expect(Buffer.byteLength(text)).to.be.below(262_144);
      expect(text).not.to.include('{{');
      expect(crd.metadata.annotations).to.include({
        'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
        'kustomize.toolkit.fluxcd.io/prune': 'disabled',
      });
    }
  });

  it('give a standard JSON Schema that takes a rich Rollout and shows slips', () => {
    const file = readFileSync(join(PROJECT_ROOT, 'schemas/json/rollout_v1alpha1.json'), 'utf8');
    const isValid = new Ajv({ allowUnionTypes: true, validateFormats: false }).compile(JSON.parse(file));
    const rich = withValueAt(rollout(), ['spec', 'template'], richTemplate());
    const withApp = (field: string, value: unknown) => withValueAt(rich, ['spec', 'template', 'spec', 'containers', 0, field], value);

    expect(isValid(rich)).to.equal(true);
    expect(isValid(withApp('env', null))).to.equal(true);
    expect(isValid(withApp('readynessProbe', {}))).to.equal(false);
    expect(isValid(withApp('resources', { limits: { cpu: '100mm' } }))).to.equal(false);
    expect(isValid({ ...rich, kind: 'Deployment' })).to.equal(false);
  }).timeout(60_000);
});
