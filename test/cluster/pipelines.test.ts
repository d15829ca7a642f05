import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { stringify } from 'yaml';
import { appImage, PROJECT_ROOT, rollout, scenario } from '../support/index.ts';
import { plugin, pluginError, tryPlugin } from '../support/plugin.ts';
import { release, resume, waitForPause, waitForSizes } from '../support/releases.ts';

const steps = [{ setWeight: 50 }, { pause: {} }];
const web = (app, options = {}) => rollout({ app, steps, proxy: false, ...options });
const status = (ns, ...flags) => ns.start(['outrider', 'status', 'web', '--detailed-exit-code', ...flags]);
const codesOf = (...commands) => Promise.all(commands.map(async ({ result }) => (await result).code));

describe('a pipeline', () => {
  scenario('from the docs ships a good build, can be repeated, and rolls a bad one back', async (ns) => {
    const [, script] = /```sh\n(.*?)```/s.exec(readFileSync(join(PROJECT_ROOT, 'docs', 'pipelines.md'), 'utf8'));
    const job = (app, smokeTest) => {
      writeFileSync(join(ns.folder, 'rollout.yaml'), stringify(web(app)));
      writeFileSync(join(ns.folder, 'smoke-test'), `#!/bin/sh\n${smokeTest}\n`, { mode: 0o755 });
      return ns.run(['sh', '-c', script], { cwd: ns.folder, env: { IMAGE: appImage(app) } });
    };
    await ns.deploy(web('v1'));
    const good = await job('v2', 'true');
    expect(good.code, good.stderr).to.equal(0);
    expect(good.stdout).to.match(/a new release would start[^]*promoted[^]*Healthy\n$/);
    const again = await job('v2', 'true');
    expect(again.code, again.stderr).to.equal(0);
    expect(again.stdout).to.match(/no release would start[^]*already past step 1/);
    const bad = await job('v3', 'false');
    expect([bad.code, bad.stdout.includes('rolled back to revision 2')], bad.stderr).to.deep.equal([1, true]);
    await waitForSizes(ns, { v2: 2 });
  });

  scenario('fails when another one overtakes it, whenever it began to wait', async (ns) => {
    await ns.deploy(web('v1'));
    const winner = status(ns, '--image', `app=${appImage('v3')}`, '-o', 'json');
    await winner.waitForOutput(/waiting for app=/);
    const early = await tryPlugin(ns, `status web --watch=false --image ap=${appImage('v1')}`);
    expect([early.code, early.stdout.includes('no container "ap", only app')], early.stdout).to.deep.equal([1, true]);
    const { revision } = JSON.parse(await plugin(ns, `set image web app=${appImage('v2')} -o json`));
    const losers = [status(ns), status(ns, '--revision', String(revision))];
    await Promise.all(losers.map((it) => it.waitForOutput(/Paused/)));

    await release(ns, 'v3');
    await waitForPause(ns, 1);
    await resume(ns);
    expect(await codesOf(winner, ...losers)).to.deep.equal([0, 7, 7]);
    expect(JSON.parse((await winner.result).stdout)).to.include({ outcome: 'healthy', revision: 3 });
    expect(await pluginError(ns, `status web --image app=${appImage('v2')}`)).to.contain('undone by revision 3');
    expect((await tryPlugin(ns, 'undo web')).stderr).to.equal('The template is revision 4.\n');
  });

  scenario('approves no held canary, and skips no analysis by being repeated', async (ns) => {
    const metrics = [{ name: 'slow', initialDelay: '1h', provider: { web: { url: 'http://127.0.0.1:1' } } }];
    const analysis = { templates: [{ templateName: 'slow' }] };
    await ns.deploy(
      { apiVersion: 'argoproj.io/v1alpha1', kind: 'AnalysisTemplate', metadata: { name: 'slow' }, spec: { metrics } },
      web('v1', { steps: [...steps, { analysis }, { analysis }, { pause: {} }] }),
    );
    await release(ns, 'v2');
    await waitForPause(ns, 1);
    await ns.setImageBehaviour(appImage('v2'), 'unready');
    await ns.waitForStatus('web', { readyReplicas: 1 });
    const waiting = status(ns, '--until', 'approval');
    await waiting.waitForOutput(/"app" is not ready/);
    await plugin(ns, 'pause web');
    // It watches the pods apart from the Rollout, and could see them ready before it sees the pause.
    await waiting.waitForOutput(/manually paused/);
    await ns.setImageBehaviour(appImage('v2'), 'ready');
    await ns.waitForStatus('web', { readyReplicas: 2 });
    await plugin(ns, 'resume web');
    expect(await codesOf(waiting)).to.deep.equal([4]);
    expect((await waiting.result).stdout).to.match(/manually paused[^]*Paused - CanaryPauseStep\n$/);

    await plugin(ns, 'promote web --if-step 1');
    await ns.waitForStatus('web', { currentStepIndex: 2 });
    expect(await plugin(ns, 'promote web --if-step 1')).to.contain('already past step 1');
    expect(await pluginError(ns, 'promote web')).to.contain('running step 2');
    await plugin(ns, 'promote web --skip-current-step');
    await ns.waitForStatus('web', { currentStepIndex: 3 });
    const argo = join(ns.folder, 'kubectl-argo-rollouts');
    symlinkSync(join(ns.cluster.programs, 'kubectl-rollouts'), argo);
    expect(await ns.run([argo, 'promote', 'web'])).to.include({ code: 0 });
    await waitForPause(ns, 4);
  });
});
