import { expect } from 'chai';
import { CONFIG_MAPS, PODS, ROLLOUTS, SECRETS } from '../../controller/api/resources.ts';
import { ARGO_ROLLOUTS_RULES } from '../../hack/cluster/role.ts';
import { doctor } from '../support/doctor.ts';
import { rollout, scenario } from '../support/index.ts';

const steps = [{ setWeight: 50 }, { pause: {} }];
const annotations = { 'outrider/config': 'versioned' };
const mounting = (name: string) => ({ volumes: [{ name: 'settings', configMap: { name } }] });

function settings(mode: string, name = 'settings') {
  const metadata = { name, labels: { 'app.kubernetes.io/instance': 'shop' } };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { mode, port: '80' } };
}

describe('versioned configuration', () => {
  scenario('lets one Rollout promote the edit of a shared ConfigMap while another aborts it', async (ns) => {
    const names = ['web', 'api'];
    const served = async (name: string) => {
      const isOne = (pods) => pods.filter(({ metadata }) => metadata.labels.app === name).length === 1;
      const pods = await ns.waitForList(PODS, isOne);
      const { volumes } = pods.find(({ metadata }) => metadata.labels.app === name).spec;
      return ns.get(CONFIG_MAPS, volumes[0].configMap.name);
    };
    const podSpec = mounting('settings');
    await ns.deploy(
      settings('old'),
      ...names.map((name) => rollout({ name, replicas: 1, steps, annotations, podSpec })),
    );
    await ns.apply(settings('new'));
    for (const name of names) await ns.waitForStatus(name, { message: 'CanaryPauseStep' });
    await Promise.all([ns.outrider('promote', 'web'), ns.outrider('abort', 'api')]);
    await ns.waitForStatus('web', { phase: 'Healthy' });
    await ns.waitForStatus('api', { phase: 'Degraded' });
    const [ofWeb, ofApi] = [await served('web'), await served('api')];
    expect([ofWeb.data.mode, ofApi.data.mode, ofWeb.immutable]).to.deep.equal(['new', 'old', true]);
    expect(ofWeb.metadata).not.to.have.property('labels');
    expect(await ns.outrider('history', 'web')).to.contain('  ~ ConfigMap settings: mode\n');

    await ns.outrider('undo', 'api');
    await ns.waitForStatus('api', { phase: 'Healthy', message: /until it is edited, ConfigMap "settings"/ });
    const found = await doctor(ns, '-n', ns.name, '--hand-back', 'v1.9');
    expect(found.of('hand-back')).to.have.members(['ConfigIsVersioned web', 'ConfigIsVersioned api']);
    expect([...found.of('take-over'), ...found.of('config')]).to.deep.equal([]);

    const reads = ns.controller.requests(ns.name).filter((it) => it.resource === 'configmaps' && it.verb !== 'create');
    expect([...new Set(reads.map(({ name }) => name?.replace(/^(web|api)-\w+-/, '')))]).to.deep.equal(['settings']);
    await ns.delete(ROLLOUTS, 'web');
    await ns.waitForDeletion(CONFIG_MAPS, ofWeb.metadata.name);
  });

  scenario('names the right that it lacks, and copies a Secret once it has it', { controller: false }, async (ns) => {
    const grant = (resources: string[]) =>
      ns.apply({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'Role',
        metadata: { name: 'copies' },
        rules: [{ apiGroups: [''], resources, verbs: ['create'] }],
      });
    await ns.startController({ name: 'copier', rules: ARGO_ROLLOUTS_RULES });
    const podSpec = { volumes: [{ name: 'login', secret: { secretName: 'login' } }] };
    await ns.apply(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } },
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'hunter2' } },
      rollout({ replicas: 1, podSpec, annotations: { ...annotations, 'outrider/config-secrets': 'login' } }),
    );
    await ns.waitForEvent('ReplicaSetCreateError', /cannot create resource "pods".*versionedConfig\.secrets/);
    await grant(['pods']);
    await ns.apply({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      metadata: { name: 'copies' },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'copies' },
      subjects: [{ kind: 'ServiceAccount', name: 'copier', namespace: ns.name }],
    });
    await ns.waitForEvent('ReplicaSetCreateError', /cannot copy Secret "login".*versionedConfig\.secrets/);
    expect(await ns.pods()).to.deep.equal([]);
    await grant(['pods', 'secrets']);
    await ns.waitForStatus('web', { phase: 'Healthy' });
    const [pod] = await ns.pods();
    const copy = await ns.get(SECRETS, pod.spec.volumes[0].secret.secretName);
    expect([copy.immutable, atob(copy.data.password)]).to.deep.equal([true, 'hunter2']);
  });

  scenario('is missed by abort and doctor when the ConfigMap of stable has been pruned', async (ns) => {
    await ns.deploy(settings('old', 'settings-1'), rollout({ replicas: 1, steps, podSpec: mounting('settings-1') }));
    await ns.apply(settings('new', 'settings-2'), rollout({ replicas: 1, steps, podSpec: mounting('settings-2') }));
    await ns.delete(CONFIG_MAPS, 'settings-1');
    await ns.waitForStatus('web', { message: 'CanaryPauseStep' });
    const { stderr } = await ns.run(['outrider', 'abort', 'web']);
    expect(stderr).to.contain('the stable revision can start no pod without ConfigMap "settings-1"');
    expect((await doctor(ns, '-n', ns.name)).of('config')).to.deep.equal(['StableLacksConfig web']);
    expect(ns.controller.requests(ns.name).filter(({ resource }) => resource === 'configmaps')).to.deep.equal([]);
  });
});
