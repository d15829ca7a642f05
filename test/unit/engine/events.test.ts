import { expect } from 'chai';
import { normal } from '../../../controller/api/plan.ts';
import { EVENTS } from '../../../controller/api/resources.ts';
import { EventRecorder, MOST_QUEUED_EVENTS } from '../../../controller/engine/events.ts';
import { createLogger } from '../../../controller/engine/log.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import { ManualClock } from '../../support/manual-clock.ts';
import { WatchedApi } from '../../support/watched-api.ts';

describe('EventRecorder', () => {
  const web = { kind: 'Rollout', metadata: { namespace: 'shop', name: 'web', uid: 'u' } };
  let api: WatchedApi;
  let clock: ManualClock;
  let recorder: EventRecorder;
  const emit = (message: string) => recorder.emit(web, normal('Reason', message));
  const stored = () =>
    (api.select({ resource: EVENTS }) as never as { metadata: { name: string }; message: string; count: number }[])
      .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name))
      .map(({ message, count }) => `${message} x${count}`);
  beforeEach(() => {
    [api, clock] = [new WatchedApi(), new ManualClock()];
    recorder = new EventRecorder(api.client, clock, createLogger({ loglevel: 'error' }));
  });

  it('counts repeats in one event, with names that sort in the order of emission', async () => {
    for (let round = 0; round < 100; round++) for (const message of ['z', 'a']) emit(message);
    await recorder.flush();
    expect([stored(), api.calls.length]).to.deep.equal([['z x100', 'a x100'], 4]);
  });

  it('writes an event again that has expired', async () => {
    emit('a');
    await recorder.flush();
    api.remove({ resource: EVENTS, ...api.select({ resource: EVENTS })[0]!.metadata });
    emit('a');
    await recorder.flush();
    expect(stored()).to.deep.equal(['a x2']);
  });

  it('outlasts an outage, and counts what the server refuses', async () => {
    api.intercept = () => Promise.reject(new Error('down'));
    emit('kept');
    await clock.advance(20_000);
    api.intercept = ({ body }) =>
      (body as { message: string }).message === 'refused' && Promise.reject(new ApiError(403, 'no'));
    emit('refused');
    await clock.advance(10_000);
    expect([stored(), recorder.dropped]).to.deep.equal([['kept x1'], 1]);
  });

  it('bounds its queue, and still tells the listeners, past one that throws', () => {
    let heard = 0;
    api.intercept = () => new Promise(() => undefined);
    recorder = new EventRecorder(api.client, clock, createLogger({ loglevel: 'fatal' }));
    recorder.onEvent(() => heard === 0 && JSON.parse('{'));
    recorder.onEvent(() => heard++);
    for (let at = 0; at < MOST_QUEUED_EVENTS + 100; at++) emit(String(at));
    expect([recorder.depth, recorder.dropped, heard]).to.deep.equal([MOST_QUEUED_EVENTS, 96, MOST_QUEUED_EVENTS + 100]);
  });
});
