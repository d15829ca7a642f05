// npm run bench:cli [-- --rounds N]: what the CLI costs to start, and how lint grows with its input.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { temporaryFolder } from '../cluster/processes.ts';
import { OUTRIDER, PROJECT_ROOT } from '../cluster/project.ts';

const { values } = parseArgs({ options: { rounds: { type: 'string', default: '5' } } });
const rounds = Number(values.rounds);
if (!(rounds >= 1)) throw new Error('--rounds takes a whole number from 1');

const folder = temporaryFolder('bench-cli');
const [example = ''] = readFileSync(join(PROJECT_ROOT, 'examples', 'canary-sidecar.yaml'), 'utf8').split('---\n');
const manifest = (index: number): string => example.replace(/\bweb\b/g, `web-${index}`);

function inFiles(count: number): string[] {
  const path = join(folder.path, `files-${count}`);
  mkdirSync(path);
  for (let index = 0; index < count; index++) writeFileSync(join(path, `${index}.yaml`), manifest(index));
  return [OUTRIDER, 'lint', '--strict', '-f', path];
}

function inOneFile(count: number): string[] {
  const path = join(folder.path, `all-${count}.yaml`);
  writeFileSync(path, Array.from({ length: count }, (_, index) => manifest(index)).join('---\n'));
  return [OUTRIDER, 'lint', '--strict', '-f', path];
}

interface Case {
  readonly name: string;
  readonly args: readonly string[];
  readonly against?: Case;
  readonly target?: number;
  readonly times: number[];
}

const define = (name: string, args: string[], against?: Case, target?: number): Case => {
  return { name, args, against, target, times: [] };
};
/** It loads all of its code, and stops where it would connect. */
const ABSENT = 'absent';
const untilItConnects = (...verb: string[]): Case =>
  define(`outrider ${verb.join(' ')}`, [OUTRIDER, ...verb, 'web', '--context', ABSENT], node, 3);
const node = define('bare node', ['-e', '']);
const one = define('lint, 1 manifest', inFiles(1), node, 6);
const thousand = define('lint, 1,000 in one file', inOneFile(1000), one, 10);
const cases = [
  node,
  define('outrider version', [OUTRIDER, 'version'], node, 3),
  define('outrider --help', [OUTRIDER, '--help'], node, 3),
  untilItConnects('promote'),
  untilItConnects('status'),
  untilItConnects('get', 'rollout'),
  one,
  define('lint, 1,000 files', inFiles(1000), one, 10),
  thousand,
  define('lint, 10,000 in one file', inOneFile(10_000), thousand, 10),
];

const env = { KUBECONFIG: devNull };
// The cases take turns, so that a busy spell on the machine falls on all of them alike.
for (let round = 0; round < rounds; round++) {
  for (const { name, args, times } of cases) {
    const start = performance.now();
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', env });
    times.push(performance.now() - start);
    const worked = args.includes(ABSENT) ? stderr.includes(`"${ABSENT}"`) : status === 0;
    if (!worked) throw new Error(`"${name}" exited with ${status}:\n${stdout.slice(0, 1000)}${stderr}`);
  }
}
folder.remove();

const median = ({ times }: Case): number => times.toSorted((a, b) => a - b)[times.length >> 1] ?? NaN;
console.log(`Medians of ${rounds} runs on Node ${process.version}; one manifest has ${manifest(0).length} bytes.\n`);
console.log('| Case | ms | Ratio | To | Target |\n|---|---|---|---|---|');
for (const each of cases) {
  const { name, against, target = Infinity } = each;
  const ratio = against && median(each) / median(against);
  const verdict = ratio
    ? [`${ratio.toFixed(1)}×`, against.name, `under ${target}×: ${ratio < target ? 'met' : 'missed'}`]
    : ['', '', ''];
  console.log(`| ${[name, median(each).toFixed(0), ...verdict].join(' | ')} |`);
}
