// npm's `prepare` script: builds dist/, also in the bare clone that npm makes of a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const { env } = process;

function node(...args) {
  execFileSync(process.execPath, args, { cwd: root, stdio: ['ignore', process.stderr, process.stderr] });
}

/**
 * To prepare a git URL, npm runs a second `npm install` in the clone, which inherits `--global`. So that one installs
 * none of our packages, and links the clone into the global folder. The first npm would then unpack through the link,
 * and delete the clone.
 */
function replaceLinkToClone() {
  const lib = process.platform === 'win32' ? '' : 'lib';
  const installed = join(env.npm_config_global_prefix, lib, 'node_modules', env.npm_package_name);
  if (!existsSync(installed) || !lstatSync(installed).isSymbolicLink()) return;
  if (realpathSync(installed) !== realpathSync(root)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

if (!existsSync(join(root, 'node_modules', 'tsx'))) {
  const here = ['--global=false', '--location=project', `--prefix=${root}`];
  node(env.npm_execpath, 'ci', ...here, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
node('--import=tsx', 'hack/build.ts', '--clean');

// In its clone npm runs this script twice: within the second install, which has this variable, and then to pack.
if (/_cacache.tmp.git-clone/.test(root) && !env._PACOTE_NO_PREPARE_) replaceLinkToClone();
