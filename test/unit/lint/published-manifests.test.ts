// What the project tells users to write must pass its own lint.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { lintManifests } from '../../../cli/commands/lint/lint-manifests.ts';
import { formatText } from '../../../cli/commands/lint/report.ts';
import type { Manifests } from '../../../cli/manifests/manifest.ts';
import { parseManifests } from '../../../cli/manifests/parse.ts';
import { readManifests } from '../../../cli/manifests/read.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { BUNDLED_SCHEMAS, newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { PROJECT_ROOT } from '../../../hack/cluster/project.ts';

/** The pages that show the NGINX router say themselves that ingress-nginx is retired. */
function lint(read: Manifests, podSchema = newestPodSchema()) {
  const result = lintManifests(read, { podSchema, settings: DEFAULT_SETTINGS });
  return { ...result, findings: result.findings.filter(({ code }) => code !== 'RetiredRouter') };
}

/** A block with `apiVersion` at its left edge is whole, unless a `# ...` says that something is left out. */
function wholeManifestsIn(page: string): Manifests[] {
  const text = readFileSync(join(PROJECT_ROOT, page), 'utf8');
  return [...text.matchAll(/^( *)```ya?ml\n([^]*?)^\1```/gm)].flatMap(({ 1: indent = '', 2: block = '', index }) => {
    const yaml = block.replace(new RegExp(`^${indent}`, 'gm'), '');
    if (!/^apiVersion:/m.test(yaml) || /# *(\.\.\.|…)/.test(yaml)) return [];
    const linesAbove = '\n'.repeat(text.slice(0, index).split('\n').length);
    return [parseManifests(linesAbove + yaml, page)];
  });
}

describe('the manifests that the project publishes', function () {
  this.timeout(60_000);

  for (const schema of [BUNDLED_SCHEMAS[0], newestPodSchema()]) {
    it(`in examples/ are clean on Kubernetes ${schema?.kubernetes}`, async () => {
      const result = lint(await readManifests([join(PROJECT_ROOT, 'examples')], { recursive: true }), schema);
      expect(formatText(result)).to.equal('');
      expect(result.checked).to.be.at.least(2);
    });
  }

  it('in the docs are clean', () => {
    const docs = readdirSync(join(PROJECT_ROOT, 'docs'), { recursive: true, encoding: 'utf8' });
    const pages = [...readdirSync(PROJECT_ROOT), ...docs.map((name) => join('docs', name))];
    const results = pages
      .filter((name) => name.endsWith('.md'))
      .flatMap((page) => wholeManifestsIn(page).map((it) => lint(it)));
    expect(results.map(formatText).join('')).to.equal('');
    expect(results.filter(({ checked }) => checked > 0)).not.to.be.empty;
  });
});
