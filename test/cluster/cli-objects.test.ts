// Scenarios that need no controller, or must not have one: the tests write what a controller would.
import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'yaml';
import { INSTANCE_ID_LABEL, REVISION } from '../../controller/api/keys.ts';
import { controllerReference, type KubeObject } from '../../controller/api/objects.ts';
import type { AnalysisRun, Experiment } from '../../controller/api/types.ts';
import {
  ANALYSIS_RUNS,
  API_VERSION,
  appImage,
  deployment,
  EXPERIMENTS,
  podTemplate,
  PROJECT_ROOT,
  rollout,
  ROLLOUTS,
  scenario,
  type Manifest,
  type TestNamespace,
} from '../support/index.ts';
import { plugin, pluginError, tryPlugin } from '../support/plugin.ts';

const ALONE = { controller: false };

function manifest(kind: string, name: string, spec: object, owner?: KubeObject): Manifest {
  const ownerReferences = owner && [controllerReference(owner, owner.kind ?? '')];
  return { apiVersion: API_VERSION, kind, metadata: { name, ownerReferences }, spec };
}

const metric = (name: string, more = {}): object => ({
  name,
  provider: { web: { url: 'http://127.0.0.1:1' } },
  ...more,
});
const TRIAL = {
  duration: '1h',
  templates: [{ name: 'a', selector: { matchLabels: { app: 'web' } }, template: podTemplate() }],
};

function writeStatus(ns: TestNamespace, status: object): Promise<unknown> {
  return ns.patch(ROLLOUTS, 'web', { status }, { subresource: 'status' });
}

describe('the plugin on stored objects', () => {
  scenario(
    "status never reports the old revision's Healthy, and no approval passes an unseen template",
    ALONE,
    async (ns) => {
      await ns.apply(rollout({ annotations: { [REVISION]: '1' } }));
      await writeStatus(ns, { observedGeneration: '1', phase: 'Healthy' });
      expect(await plugin(ns, 'status web')).to.equal('Healthy');

      await plugin(ns, `set image web *=${appImage('v2')}`);
      const status = ns.start(['kubectl', 'rollouts', 'status', 'web', '--detailed-exit-code']);
      const [refusal, once, timedOut] = await Promise.all([
        pluginError(ns, 'promote web --full --if-revision 1'),
        tryPlugin(ns, 'status web --watch=false'),
        tryPlugin(ns, 'status web -t 200ms --detailed-exit-code'),
      ]);
      const unseen = 'Progressing - waiting for rollout spec update to be observed\n';
      expect(refusal).to.contain('its spec has changed and has no revision yet');
      expect(once).to.include({ code: 0, stdout: unseen });
      expect(timedOut).to.include({ code: 3, stderr: 'Error: Rollout status watch exceeded timeout\n' });

      await status.waitForOutput(unseen);
      await writeStatus(ns, { observedGeneration: 2, phase: 'Degraded', message: 'no\x1b[2J' });
      expect(await status.result).to.deep.equal({
        code: 2,
        stdout: `${unseen}Degraded - no\\u001b[2J\n`,
        stderr: 'Error: The rollout is in a degraded state with message: no\\u001b[2J\n',
      });
    },
  );

  scenario('a watch ends when its Rollout is deleted, or its time is up', ALONE, async (ns) => {
    await ns.apply(rollout());
    expect(await plugin(ns, 'get rollout web -w --timeout-seconds 1')).to.contain('⟳ web');
    const status = ns.start(['kubectl', 'rollouts', 'status', 'web']);
    await status.waitForOutput('Progressing');
    await ns.delete(ROLLOUTS, 'web');
    expect(await status.result).to.include({ code: 1, stderr: 'Error: rollouts.argoproj.io "web" was deleted\n' });
    expect(await pluginError(ns, 'status web')).to.contain('"web" not found');
  });

  scenario('list and set image cope with a malformed quantity and unknown fields', ALONE, async (ns) => {
    expect(await tryPlugin(ns, 'list rollouts')).to.deep.equal({
      code: 0,
      stdout: '',
      stderr: 'No resources found.\n',
    });
    const containers = [
      { name: 'app', image: 'a', resources: { requests: { cpu: '100mm' } }, futureField: { on: true } },
    ];
    await ns.apply(rollout({ podSpec: { containers, futureList: [1] } }), rollout({ name: 'api' }));
    expect((await plugin(ns, 'list rollouts')).split('\n').map((line) => line.split(' ')[0])).to.deep.equal([
      'NAME',
      'api',
      'web',
    ]);
    const { items } = parse(await plugin(ns, 'list rollouts -A --name api -o yaml'));
    expect(items.filter((it: { namespace: string }) => it.namespace === ns.name)).to.have.length(1);

    await plugin(ns, 'set image web app=b');
    expect((await ns.rollout()).spec.template).to.deep.equal(
      podTemplate({ podSpec: { containers: [{ ...containers[0], image: 'b' }], futureList: [1] } }),
    );
    expect(await pluginError(ns, 'set image web app=c db=d')).to.contain('unable to find container named "db"');
    expect((await ns.rollout()).metadata.generation).to.equal(2);
  });

  scenario('creates a run from nested templates, shows it and terminates it', ALONE, async (ns) => {
    const inner = manifest('AnalysisTemplate', 'inner', {
      args: [{ name: 'least' }],
      metrics: [metric('rate', { successCondition: 'result >= {{args.least}}' })],
    });
    const outer = JSON.stringify(manifest('AnalysisTemplate', 'outer', { templates: [{ templateName: 'inner' }] }));
    expect(await plugin(ns, 'create -f -', JSON.stringify(inner))).to.equal(
      'analysistemplate.argoproj.io/inner created',
    );
    expect(await pluginError(ns, 'create ar --from inner')).to.contain('args.least was not resolved');
    const created = await plugin(ns, `create analysisrun --from-file - -a least=0.9 --instance-id ${ns.name}`, outer);
    const [, name = ''] = /^analysisrun\.argoproj\.io\/(outer-\w+) created$/.exec(created) ?? [];

    const metricResults = [
      { name: 'rate', phase: 'Running', successful: 1, measurements: [{ phase: 'Successful', value: '0.97' }] },
    ];
    await ns.patch(ANALYSIS_RUNS, name, { status: { phase: 'Running', metricResults } });
    expect(await plugin(ns, `get ar ${name}`)).to.match(/Succeeds if: +result >= 0\.9\n.*\n +✔ Successful +0\.97/);
    expect(await plugin(ns, `terminate analysisrun ${name}`)).to.equal(`analysisRun '${name}' terminated`);
    expect((await ns.get<AnalysisRun>(ANALYSIS_RUNS, name)).spec.terminate).to.equal(true);
  });

  scenario('create makes nothing of a file with a foreign kind, and drops no field', ALONE, async (ns) => {
    const [web, typo] = ns.manifests(rollout(), rollout({ spec: { replica: 3 } })).map((it) => JSON.stringify(it));
    expect(await pluginError(ns, 'create -f -', `${web}\n---\n${JSON.stringify(deployment())}`)).to.match(
      /<stdin>:3:1 .*Deployment unsupported/,
    );
    expect(await pluginError(ns, 'create -f -', typo)).to.contain('unknown field "spec.replica"');
    expect(await ns.list(ROLLOUTS)).to.deep.equal([]);
  });

  scenario('creates, lists, retries and terminates an Experiment', ALONE, async (ns) => {
    const input = JSON.stringify(ns.manifests(manifest('Experiment', 'trial', TRIAL))[0]);
    const watching = ns.start(['kubectl', 'rollouts', 'create', '-f', '-', '-w'], { input });
    await watching.waitForOutput(/trial created\n[^]*Σ trial +Experiment +◷ Pending/);
    await ns.patch(EXPERIMENTS, 'trial', { status: { phase: 'Failed', message: 'too slow' } });
    expect(await plugin(ns, 'get exp trial')).to.match(/Status: +✖ Failed\nMessage: +too slow/);
    expect(await plugin(ns, 'list experiments')).to.match(
      /^NAME +STATUS +DURATION +REMAINING +AGE\ntrial +Failed +60m +- +\w+$/,
    );

    expect(await plugin(ns, 'retry experiment trial')).to.equal("experiment 'trial' retried");
    expect(await plugin(ns, 'terminate exp trial')).to.equal("experiment 'trial' terminated");
    const { spec, status } = await ns.get<Experiment>(EXPERIMENTS, 'trial');
    expect([spec.terminate, status]).to.deep.equal([true, undefined]);
  });

  scenario(
    'adopt and release move a Rollout with its runs, and show no controller an owner without them',
    ALONE,
    async (ns) => {
      const [web] = await ns.apply(
        rollout(),
        rollout({ name: 'alb', canary: { trafficRouting: { alb: { ingress: 'web', servicePort: 80 } } } }),
      );
      const run = (name: string, owner?: KubeObject): Manifest =>
        manifest('AnalysisRun', name, { metrics: [metric('m')] }, owner);
      const [trial] = await ns.apply(manifest('Experiment', 'trial', TRIAL, web), run('step', web), run('unrelated'));
      await ns.apply(run('of-trial', trial));

      const kinds = [ROLLOUTS, EXPERIMENTS, ANALYSIS_RUNS];
      const idOf = (object: KubeObject): string | undefined => object.metadata.labels?.[INSTANCE_ID_LABEL];
      const moved = async (): Promise<string[]> =>
        (await Promise.all(kinds.map((kind) => ns.list(kind))))
          .flat()
          .flatMap((it) => (idOf(it) === ns.name ? [] : `${it.metadata.name}=${idOf(it)}`));
      const recording = await ns.record(...kinds);

      const adopted = await tryPlugin(ns, `adopt -n ${ns.name}`);
      expect(adopted).to.include({ code: 1, stdout: "rollout 'web' adopted\n" });
      expect(adopted.stderr).to.match(/'alb': it uses ALB/);
      expect(await moved()).to.have.members(['web=outrider', 'trial=outrider', 'step=outrider', 'of-trial=outrider']);

      await writeStatus(ns, { observedGeneration: 1 });
      expect(await pluginError(ns, 'release web')).to.contain('kstatus');
      await writeStatus(ns, { observedGeneration: '1' });
      expect(await plugin(ns, `release -n ${ns.name}`)).to.equal("rollout 'web' released");
      expect(await moved()).to.deep.equal([]);

      await recording.always((moment) => {
        const objects = kinds.flatMap((kind) => moment.all(kind));
        for (const child of objects) {
          const owner = objects.find((it) => it.metadata.uid === child.metadata.ownerReferences?.[0]?.uid);
          if (owner !== undefined) expect(idOf(owner)).to.be.oneOf([idOf(child), 'outrider-in-transit']);
        }
      });
    },
  );

  scenario('get shows what it can to a user who may read only Rollouts', ALONE, async (ns) => {
    const rbac = 'rbac.authorization.k8s.io';
    const common = { apiVersion: `${rbac}/v1`, metadata: { name: 'reader' } };
    await ns.apply(
      rollout(),
      { ...common, kind: 'Role', rules: [{ apiGroups: ['argoproj.io'], resources: ['rollouts'], verbs: ['get'] }] },
      {
        ...common,
        kind: 'RoleBinding',
        roleRef: { apiGroup: rbac, kind: 'Role', name: 'reader' },
        subjects: [{ kind: 'User', name: 'reader' }],
      },
    );
    const { code, stdout, stderr } = await tryPlugin(ns, 'get rollout web --as reader');
    expect([code, stdout.includes('⟳ web')]).to.deep.equal([0, true]);
    expect(stderr).to.match(/Warning: .*pods is forbidden/);
    expect(await pluginError(ns, 'pause web --as=reader')).to.contain('forbidden');
  });

  scenario(
    'kubectl and bash complete names, and the plugin answers to the name of Argo Rollouts',
    ALONE,
    async (ns) => {
      await ns.apply(rollout(), rollout({ name: 'api' }));
      // Left to itself, completion gives up on a busy server after three seconds.
      const patiently = '--request-timeout=90s';
      expect(await ns.kubectl('__complete', 'rollouts', 'get', 'rollout', patiently, 'w')).to.match(/^web\n:4\n/);
      const typed = `source <(outrider completion bash); COMP_LINE='outrider pause ${patiently} api '; COMP_POINT=\${#COMP_LINE}`;
      expect((await ns.run(['bash', '-c', `${typed}; __outrider_complete; echo "\${COMPREPLY[@]}"`])).stdout).to.equal(
        'web\n',
      );

      symlinkSync(join(PROJECT_ROOT, 'dist/kubectl-rollouts.js'), join(ns.folder, 'kubectl-argo-rollouts'));
      const env = { PATH: ns.folder + delimiter + ns.env.PATH };
      expect((await ns.run(['kubectl', 'argo', 'rollouts', '--help'], { env })).stdout).to.match(
        /^Usage: kubectl argo rollouts /,
      );
      expect(await plugin(ns, 'version --short')).to.match(/^outrider: v\d+\.\d+\.\d+\+\w+$/);
      expect(await pluginError(ns, 'promote')).to.contain('missing required argument');
    },
  );
});
