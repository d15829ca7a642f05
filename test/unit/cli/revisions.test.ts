import { expect } from 'chai';
import { undoTarget } from '../../../cli/operations/undo.ts';
import { changesBetween } from '../../../cli/view/history.ts';
import { authoredTemplate } from '../../../cli/view/revision-template.ts';
import { COVERED_METADATA, EPHEMERAL_METADATA } from '../../../controller/api/keys.ts';
import { withInjectedTerm } from '../../../controller/pods/identity/anti-affinity.ts';
import { pausedCanary, replicaSet, template } from './objects.ts';

describe('authoredTemplate', () => {
  const decorated = (annotations: object): ReturnType<typeof replicaSet> =>
    replicaSet('old', 1, {
      metadata: {
        annotations: {
          [EPHEMERAL_METADATA]: '{"labels":{"role":"stable"},"annotations":{"side":"a"}}',
          ...annotations,
        },
      },
      spec: {
        template: {
          metadata: { labels: { role: 'stable' }, annotations: { side: 'a' } },
          spec: {
            affinity: withInjectedTerm(
              undefined,
              { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } },
              'x',
              'shop',
            ),
          },
        },
      },
    });
  const present = { metadata: { labels: { role: 'present' } } };

  it('removes all that a controller adds', () => {
    expect(authoredTemplate(decorated({}))).to.deep.equal(template('web:1'));
  });

  it('restores a recorded value that ephemeral metadata covers', () => {
    const { metadata } = authoredTemplate(decorated({ [COVERED_METADATA]: '{"labels":{"role":"own"}}' }), present);
    expect(metadata).to.deep.equal({ labels: { app: 'web', role: 'own' } });
  });

  it("takes the present template's value where there is no record", () => {
    expect(authoredTemplate(decorated({}), present).metadata?.labels).to.deep.equal({ app: 'web', role: 'present' });
  });

  it('keeps every key if the record is unreadable', () => {
    expect(authoredTemplate(decorated({ [EPHEMERAL_METADATA]: '{' })).metadata?.annotations).to.deep.equal({
      side: 'a',
    });
  });
});

describe('undoTarget', () => {
  const history = [replicaSet('new', 2), replicaSet('old', 1)];
  const third = { spec: { template: template('web:3') } };
  const cases: [name: string, change: object, toRevision: number, want: [string, boolean]][] = [
    ['goes back one revision', {}, 0, ['web-old', false]],
    [
      'goes back one after a change of replicas that is not yet observed',
      { metadata: { generation: 3 } },
      0,
      ['web-old', false],
    ],
    [
      'goes to the newest from a template that is not yet observed',
      { ...third, metadata: { generation: 3 } },
      0,
      ['web-new', false],
    ],
    [
      'goes to the newest from an invalid template',
      { ...third, status: { conditions: [{ type: 'InvalidSpec', message: 'no' }] } },
      0,
      ['web-new', false],
    ],
    [
      'goes to the newest from a template that timed out without a ReplicaSet',
      {
        ...third,
        status: { conditions: [{ type: 'Progressing', message: 'Rollout "web" has timed out progressing.' }] },
      },
      0,
      ['web-new', false],
    ],
    ['knows the present revision although a webhook changed its ReplicaSet', third, 2, ['web-new', true]],
  ];
  for (const [name, change, toRevision, want] of cases) {
    it(name, () => {
      const found = undoTarget(pausedCanary(change), undefined, history, toRevision);
      expect([found.replicaSet.metadata.name, found.isPresent]).to.deep.equal(want);
    });
  }

  it('refuses a revision that is not there', () => {
    expect(() => undoTarget(pausedCanary(), undefined, history, 9)).to.throw(
      'unable to find specified revision 9 in history',
    );
    expect(() => undoTarget(pausedCanary(), undefined, history.slice(0, 1))).to.throw(
      'no revision found for rollout "web"',
    );
  });
});

describe('changesBetween', () => {
  const [a, b] = [
    { name: 'a', image: '1' },
    { name: 'b', image: '1' },
  ];
  const cases: [name: string, from: object, to: object, want: object[]][] = [
    ['finds none between equals', { list: [a] }, { list: [a] }, []],
    [
      'follows an item by its name',
      { list: [a] },
      { list: [b, { ...a, image: '2' }] },
      [
        { path: 'list.a.image', from: '1', to: '2' },
        { path: 'list.b', from: undefined, to: b },
      ],
    ],
    [
      'names a key of a map that went',
      { labels: { 'a/b': 'c' } },
      {},
      [{ path: 'labels["a/b"]', from: 'c', to: undefined }],
    ],
    [
      'shows a plain list whole',
      { args: ['x'] },
      { args: ['x', 'y'] },
      [{ path: 'args', from: ['x'], to: ['x', 'y'] }],
    ],
    ['notices a new order', { list: [a, b] }, { list: [b, a] }, [{ path: 'list', from: ['a', 'b'], to: ['b', 'a'] }]],
    ['notices an empty object', {}, { emptyDir: {} }, [{ path: 'emptyDir', from: undefined, to: {} }]],
  ];
  for (const [name, from, to, want] of cases) {
    it(name, () => {
      expect(changesBetween(from, to)).to.deep.equal(want);
    });
  }
});
