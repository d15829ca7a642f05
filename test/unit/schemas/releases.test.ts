// To compare the bundled schemas with others, name a folder of files such as 1.36.json in OUTRIDER_TEST_POD_SCHEMAS.
// Each is an OpenAPI document, or what `npm run schema:add` makes of one.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { ROLLOUTS } from '../../../controller/api/resources.ts';
import { BUNDLED_SCHEMAS, bundledPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { compareWithServed } from '../../../controller/schema/crd-skew.ts';
import { crdSchema } from '../../../controller/schema/crds.ts';
import { KINDS } from '../../../controller/schema/kinds/index.ts';
import { podSchemaFrom } from '../../../controller/schema/pod-schema.ts';
import { PROJECT_ROOT } from '../../../hack/cluster/project.ts';

const REFERENCES = process.env.OUTRIDER_TEST_POD_SCHEMAS;
const read = (...path: string[]): string => readFileSync(join(...path), 'utf8');

describe('the bundled releases', () => {
  if (REFERENCES !== undefined) {
    const files = readdirSync(REFERENCES).filter((file) => /^1\.\d+\.json$/.test(file));
    it('have a reference', () => expect(files).not.to.be.empty);
    for (const file of files) {
      it(`equal the reference ${file}`, () => {
        expect(bundledPodSchema(file)).to.deep.equal(podSchemaFrom([JSON.parse(read(REFERENCES, file))], file));
      });
    }
  }

  it('define each type that they use, and no other', () => {
    for (const { kubernetes, definitions } of BUNDLED_SCHEMAS) {
      const untyped = Object.keys(definitions).filter((name) => definitions[name].type === undefined);
      expect(untyped, kubernetes).to.deep.equal([]);
    }
    const having = BUNDLED_SCHEMAS.filter(({ definitions }) => 'WorkloadReference' in definitions);
    expect(having.map(({ kubernetes }) => kubernetes)).to.deep.equal(['1.35']);
  });

  it('all have their fields in the CRD, removed ones included', () => {
    // Without its openness, the CRD keeps only what it declares.
    const text = JSON.stringify(crdSchema(KINDS.find(({ resource }) => resource === ROLLOUTS)));
    const declared = JSON.parse(text.replaceAll('preserve-unknown-fields":true', 'preserve-unknown-fields":false'));
    for (const schema of BUNDLED_SCHEMAS) {
      const { pruned } = compareWithServed(ROLLOUTS, declared, schema);
      expect(pruned.filter((path) => path.startsWith('spec.template.')), schema.kubernetes).to.deep.equal([]);
    }
  });

  it("all have their pod fields in the editor's and kustomize's schemas", () => {
    const editor = JSON.parse(read(PROJECT_ROOT, 'schemas/json/rollout_v1alpha1.json')).definitions.PodSpec;
    const kustomize = JSON.parse(read(PROJECT_ROOT, 'schemas/kustomize/openapi.json')).definitions['outrider.PodSpec'];
    for (const { definitions } of BUNDLED_SCHEMAS) {
      for (const { properties } of [editor, kustomize]) {
        expect(properties).to.include.keys(Object.keys(definitions.PodSpec.properties));
      }
    }
  });

  it("lose a list of changes when schema:add brings that release's own schema", () => {
    const folder = mkdtempSync(join(tmpdir(), 'outrider-releases-'));
    try {
      const [out, served] = [join(folder, 'kubernetes'), join(folder, 'served.json')];
      cpSync(join(PROJECT_ROOT, 'schemas/kubernetes'), out, { recursive: true });
      writeFileSync(served, JSON.stringify(bundledPodSchema('1.36')));
      execFileSync(process.execPath, ['--import=tsx', 'hack/extract-schema.ts', '--out', out, served], {
        cwd: PROJECT_ROOT,
      });
      expect(readdirSync(out).filter((file) => file.startsWith('1.36'))).to.deep.equal(['1.36.json']);
      expect(read(out, 'index.ts')).to.equal(
        read(PROJECT_ROOT, 'schemas/kubernetes/index.ts').replace("1.36.ts'", "1.36.json' with { type: 'json' }"),
      );
    } finally {
      rmSync(folder, { recursive: true });
    }
  }).timeout(60_000);
});
