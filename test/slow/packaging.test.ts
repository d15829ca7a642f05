import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { ON_LOOPBACK } from '../../hack/cluster/controller-process.ts';
import { PROJECT_ROOT, rollout, runOrThrow, scenario, type TestNamespace } from '../support/index.ts';

const own = { controller: false };
const read = (...path: string[]): string => readFileSync(join(...path), 'utf8');

function npm(cwd: string, ...args: string[]): Promise<string> {
  // Without the settings that `npm test` passes down, which name this checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
  );
  return runOrThrow('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env });
}

/** The working tree without what git ignores. Packing the checkout itself would rebuild dist/ under other tests. */
async function copyOfSources(ns: TestNamespace): Promise<string> {
  const copy = join(ns.folder, 'source');
  const skipped = ['.git', '.cache', 'node_modules', 'dist', 'test'];
  for (const name of readdirSync(PROJECT_ROOT).filter((it) => !skipped.includes(it))) {
    cpSync(join(PROJECT_ROOT, name), join(copy, name), { recursive: true });
  }
  const git = (...args: string[]) => runOrThrow('git', args, { cwd: copy, env: ns.env });
  await git('init', '--quiet');
  await git('add', '.');
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.test', 'commit', '--quiet', '--message=Copy');
  return copy;
}

async function expectItWorks(ns: TestNamespace, bin: string, installed: string): Promise<void> {
  const options = { cwd: ns.folder, env: { ...ns.env, PATH: `${bin}:${ns.env.PATH}` } };
  const outrider = join(bin, 'outrider');
  await ns.startController({ command: [outrider, 'controller', ON_LOOPBACK], env: { PATH: ns.env.PATH } });
  await ns.deploy(rollout());
  expect(await runOrThrow('kubectl', ['rollouts', 'status', 'web'], options)).to.include('Healthy');
  expect(existsSync(join(bin, 'kubectl-rollouts'))).to.equal(true);

  const input = JSON.stringify(rollout({ podSpec: { hostNetwrk: true } }));
  const lint = await ns.run([outrider, 'lint', '-f', '-'], { ...options, input });
  expect(lint.code).to.equal(1);
  expect(lint.stdout + lint.stderr).to.include('`hostNetwork`');

  const crd = read(PROJECT_ROOT, 'crds', 'rollouts.argoproj.io.yaml').replace(/^#.*\n/, '');
  expect((await runOrThrow(outrider, ['crds'], options)).includes(crd), 'prints the CRD').to.equal(true);
  expect(read(installed, 'dist', 'THIRD-PARTY-NOTICES.txt')).to.match(/^commander \S+ \(MIT\)\n\n.*MIT License/m);
  expect(readdirSync(installed)).to.include.members(['charts', 'deploy', 'LICENSE']).and.not.include('node_modules');
}

describe('what is shipped', () => {
  scenario('works when installed globally from npm pack', own, async (ns) => {
    const source = await copyOfSources(ns);
    symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(source, 'node_modules'));
    const tarball = (await npm(source, 'pack', '--silent')).trim();
    const prefix = join(ns.folder, 'prefix');
    await npm(ns.folder, 'install', '--global', `--prefix=${prefix}`, join(source, tarball));
    await expectItWorks(ns, join(prefix, 'bin'), join(prefix, 'lib', 'node_modules', 'outrider'));
  });

  scenario('works when installed from a git URL', own, async (ns) => {
    const source = await copyOfSources(ns);
    const project = join(ns.folder, 'project');
    mkdirSync(project);
    await npm(project, 'init', '--yes');
    await npm(project, 'install', `git+file://${source}`);
    await expectItWorks(ns, join(project, 'node_modules', '.bin'), join(project, 'node_modules', 'outrider'));
  });

  scenario('works when installed globally from a git URL', own, async (ns) => {
    const prefix = join(ns.folder, 'prefix');
    await npm(ns.folder, 'install', '--global', `--prefix=${prefix}`, `git+file://${await copyOfSources(ns)}`);
    await expectItWorks(ns, join(prefix, 'bin'), join(prefix, 'lib', 'node_modules', 'outrider'));
  });
});
