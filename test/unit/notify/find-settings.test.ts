import { expect } from 'chai';
import { findSettings } from '../../../cli/commands/notifications/find-settings.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';

const controller = (namespace: string, image = 'outrider', ...args: string[]) => ({
  metadata: { name: image, namespace },
  spec: { replicas: 2, template: { spec: { containers: [{ name: 'main', image, args }] } } },
});

describe('where `notifications` looks for the settings', () => {
  const cases: [name: string, deployments: object[] | 'denied', configMaps: string[], want: string][] = [
    [
      "in Outrider's namespace, before that of Argo Rollouts",
      [controller('argo-rollouts', 'argo-rollouts'), controller('ops')],
      ['argo-rollouts'],
      'ops',
    ],
    [
      'not with a controller of another namespace alone',
      [controller('a', 'outrider', '--namespaced'), controller('b')],
      [],
      'b',
    ],
    ['nowhere if there are two', [controller('a'), controller('b')], [], 'there are controllers in a and b'],
    ['in the usual places if Deployments may not be listed', 'denied', ['outrider', 'shop'], 'outrider'],
    ['in the current namespace at last', [], ['shop'], 'shop'],
    ['nowhere if there is nothing', [], [], 'found no controller'],
  ];
  for (const [name, deployments, configMaps, want] of cases) {
    it(name, async () => {
      const client = {
        list: async () => (deployments === 'denied' ? Promise.reject(new ApiError(403, 'forbidden')) : deployments),
        find: async ({ namespace }) => (configMaps.includes(namespace) ? {} : undefined),
      };
      expect(await findSettings(client, 'shop').catch(({ message }) => message.split(/[:,]/)[0])).to.equal(want);
    });
  }
});
