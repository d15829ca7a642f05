import { expect } from 'chai';
import { doubtAbout } from '../../../cli/operations/guarded-write.ts';
import { pausedCanary, replicaSet } from './objects.ts';

describe('--if-revision', () => {
  const client = { list: async () => [replicaSet('new', 2), replicaSet('old', 1)] };
  const doubt = (change) => doubtAbout(client, { namespace: 'shop', name: 'web' }, pausedCanary(change));

  it('trusts a revision whose ReplicaSet is current', async () => expect(await doubt({})).to.equal(undefined));

  it('doubts it once a newer template has timed out without a ReplicaSet', async () => {
    const conditions = [{ type: 'Progressing', message: 'Rollout "web" has timed out progressing.' }];
    expect(await doubt({ status: { conditions } })).to.equal('its newest template has no revision yet');
  });
});
