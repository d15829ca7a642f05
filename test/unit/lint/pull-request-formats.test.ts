import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import formats from 'ajv-formats';
import { expect } from 'chai';
import type { Finding } from '../../../cli/commands/lint/lint-manifests.ts';
import { formatAnnotations, formatSarif } from '../../../cli/commands/lint/pull-request-formats.ts';

const root = process.cwd();
const reportOf = (...findings: Finding[]) => ({ findings, checked: 1, skipped: 0 });
const typo: Finding = {
  file: join(root, 'deploy', 'web.yaml'),
  position: { line: 14, column: 9 },
  severity: 'error',
  code: 'UnknownField',
  path: ['spec', 'replica'],
  message: 'unknown field',
  hint: 'did you mean `replicas`?',
};
const awkward: Finding = {
  ...typo,
  file: './a b,line=1::#%0A\né.yaml',
  severity: 'warning',
  path: ['steps', 0],
  message: '"100%0A\r\n::notice::x [here](1) {0} \\" is odd',
  hint: undefined,
};
const unreadable: Finding = { file: 'gone.yaml', severity: 'error', code: 'Unreadable', path: [], message: 'no file' };
const piped = { ...typo, file: '<stdin>' };
const outside = { ...typo, file: '/else where/web.yaml' };

describe('lint -o github', () => {
  const lines = (...findings: Finding[]): string[] => formatAnnotations(reportOf(...findings), root).split(/\r|\n/);

  it("prints a command for each problem, with its path from the repository's root", () => {
    expect(lines(typo, unreadable)).to.deep.equal([
      `::error file=deploy/web.yaml,line=14,col=9,title=UnknownField::${typo.file}:14:9: spec.replica: unknown field%0Adid you mean \`replicas\`?`,
      '::error file=gone.yaml,title=Unreadable::gone.yaml: no file',
      '',
    ]);
  });

  it("keeps a file's name and its text from becoming properties or commands", () => {
    expect(lines(awkward)).to.deep.equal([
      '::warning file=a b%2Cline=1%3A%3A#%250A%0Aé.yaml,line=14,col=9,title=UnknownField::' +
        './a b,line=1::#%250A é.yaml:14:9: steps[0]: "100%250A ::notice::x [here](1) {0} \\" is odd',
      '',
    ]);
  });

  it('names the file as Git has it, when its path leads through a link', () => {
    const folder = mkdtempSync(join(tmpdir(), 'outrider-link-'));
    try {
      symlinkSync(root, join(folder, 'checkout'));
      const file = join(folder, 'checkout', 'examples', 'blue-green.yaml');
      expect(lines({ ...typo, file })[0]).to.match(/^::error file=examples\/blue-green\.yaml,/);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it('names no file that the repository does not have', () => {
    for (const finding of [piped, outside]) expect(lines(finding)[0]).to.match(/^::error title=UnknownField::/);
  });
});

describe('lint -o sarif', function () {
  this.timeout(60_000);
  const sarif = (...findings: Finding[]) => JSON.parse(formatSarif(reportOf(...findings), root));
  const all = [typo, awkward, unreadable, piped, outside];

  it('is valid by the SARIF 2.1.0 schema, with problems and without', () => {
    const file = createRequire(import.meta.url).resolve('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');
    // It is written in draft 4. Ajv reads it alike once the two keywords that say so are gone.
    const schema = { ...JSON.parse(readFileSync(file, 'utf8')), $schema: undefined };
    delete schema.id;
    const validate = formats.default(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);
    for (const log of [sarif(...all), sarif()]) expect(validate(log), JSON.stringify(validate.errors)).to.equal(true);
    expect(validate(sarif({ ...typo, position: { line: 0, column: 1 } })), 'a line 0').to.equal(false);
  });

  it('gives each problem a file, a line and a rule', () => {
    const [{ tool, results }] = sarif(...all).runs;
    const found = [];
    for (const { ruleId, ruleIndex, level, locations } of results) {
      const { artifactLocation, region } = locations[0].physicalLocation;
      expect(tool.driver.rules[ruleIndex].id).to.equal(ruleId);
      found.push(`${artifactLocation.uri} ${region.startLine} ${level} ${ruleId}`);
    }
    expect(found).to.deep.equal([
      'deploy/web.yaml 14 error UnknownField',
      'a%20b%2Cline%3D1%3A%3A%23%250A%0A%C3%A9.yaml 14 warning UnknownField',
      'gone.yaml 1 error Unreadable',
      'stdin 14 error UnknownField',
      'file:///else%20where/web.yaml 14 error UnknownField',
    ]);
  });

  it("keeps a file's text from becoming a link or a placeholder", () => {
    expect(sarif(awkward).runs[0].results[0].message.text).to.equal(
      String.raw`steps\[0\]: "100%0A ::notice::x \[here\](1) {{0}} \\" is odd`,
    );
  });
});
