import { mock } from 'node:test';
import { expect } from 'chai';
import { CONFIG_MAPS } from '../../../controller/api/resources.ts';
import { settle } from '../../support/manual-clock.ts';
import { watchUntil } from '../../support/waiting.ts';
import { WatchedApi } from '../../support/watched-api.ts';

describe('a wait of a cluster test', () => {
  beforeEach(() => mock.timers.enable({ apis: ['setTimeout'] }));
  afterEach(() => mock.timers.reset());

  /** Waits for the fifth change, with a limit of a second. */
  async function outcomeWith(pausesMs: number[]): Promise<string> {
    const api = new WatchedApi();
    const isDone = (items: unknown[]) => items.length === 5 && 'done';
    const outcome = watchUntil(api.client, { resource: CONFIG_MAPS }, 'five', isDone, { timeoutMs: 1000 }).catch(
      (error) => error.message.split('\n')[0],
    );
    await settle();
    for (const [at, ms] of pausesMs.entries()) {
      mock.timers.tick(ms);
      api.put(CONFIG_MAPS, { metadata: { namespace: 'shop', name: `n${at}` } });
    }
    return outcome;
  }

  it('lasts for as long as things keep changing', async () => {
    expect(await outcomeWith([999, 999, 999, 999, 999])).to.equal('done');
  });

  it('fails once they stand still', async () => {
    expect(await outcomeWith([1, 1, 1000, 1, 1])).to.equal('Waited 1 s without a change, in vain for five');
  });
});
