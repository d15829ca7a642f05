import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect } from 'chai';
import { startDemo } from '../support/demo.ts';
import { eventually, PROJECT_ROOT, runOrThrow, scenario } from '../support/index.ts';

const alone = { controller: false };

function freshCopy(into: string): string {
  const leftOut = ['.git', '.cache', 'dist', 'node_modules'];
  cpSync(PROJECT_ROOT, into, { recursive: true, filter: (path) => !leftOut.includes(relative(PROJECT_ROOT, path)) });
  return into;
}

describe('npm run demo', () => {
  scenario(
    'works in a fresh clone: releases one version, holds and aborts another, and cleans up',
    alone,
    async (ns) => {
      const usersKubeconfig = join(ns.folder, 'users-kubeconfig');
      writeFileSync(usersKubeconfig, 'not: [a kubeconfig');
      const env = { KUBECONFIG: usersKubeconfig, npm_config_prefer_offline: 'true' };
      const demo = startDemo([], env, freshCopy(join(ns.folder, 'clone')));

      expect(await demo.exited, demo.output()).to.equal(0);
      expect(demo.output()).to.match(
        /Installing the npm packages.*Healthy.*set image.*Paused.*promote.*Healthy.*Why:\n[^\n]*sidecar "proxy" is not ready.*abort.*Degraded/s,
      );
      expect(demo.output()).to.match(/aborted itself. Why:\n.*value: 0\.12; successCondition: result < 0\.05/);
      await eventually('the servers to go', () => demo.servers().length === 0);
      expect(readdirSync(demo.scratch)).to.deep.equal([]);
      expect(readFileSync(usersKubeconfig, 'utf8')).to.equal('not: [a kubeconfig');
    },
  );

  scenario('stays up with --keep, prints lines that make kubectl work, and cleans up on Ctrl-C', alone, async (ns) => {
    const demo = startDemo(['--keep']);
    await demo.waitForOutput('cleans up');
    const exports = demo.output().match(/^export .*$/gm) ?? [];
    const script = [...exports, 'kubectl rollouts undo shop', 'kubectl rollouts status shop'].join(' && ');
    expect(await runOrThrow('sh', ['-c', script], { env: { PATH: process.env.PATH, HOME: ns.folder } })).to.contain(
      'Healthy',
    );
    expect(demo.servers()).to.have.length(4);
    const [, dashboard, token] = /(http:\S+\/)\S*#token=(\S+)/.exec(demo.output()) ?? [];
    const headers = { authorization: `Bearer ${token}` };
    expect((await fetch(`${dashboard}api/v1/rollouts/default/shop/info`, { headers })).status).to.equal(200);

    demo.pressCtrlC();
    await demo.exited;
    await eventually('the servers to go', () => demo.servers().length === 0);
    expect(readdirSync(demo.scratch)).to.deep.equal([]);
  });

  scenario('cleans up on Ctrl-C while the servers are still starting', alone, async () => {
    const demo = startDemo([]);
    await eventually('etcd and the API server', () => demo.servers().length >= 2);
    demo.pressCtrlC();
    expect(await demo.exited).to.equal(130);
    await eventually('the servers to go', () => demo.servers().length === 0);
    expect(readdirSync(demo.scratch)).to.deep.equal([]);
  });
});
