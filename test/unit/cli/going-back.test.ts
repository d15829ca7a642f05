import { expect } from 'chai';
import { candidatesOf } from '../../../cli/operations/earlier-revisions.ts';
import { rollbackTarget } from '../../../cli/operations/rollback.ts';
import { undoTarget } from '../../../cli/operations/undo.ts';
import { withTemplateGivenBack } from '../../../cli/operations/write-template.ts';
import { rolloutRow } from '../../../cli/view/rollout-row.ts';
import { REJECTED, ROLLBACK, WAS_STABLE } from '../../../controller/api/keys.ts';
import { fieldsOf, withFields } from '../../../controller/api/managed-fields.ts';
import { pausedCanary, replicaSet, template } from './objects.ts';

/** One word for each revision, oldest first: the order in which it was stable, `rejected` or `-`. The last is current. */
function history(words, stable, change = {}) {
  const replicaSets = words.split(' ').map((word, index) => {
    const record =
      word === 'rejected' ? { [REJECTED]: '{"why":"errors"}' } : word === '-' ? {} : { [WAS_STABLE]: word };
    return replicaSet(`r${index + 1}`, index + 1, { metadata: { annotations: record } });
  });
  const rollout = pausedCanary({
    spec: { template: template(`web:${replicaSets.length}`) },
    ...change,
    status: { currentPodHash: `r${replicaSets.length}`, stableRS: `r${stable}`, ...change.status },
  });
  return {
    undo: (to) => undoTarget(rollout, undefined, replicaSets, to).revision,
    rollback: (to) => rollbackTarget(rollout, candidatesOf(rollout, undefined, replicaSets), to).revision,
  };
}

describe('the revision to go back to', () => {
  const refused = {
    spec: { template: template('typo') },
    status: { conditions: [{ type: 'InvalidSpec', message: '' }] },
  };
  const cases = [
    ['is the stable one in mid-release', history('1 2 - -', 2), 2],
    ['is the one before after a promotion, past those that never were stable', history('1 rejected - 2', 4), 1],
    ['goes by when it was stable, not by its number', history('2 1 3', 3), 1],
    ['is the stable one when the newest template was refused', history('1 2', 2, refused), 2],
  ];
  for (const [name, { undo, rollback }, want] of cases) {
    it(name, () => expect([undo(), rollback()]).to.deep.equal([want, want]));
  }

  it('is, without records, the newest that is not rejected, which rollback only names', () => {
    const { undo, rollback } = history('- - rejected -', 4);
    expect([undo(), rollback(2)]).to.deep.equal([2, 2]);
    expect(rollback).to.throw('revision 2 (web:2): "rollback web --to-revision 2"');
  });

  it('is the one before the present template under compat', () => {
    const compat = { metadata: { annotations: { 'outrider/compat': 'argo' } } };
    expect(history('1 rejected 2', 3, compat).undo()).to.equal(2);
  });

  it('is never a rejected one, unless undo is told so', () => {
    const { undo, rollback } = history('rejected 1', 2);
    expect(undo).to.throw('every earlier one was rejected');
    expect(rollback).to.throw('no earlier revision that is not rejected');
    expect(() => rollback(1)).to.throw('revision 1 was rejected: errors');
    expect(undo(1)).to.equal(1);
  });

  it('is no way to promote the present canary', () => {
    expect(() => history('1 -', 1).rollback(2)).to.throw('is the one being released');
  });

  it('stays the same for a rollback that the controller has yet to carry out', () => {
    const request = JSON.stringify({ to: 'r2', leaves: 'r3', uid: 'uid-web', stable: 'r3', at: 'now' });
    const pending = {
      metadata: { generation: 3, annotations: { [ROLLBACK]: request } },
      spec: { template: template('web:2') },
    };
    expect(history('1 2 3', 3, pending).rollback()).to.equal(2);
  });
});

describe('the owners of a template that the command line has changed', () => {
  const entry = (manager, operation, ...fields) =>
    withFields(
      { manager, operation },
      fields.map((it) => it.split('/')),
    );

  it('get their fields back, and the one who applies gets the new ones', () => {
    const before = [entry('helm', 'Apply', 't/env', 'replicas'), entry('updater', 'Update', 't/image', 't/tag')];
    const now = [
      entry('helm', 'Apply', 'replicas'),
      entry('outrider-cli', 'Update', 't/env', 't/image', 't/dns', 'paused'),
    ];
    const owners = withTemplateGivenBack(before, now, ['t']).map((it) => [
      it.manager,
      fieldsOf(it).map((path) => path.join('/')),
    ]);
    expect(Object.fromEntries(owners)).to.deep.equal({
      helm: ['replicas', 't/env', 't/dns'],
      updater: ['t/image'],
      'outrider-cli': ['paused'],
    });
  });
});

describe('a release that waits at zero replicas', () => {
  it('neither needs approval nor is a timed pause', () => {
    const row = rolloutRow(pausedCanary({ status: { message: 'ScaledToZero: no pods', pauseConditions: null } }));
    expect(row).to.include({ standing: 'atZero', awaitsApproval: false });
  });
});
