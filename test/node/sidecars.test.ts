import { expect } from 'chai';
import { HASH_LABEL } from '../../controller/api/keys.ts';
import type { Pod } from '../../controller/api/types.ts';
import { columnsOf } from '../../controller/pods/kubectl-columns.ts';
import {
  busyboxPodSpec,
  eventually,
  killSandbox,
  PODS,
  rollout,
  scenario,
  startGate,
  type TestNamespace,
} from '../support/index.ts';

const isReady = (pod: Pod) => pod.status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True');
const sidecarRestarts = (pod: Pod) => pod.status?.initContainerStatuses?.[0]?.restartCount ?? 0;

async function answers(ns: TestNamespace): Promise<string[]> {
  const ask = async (pod: Pod) => (await (await fetch(`http://${pod.status?.podIP}:8080/`)).text()).trim();
  return (await Promise.all((await ns.pods()).map(ask))).sort();
}

/** READY, STATUS and RESTARTS from our tree and from kubectl, both of one and the same state of the pod. */
async function bothLines(ns: TestNamespace, name: string): Promise<{ pod: Pod; ours: string; kubectls: string }> {
  return eventually('the pod to hold still for both commands', async () => {
    const pod = await ns.get<Pod>(PODS, name);
    const [tree, row] = await Promise.all([
      ns.outrider('get', 'rollout', 'web', '--no-color'),
      ns.kubectl('get', 'pod', name, '--no-headers'),
    ]);
    if ((await ns.get(PODS, name)).metadata.resourceVersion !== pod.metadata.resourceVersion) return false;
    const line = new RegExp(`${name}\\s+Pod\\s+\\S+ (\\S+).*ready:(\\d+/\\d+)(?:,restarts:(\\d+))?`).exec(tree);
    const [, status, ready, restarts = '0'] = line ?? expect.fail(`no line for ${name} in:\n${tree}`);
    return { pod, ours: `${ready} ${status} ${restarts}`, kubectls: row.split(/\s+/).slice(1, 4).join(' ') };
  });
}

describe('sidecars on real containers', () => {
  scenario('a canary with a probed sidecar completes', async (ns) => {
    const version = (app: 1 | 2) =>
      rollout({ steps: [{ setWeight: 50 }, { pause: {} }], podSpec: busyboxPodSpec({ app }) });
    await ns.deploy(version(1));
    await ns.kubectlApply(version(2));
    await ns.waitForStatus('web', { phase: 'Paused', replicas: 2, availableReplicas: 2 });
    expect(await answers(ns)).to.deep.equal(['v1', 'v2']);

    await ns.kubectl('rollouts', 'promote', 'web');
    await ns.waitForStatus('web', { phase: 'Healthy', replicas: 2 });
    expect(await answers(ns)).to.deep.equal(['v2', 'v2']);
    for (const pod of await ns.pods()) {
      expect(pod.spec.initContainers?.[0]).to.include.keys('startupProbe', 'readinessProbe', 'livenessProbe');
      expect(pod.status?.initContainerStatuses?.[0]).to.include({ started: true, ready: true, restartCount: 0 });
    }
  });

  scenario('a sidecar that crash-loops is named, and held although its pod turns Ready', async (ns) => {
    const crashes = await startGate(false);
    const steps = [{ setWeight: 50 }, { pause: {} }, { pause: { duration: 1 } }];
    const stable = await ns.deploy(rollout({ steps, podSpec: busyboxPodSpec() }));
    await ns.apply(rollout({ steps, podSpec: busyboxPodSpec({ proxyScript: `${crashes.wait}; sleep 4; exit 1` }) }));
    await ns.waitForPhase('web', 'Paused');

    crashes.open = true;
    await ns.waitForStatus('web', { message: /sidecar "proxy" is crash-looping/ });
    expect(await ns.kubectl('rollouts', 'promote', 'web')).to.contain('promoted');
    const pauseEnd = Date.now() + 1000;
    const startedAt = (pod: Pod) => Date.parse(pod.status?.initContainerStatuses?.[0]?.state?.running?.startedAt ?? '');
    await ns.waitForAny(PODS, (pod: Pod) => isReady(pod) && sidecarRestarts(pod) >= 2 && startedAt(pod) > pauseEnd);
    await ns.barrier();

    const { status } = await ns.rollout();
    expect(status).to.include({ updatedReplicas: 1, stableRS: stable.status?.stableRS });
    expect(status?.currentStepIndex).to.be.below(steps.length);
    expect(status?.message).to.contain('sidecar "proxy" is crash-looping');
    expect((await ns.pods(`${HASH_LABEL}=${stable.status?.stableRS}`)).filter(isReady)).not.to.be.empty;
    expect(await ns.outrider('get', 'rollout', 'web', '--no-color')).to.match(/Pod .*restarts:\d+.*sidecar "proxy"/);
  });

  scenario("after its sandbox is killed, a pod's line matches kubectl's throughout", async (ns) => {
    const startup = await startGate(true);
    await ns.deploy(rollout({ replicas: 1, podSpec: busyboxPodSpec({ beforeProxy: startup.wait }) }));
    const [victim] = await ns.pods();
    const { name } = victim.metadata;
    // The commands can only sample. The watch has every state, with the cells that the API server printed for it.
    const recording = await ns.record(PODS);
    const watch = ns.start(['kubectl', 'get', 'pod', name, '--watch', '--no-headers']);
    await watch.waitForOutput(name);
    startup.open = false;
    await killSandbox(victim);

    for (let recovered = false; !recovered;) {
      const { pod, ours, kubectls } = await bothLines(ns, name);
      expect(ours).to.equal(kubectls);
      // The sidecar gets no further until both have been seen to agree on its restart.
      startup.open ||= sidecarRestarts(pod) > 0;
      recovered = Boolean(isReady(pod)) && sidecarRestarts(pod) > 0;
      const { resourceVersion } = pod.metadata;
      if (!recovered) await ns.waitFor(PODS, name, (it) => it.metadata.resourceVersion !== resourceVersion);
    }

    const states = (await recording.stop()).moments().map((moment) => columnsOf(moment.all<Pod>(PODS)[0], '1.34'));
    const ours = states.map((it) => `${it.readyContainers}/${it.totalContainers} ${it.status} ${it.restarts}`);
    const rows = () => watch.stdout().split('\n').slice(0, -1);
    await eventually("kubectl's watch to catch up", () => rows().length >= ours.length);
    const kubectls = rows().map((row) => row.split(/\s+/).slice(1, 4).join(' '));
    expect(ours).to.deep.equal(kubectls.slice(0, ours.length));
    expect(ours.filter((line) => !line.startsWith('2/2'))).not.to.be.empty;
  });

  scenario("debug --target sees the sidecar's processes, and not the app's", async (ns) => {
    await ns.deploy(rollout({ replicas: 1, podSpec: busyboxPodSpec() }));
    const printed = await ns.kubectl(
      'rollouts',
      'debug',
      'web',
      '--image=example.test/box:1',
      '--target=proxy',
      '--',
      'ps',
    );
    await ns.waitForAny(PODS, (pod: Pod) => pod.status?.ephemeralContainerStatuses?.[0]?.state?.terminated);

    const [, logs] = /^kubectl (logs .*)$/m.exec(printed) ?? expect.fail(`no command in:\n${printed}`);
    expect(await ns.kubectl(...logs.split(' ')))
      .to.contain('httpd -f -p 15021')
      .and.not.to.contain('8080');
  });
});
