import { expect } from 'chai';
import { PODS } from '../../controller/api/resources.ts';
import { boxImage, rollout, scenario } from '../support/index.ts';
import { MetricService } from '../support/metric-service.ts';

const settings = (mode: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'settings' },
  data: { mode },
});

const podSpec = {
  terminationGracePeriodSeconds: 1,
  automountServiceAccountToken: false,
  volumes: [{ name: 'settings', configMap: { name: 'settings' } }],
  initContainers: [
    {
      name: 'proxy',
      image: boxImage(1),
      restartPolicy: 'Always',
      command: ['httpd', '-f', '-p', '8080', '-h', '/settings'],
      readinessProbe: { httpGet: { path: '/mode', port: 8080 }, periodSeconds: 1, timeoutSeconds: 10 },
      volumeMounts: [{ name: 'settings', mountPath: '/settings' }],
    },
  ],
  containers: [{ name: 'app', image: boxImage(1), command: ['sleep', '3600'] }],
};

describe('versioned configuration on real containers', () => {
  scenario('gives a bad edit to the canary alone, promotes a good one, and rolls that back', async (ns) => {
    const modeOf = async (pod) => (await fetch(`http://${pod.status.podIP}:8080/mode`)).text();
    const isReady = ({ status }) => status.conditions?.some((it) => it.type === 'Ready' && it.status === 'True');
    /** What the one pod serves, once that is all that runs and it is not `former`. */
    const served = async (former?) => {
      const staying = (pods) => pods.filter(({ metadata }) => !metadata.deletionTimestamp);
      const isAlone = ([pod, other]) => pod && !other && isReady(pod) && pod.metadata.name !== former?.metadata.name;
      const [pod] = staying(await ns.waitForList(PODS, (pods) => isAlone(staying(pods))));
      return { pod, mode: await modeOf(pod) };
    };

    // The analysis asks what the canary serves. What stable serves at that moment is noted too.
    const metrics = await MetricService.start(ns);
    const seen: string[][] = [];
    metrics.answer('modes', async (response) => {
      const modes = await Promise.all((await ns.pods()).map(modeOf));
      seen.push(modes);
      response.end(JSON.stringify({ canary: modes.at(-1) }));
    });
    const metric = {
      name: 'mode',
      successCondition: 'result.canary != "bad"',
      provider: { web: { url: metrics.url('modes') } },
    };
    const check = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name: 'check' },
      spec: { metrics: [metric] },
    };
    const steps = [{ setWeight: 50 }, { analysis: { templates: [{ templateName: 'check' }] } }];
    const web = rollout({ replicas: 1, steps, podSpec, annotations: { 'outrider/config': 'versioned' } });
    const { status: first } = await ns.deploy(settings('old'), check, web);

    await ns.apply(settings('bad'));
    await ns.waitForStatus('web', { abort: true, message: /Step-based analysis/ });
    expect(seen.at(-1)).to.deep.equal(['old', 'bad']);
    const { pod } = await served();
    await ns.delete(PODS, pod.metadata.name);
    expect((await served(pod)).mode).to.equal('old');

    await ns.apply(settings('good'));
    await ns.waitForStatus('web', { phase: 'Healthy' });
    const promoted = await served();
    expect(promoted.mode).to.equal('good');

    await ns.outrider('rollback', 'web');
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS: first.stableRS });
    expect((await served(promoted.pod)).mode).to.equal('old');
  });
});
