import { expect } from 'chai';
import { Elb } from '../../../../controller/traffic/cache/elb.ts';
import { BALANCER_HOST, ElbMock, targetGroupArn } from '../../../support/elb-mock.ts';
import { setAwsEnvironment } from '../../../support/environment.ts';

const TAG = 'ingress.k8s.aws/resource';
const failureOf = (call: Promise<unknown>): Promise<unknown> => call.catch((error: Error) => error.message);

describe('the load balancing API', () => {
  let mock: ElbMock;
  let elb: Elb;
  let stop: () => void;
  beforeEach(async () => {
    mock = new ElbMock();
    const { environment, close } = await mock.listen();
    elb = new Elb({ environment, signal: new AbortController().signal, now: Date.now });
    const restore = setAwsEnvironment(environment);
    stop = () => {
      restore();
      close();
    };
  });
  afterEach(() => stop());

  it('finds a load balancer, the tags of more groups than one call takes, and its weights, over many pages', async () => {
    const ids = Array.from({ length: 21 }, (_, index) => `shop/web-${index}:80`);
    mock.weights = Object.fromEntries(ids.map((id, index) => [id, index]));
    const found = await elb.findLoadBalancer(BALANCER_HOST.toUpperCase(), TAG);
    expect(found?.name).to.equal('edge');
    expect(found?.targetGroups.map(({ resourceId }) => resourceId)).to.deep.equal(ids);
    expect(found?.forwards[0]).to.deep.equal(Object.fromEntries(ids.map((id, index) => [targetGroupArn(id), index])));
  });

  it('finds nothing under an unknown host name', async () => {
    expect(await elb.findLoadBalancer('absent.example.test', TAG)).to.equal(undefined);
  });

  it('does not count targets that are still registering or already draining', async () => {
    mock.targets = { a: { 'w:1': 'healthy', 'x:1': 'initial', 'y:1': 'draining', 'z:1': 'unhealthy.draining' } };
    expect([...(await elb.registeredTargets(targetGroupArn('a')))]).to.deep.equal(['w:1']);
    expect((await elb.registeredTargets(targetGroupArn('empty'))).size).to.equal(0);
  });

  it("fails with AWS's own words", async () => {
    mock.throttled = true;
    const call = elb.registeredTargets('a');
    expect(await failureOf(call)).to.equal('DescribeTargetHealth: Throttling: Rate exceeded');
  });
});
