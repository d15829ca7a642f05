// The built program, which this tier provides. No cluster is started.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'yaml';
import { OUTRIDER, PROJECT_ROOT, rollout, run, temporaryFolder } from '../support/index.ts';

const BAD = `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
replicas: 3
spec:
  selector: {matchLabels: {app: web}}
  strategy: {canary: {steps: [{pause: {duration: 5min}}]}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: app:1
        readynessProbe: {}
        resources: {limits: {cpu: 100mm}}
`;

const lint = (input: string, ...args: string[]) =>
  run(process.execPath, [OUTRIDER, 'lint', '-f', '-', ...args], { input });

async function inRepository(files: Record<string, string>, args: string[], cwd = '.') {
  const folder = temporaryFolder('lint');
  for (const [name, text] of Object.entries({ '.git/HEAD': '', ...files })) {
    mkdirSync(dirname(join(folder.path, name)), { recursive: true });
    writeFileSync(join(folder.path, name), text);
  }
  return run(process.execPath, [OUTRIDER, ...args], { cwd: join(folder.path, cwd) }).finally(() => folder.remove());
}

describe('outrider lint', () => {
  it('prints nothing for a good file', async () => {
    expect(await lint(JSON.stringify(rollout()))).to.deep.equal({ code: 0, stdout: '', stderr: '' });
  });

  it('prints every problem with its place, path and hint, in a UTF-16 file with CRLF', async () => {
    const folder = temporaryFolder('lint');
    writeFileSync(join(folder.path, 'web.yaml'), `\ufeff${BAD.replaceAll('\n', '\r\n')}`, 'utf16le');
    const { code, stdout, stderr } = await run(process.execPath, [OUTRIDER, 'lint', '-f', '.'], { cwd: folder.path });
    folder.remove();
    expect(code).to.equal(1);
    expect(stdout.match(/^\S.*/gm)).to.deep.equal([
      'web.yaml:4:1: error: replicas: unknown field',
      'web.yaml:7:50: error: spec.strategy.canary.steps[0].pause.duration: "5min" is not a duration',
      'web.yaml:14:9: error: spec.template.spec.containers[0].readynessProbe: unknown field',
      'web.yaml:15:35: error: spec.template.spec.containers[0].resources.limits.cpu: "100mm" is not a quantity',
    ]);
    expect(stdout).to.contain('\n  belongs under `spec`\n').and.contain('\n  did you mean `readinessProbe`?\n');
    expect(stderr).to.equal('4 errors, 0 warnings; 1 object checked\n');
  });

  it('prints JSON', async () => {
    const { code, stdout } = await lint(BAD, '-o', 'json');
    const report = JSON.parse(stdout);
    expect({ code, ...report }).to.include({ code: 1, checked: 1, skipped: 0, errors: 4, warnings: 0 });
    const place = { file: '<stdin>', line: 4, column: 1, kind: 'Rollout', name: 'web', path: 'replicas' };
    const what = { severity: 'error', code: 'UnknownField', message: 'unknown field', hint: 'belongs under `spec`' };
    expect(report.problems[0]).to.deep.equal({ ...place, ...what });
  });

  it("names files from the repository's root in SARIF and in annotations", async () => {
    const args = ['lint', '.', '--kube-version=1.33', '--kube-version=1.34', '-o'];
    const [sarif, github] = await Promise.all(
      ['sarif', 'github'].map((format) => inRepository({ 'deploy/web.yaml': BAD }, [...args, format], 'deploy')),
    );
    expect([sarif?.code, github?.code]).to.deep.equal([1, 1]);
    const { results } = JSON.parse(sarif!.stdout).runs[0];
    expect(results).to.have.length(4);
    expect(results[0].locations[0].physicalLocation.artifactLocation.uri).to.equal('deploy/web.yaml');
    expect(github?.stdout).to.match(/^::error file=deploy\/web.yaml,line=4,col=1,title=UnknownField::/);
  });

  it("as the pre-commit hook, passes over other tools' files and still reports a broken Rollout", async () => {
    const [{ entry }] = parse(readFileSync(join(PROJECT_ROOT, '.pre-commit-hooks.yaml'), 'utf8'));
    const files = {
      'package.json': '{"name": "shop"}',
      'tsconfig.json': '{ // a comment\n "a": [ }',
      'kustomization.yaml': 'patches:\n- target: {kind: Rollout}\n',
      'chart/Chart.yaml': 'apiVersion: v2\nname: shop\n',
      'chart/templates/app/web.yaml': `{{- if .Values.on }}\n${BAD}{{- end }}\n`,
      'templates/broken.yaml': 'apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nspec: [\n',
      'web.yaml': BAD,
    };
    const { code, stdout } = await inRepository(files, [...entry.split(' ').slice(1), ...Object.keys(files)]);
    expect([code, ...new Set(stdout.match(/^[^\s:]+/gm))]).to.deep.equal([1, 'templates/broken.yaml', 'web.yaml']);
  });

  it('exits 0 on warnings alone, and 1 with --strict', async () => {
    const twice = JSON.stringify(rollout()).replace('"replicas":2', '"replicas":2,"replicas":3');
    const [plain, strict] = await Promise.all([lint(twice), lint(twice, '--strict')]);
    expect([plain.code, strict.code]).to.deep.equal([0, 1]);
    expect(plain.stdout).to.contain('warning: spec.replicas: duplicate key');
  });

  it('judges a pod field by --kube-version', async () => {
    const input = JSON.stringify(
      rollout({ podSpec: { securityContext: { supplementalGroupsPolicy: 'Strict' }, fromTheFuture: 1 } }),
    );
    const [old, newer, tooOld] = await Promise.all(
      ['v1.29.4', '1.99', '1.28'].map((it) => lint(input, '--kube-version', it)),
    );
    expect([old?.code, newer?.code, tooOld?.code]).to.deep.equal([1, 0, 1]);
    expect(old?.stdout).to.contain('needs Kubernetes 1.31');
    expect(newer?.stdout).to.contain('warning: spec.template.spec.fromTheFuture');
    expect(tooOld?.stderr).to.contain('needs Kubernetes 1.29 or later');
  });

  it('says so when there was nothing to check', async () => {
    expect(await lint('')).to.include({ code: 0, stderr: '0 errors, 0 warnings; 0 objects checked\n' });
  });

  it('shows escape sequences from a file, and does not obey them', async () => {
    const { stdout } = await lint(
      JSON.stringify(rollout({ spec: { selector: { matchLabels: { app: '\u009b2J' } } } })),
    );
    expect(stdout).to.contain('\\u009b2J').and.not.contain('\u009b');
  });

  it('refuses input past each limit in a heap of 96 MB', async () => {
    const aliases = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
    const input = ['['.repeat(400_000), `[${'[],'.repeat(2_000_000)}]`, `a0: &a0 x\n${aliases.join('\n')}`].join(
      '\n---\n',
    );
    const args = ['--max-old-space-size=96', OUTRIDER, 'lint', '-f', '-', '-o', 'json'];
    const { problems } = JSON.parse((await run(process.execPath, args, { input })).stdout);
    expect(problems.map(({ code }: { code: string }) => code)).to.deep.equal(['TooDeep', 'TooLarge', 'TooManyAliases']);
  });
});
