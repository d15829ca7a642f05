import { expect } from 'chai';
import { Release } from './release.ts';

describe('a paused canary whose sidecar turns unready', () => {
  it('names it in its message, until it is ready again', async () => {
    const web = await Release.of({}, 'v2');
    const pod = web.api.all('Pod').find((it) => it.metadata.labels.version === 'v2');
    web.images.set('v2', 'never');
    web.api.put({ ...pod, blocker: { text: 'sidecar "proxy" is not ready', isError: false } });
    await web.wait(15);
    expect(web.status.message).to.equal('CanaryPauseStep: sidecar "proxy" is not ready in 1 of 1 pod');
    web.images.delete('v2');
    web.api.merge('Pod', pod.metadata.name, { blocker: null });
    await web.wait(1);
    expect(web.status.message).to.equal('CanaryPauseStep');
  });
});
