import { expect } from 'chai';
import { isGroupPaused, outcomeOfGroup } from '../../../cli/operations/await-group.ts';
import { inListOrder } from '../../../cli/view/row-order.ts';

describe('status --group', () => {
  const healthy = { outcome: 'healthy', status: 'Healthy' };
  const moving = { outcome: 'underWay', status: 'Progressing' };
  const waiting = { outcome: 'underWay', status: 'Paused', message: 'WaitingForGroup: "api" has not passed' };
  const approval = { outcome: 'awaitingApproval', status: 'Paused', message: 'CanaryPauseStep' };
  const aborted = { outcome: 'degraded', status: 'Degraded' };
  const stoppedAs = (what) => ({ ...aborted, stopped: true, message: `stopped with its group, since "api" ${what}` });
  const cases = [
    ['is healthy when all are', [healthy, healthy], 'healthy'],
    ['waits for the last member', [healthy, waiting], 'underWay'],
    ['asks for an approval once the others stand still', [approval, waiting, healthy], 'awaitingApproval'],
    ['does not ask while a member is on its way to its own pause', [approval, moving], 'underWay'],
    ['fails with one member', [aborted, moving], 'degraded'],
    ['outwaits a stop whose cause is over', [moving, stoppedAs('is aborted')], 'underWay'],
    ['fails at a stop for a rollback', [{ ...healthy, rolledBack: true }, stoppedAs('was rolled back')], 'degraded'],
  ];
  for (const [name, reports, outcome] of cases) it(name, () => expect(outcomeOfGroup(reports)).to.equal(outcome));

  it('takes no wait at the barrier for a pause', () => {
    const groups = [[approval, waiting], [healthy, waiting], [approval, moving], [healthy]];
    expect(groups.map(isGroupPaused)).to.deep.equal([true, false, false, false]);
  });
});

describe("the dashboard's list", () => {
  it('keeps a group together, in the place of its most urgent member', () => {
    const row = (key, urgency, group?) => ({ key, namespace: key.split('/')[0], urgency, group });
    const rows = [
      row('a/api', 3, 'shop'),
      row('a/mail', 1),
      row('a/shop', 0),
      row('a/site', 0, 'shop'),
      row('b/api', 2, 'shop'),
    ];
    const keys = inListOrder(rows, (it) => it.urgency).map(({ key }) => key);
    expect(keys).to.deep.equal(['a/shop', 'a/site', 'a/api', 'a/mail', 'b/api']);
  });
});
