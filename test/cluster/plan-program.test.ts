// The built program, which this tier provides. No cluster is started.
import { expect } from 'chai';
import { OUTRIDER, rollout, run } from '../support/index.ts';

const web = rollout({ replicas: 10, steps: [{ setWeight: 20 }, { pause: {} }, { pause: { duration: '90s' } }] });
const plan = (manifest: object, ...args: string[]) =>
  run(process.execPath, [OUTRIDER, 'plan', '-f', '-', ...args], { input: JSON.stringify(manifest) });

describe('outrider plan', () => {
  it('prints the pods, share and least time of each step', async () => {
    const { code, stdout, stderr } = await plan(web);
    expect([code, stderr]).to.deep.equal([0, '']);
    expect(
      stdout
        .split('\n')
        .slice(1, 5)
        .map((line) => line.split(/ {2,}/).join('|')),
    ).to.deep.equal([
      'STEP|ACTION|STABLE|CANARY|WEIGHT|TRAFFIC|PEAK|AT LEAST',
      '1|setWeight: 20|8|2|20%|20%|10|0s',
      '2|pause|8|2|20%|20%|10|an approval',
      '3|pause: 90s|8|2|20%|20%|10|1m30s',
    ]);
    expect(stdout).to.contain('Least duration: 1m30s and an approval');
  });

  it('warns where --replicas makes the share far from the weight', async () => {
    const { code, stderr } = await plan(web, '--replicas', '1');
    expect(code).to.equal(0);
    expect(stderr).to.contain('step 1 asks for 20%, but the canary gets 50%');
  });

  it('prints JSON', async () => {
    const { rollouts } = JSON.parse((await plan(web, '-o', 'json')).stdout) as { rollouts: { rows: object[] }[] };
    expect(rollouts[0]?.rows[0]).to.include({ step: 1, stablePods: 8, canaryPods: 2, share: 20 });
  });

  it('checks the pods for the release that --kube-version names', async () => {
    const legacy = rollout({ podSpec: { hostAliases: [{ ip: '010.0.0.1', hostnames: ['db'] }] } });
    expect((await plan(legacy)).stderr).to.contain('hostAliases[0].ip');
    expect(await plan(legacy, '--kube-version', '1.34')).to.include({ code: 0, stderr: '' });
    const tooNew = await plan(rollout({ podSpec: { hostnameOverride: 'web' } }), '--kube-version', '1.30');
    expect(tooNew).to.include({ code: 1, stdout: '' });
    expect(tooNew.stderr).to.contain('needs Kubernetes 1.34');
  });

  it('plans nothing for a manifest that lint refuses', async () => {
    const { code, stdout, stderr } = await plan(rollout({ steps: [{ setWeight: 120 }] }));
    expect([code, stdout]).to.deep.equal([1, '']);
    expect(stderr).to.contain('spec.strategy.canary.steps[0].setWeight');
  });
});
