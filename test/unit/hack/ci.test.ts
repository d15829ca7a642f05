import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { lastLines, run, temporaryFolder } from '../../../hack/cluster/processes.ts';
import { PROJECT_ROOT } from '../../../hack/cluster/project.ts';

const count = (line: string) => `echo ${line} >>"$OUTRIDER_TEST_COUNTS"`;
const PASSING = {
  'test --silent': `${count('10 0')}; ${count('4 0')}`,
  '*test:slow': count('1 0'),
  '*test:node': count('2 0'),
  'audit --json*': `echo '{"message": "405 Method Not Allowed"}'; exit 1`,
};

/** Runs the script with an npm that does what `commands` says, and succeeds at anything else. */
async function runCi(commands: Record<string, string>, lines = 1): Promise<[number, string]> {
  const folder = temporaryFolder('ci');
  const cases = Object.entries({ ...PASSING, ...commands }).map(
    ([args, does]) => `${args.replace(' ', '\\ ')}) ${does} ;;`,
  );
  const programs = {
    npm: `case "$*" in\n${cases.join('\n')}\nesac`,
    'dpkg-query': 'echo installed',
    'apt-get': 'exit 1',
  };
  for (const [name, text] of Object.entries(programs)) {
    writeFileSync(join(folder.path, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  }
  const { code, stdout } = await run('bash', [join(PROJECT_ROOT, '.ci/run')], {
    env: { PATH: `${folder.path}:/usr/bin:/bin` },
  });
  folder.remove();
  return [code, lastLines(stdout, lines)];
}

describe('.ci/run', () => {
  const advisories = { 'audit --json*': `echo '{"vulnerabilities": {}}'`, 'audit --audit-level=high': 'exit 1' };
  const cases: [name: string, commands: Record<string, string>, code: number, last: string][] = [
    ['totals the tiers, and tolerates an audit endpoint that does not answer', {}, 0, '17 passed, 0 failed'],
    ['counts failed tests', { '*test:node': `${count('1 3')}; exit 1` }, 1, '16 passed, 3 failed'],
    ['counts a tier that crashed before it reported', { '*test:node': 'exit 1' }, 1, '15 passed, 1 failed'],
    ['counts each failing check, and goes on', { '*check': 'exit 1' }, 1, '17 passed, 2 failed'],
    ['counts the slow tier', { '*test:slow': 'exit 1' }, 1, '16 passed, 1 failed'],
    ['waits for a check that outlasts the tiers', { '*silent check': 'sleep 0.3; exit 1' }, 1, '17 passed, 1 failed'],
    ['counts an advisory', advisories, 1, '17 passed, 1 failed'],
    ['stops if the packages cannot be installed', { 'ci *': 'exit 1' }, 1, '0 passed, 1 failed'],
  ];
  for (const [name, commands, code, last] of cases) {
    it(name, async () => expect(await runCi(commands)).to.deep.equal([code, last]));
  }

  it('ends with the failed tests of every step', async () => {
    const fail = (name: string) => `${count('0 1')}; echo '  ${name}' >>"$OUTRIDER_TEST_FAILURES"; exit 1`;
    const [, end] = await runCi({ '*test:node': fail('an early one'), 'test --silent': fail('a late one') }, 5);
    expect(end.split('\n')).to.deep.equal([
      'FAILED: node tier',
      '  an early one',
      'FAILED: unit, simulation and cluster tiers',
      '  a late one',
      '1 passed, 2 failed',
    ]);
  });
});

describe('the cluster tier', () => {
  it('adds its counts and its failures to those of CI', async () => {
    const folder = temporaryFolder('counts');
    const inFolder = (name: string) => join(folder.path, name);
    writeFileSync(inFolder('one.test.ts'), "it('passes', () => {});");
    writeFileSync(inFolder('two.test.ts'), "it('fails', () => { throw new Error('as\\nplanned'); });");
    const env = {
      ...process.env,
      OUTRIDER_TEST_COUNTS: inFolder('counts'),
      OUTRIDER_TEST_FAILURES: inFolder('failures'),
      OUTRIDER_TEST_CLUSTER: '',
    };
    const args = ['--import=tsx', 'hack/test/main.ts', 'cluster', inFolder('one.test.ts'), inFolder('two.test.ts')];
    const { code } = await run(process.execPath, args, { env, cwd: PROJECT_ROOT });
    expect([code, readFileSync(inFolder('counts'), 'utf8')]).to.deep.equal([1, '1 1\n']);
    expect(readFileSync(inFolder('failures'), 'utf8')).to.match(
      /^ {2}fails\n {4}as\n {4}planned\n {4}at \S*two\.test\.ts:1\n$/,
    );
    folder.remove();
  });
});
