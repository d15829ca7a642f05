import { expect } from 'chai';
import { addDebugContainer } from '../../cli/operations/debug.ts';
import { REVISION } from '../../controller/api/keys.ts';
import type { Pod } from '../../controller/api/types.ts';
import { appImage, PODS, rollout, ROLLOUTS, scenario } from '../support/index.ts';
import { mutatePodSpecs } from '../support/mutating-webhook.ts';
import { plugin, pluginError } from '../support/plugin.ts';

describe('debug', () => {
  scenario('picks the unhealthy pod, targets its sidecar, and says why a container cannot start', async (ns) => {
    await ns.deploy(rollout({ replicas: 3 }));
    const { name } = (await ns.pods())[1]!.metadata;
    await ns.setPodBehaviour(name, 'proxy', 'unready');
    await ns.waitForStatus('web', { readyReplicas: 2 });

    const printed = await plugin(ns, `debug web --image ${appImage('tools')} --target proxy -it -- sh -n`);
    const [added] = (await ns.get<Pod>(PODS, name)).spec?.ephemeralContainers ?? [];
    expect(added).to.deep.include({ targetContainerName: 'proxy', command: ['sh', '-n'], stdin: true, tty: true });
    expect(printed).to.equal(
      `container "${added?.name}" is running in pod "${name}"\nkubectl attach -it -n ${ns.name} ${name} -c ${added?.name}`,
    );

    expect(await pluginError(ns, `debug web --image ${appImage('nopull')}`)).to.match(
      /did not start: (ErrImagePull|ImagePullBackOff)/,
    );
    expect(await pluginError(ns, 'debug web --image tools --target prxy')).to.contain(
      'has no container "prxy" (it has: proxy, app)',
    );
  });

  scenario(
    'keeps twenty containers that are added at once, while the pod is relabelled and their images are rewritten',
    async (ns) => {
      await ns.deploy(rollout({ replicas: 1 }));
      const { name } = (await ns.pods())[0]!.metadata;
      const mirrored = (image = ''): string => image.replace('example.test/', 'mirror.test/');
      const rewrite = (spec: Pod['spec']): void =>
        spec?.ephemeralContainers?.forEach((it) => (it.image = mirrored(it.image)));
      const updates = {
        apiGroups: [''],
        apiVersions: ['v1'],
        resources: ['pods', 'pods/ephemeralcontainers'],
        operations: ['UPDATE'],
      };
      await mutatePodSpecs(ns, PODS, rewrite, [updates]);
      const relabel = (round: number): Promise<unknown> =>
        ns.patch(ROLLOUTS, 'web', {
          spec: { strategy: { canary: { stableMetadata: { labels: { round: String(round) } } } } },
        });
      const targetOf = (index: number): string => (index % 2 === 0 ? 'proxy' : 'app');

      // Twenty programs would start too far apart to collide, so most calls are made from here.
      const calls = Array.from({ length: 20 }, (_, index) => {
        const [image, target] = [appImage(`tools${index}`), targetOf(index)];
        if (index < 3) return plugin(ns, `debug web --stable --image ${image} --target ${target}`);
        return addDebugContainer(ns.client, { namespace: ns.name, name: 'web' }, { image, target, command: [] });
      });
      let round = 0;
      for (const call of calls.toReversed()) await Promise.all([call, relabel(++round)]);

      const pod = await ns.waitFor<Pod>(PODS, name, { metadata: { labels: { round: '20' } } });
      const added = pod.spec?.ephemeralContainers?.map(
        ({ image, targetContainerName }) => `${image} ${targetContainerName}`,
      );
      expect(added).to.have.members(
        calls.map((_, index) => `${mirrored(appImage(`tools${index}`))} ${targetOf(index)}`),
      );
      const { metadata, status } = await ns.waitForPhase('web', 'Healthy');
      expect(metadata.annotations?.[REVISION]).to.equal('1');
      expect(status).to.include({ replicas: 1, readyReplicas: 1 });
      expect(await plugin(ns, 'get rollout web')).to.match(/ready:2\/2$/);
      await ns.expectNoWrites();
    },
  );
});
