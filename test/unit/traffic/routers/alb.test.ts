import { expect } from 'chai';
import { planRelease } from '../../../../controller/traffic/clean-up.ts';
import { DEFAULT_ROUTER_OPTIONS, type TargetsPlan } from '../../../../controller/traffic/core/router.ts';
import { verifyTargets } from '../../../../controller/traffic/routing.ts';
import { ALB, ALB_PING_PONG, CANARY, INGRESSES, NGINX, STABLE, type Json } from '../../../support/router-fixtures.ts';
import { Bench, headerRoute, stored, TRIAL } from './bench.ts';

const PREFIX = 'alb.ingress.kubernetes.io';
const MANAGED = 'rollouts.argoproj.io/managed-alb-annotations';
const VERIFYING = { options: { ...DEFAULT_ROUTER_OPTIONS, awsVerifyTargetGroup: true } };
const benchWith = (alb: Json = {}): Bench => new Bench(ALB, { trafficRouting: { alb } });
const annotationsOf = (bench: Bench): Json => bench.get(INGRESSES).metadata.annotations;
const target = (name: string, weight: number, port = 80): string =>
  `{"ServiceName":"${name}","ServicePort":"${port}","Weight":${weight}}`;
const forward = (targets: string, rest = ''): string =>
  `{"Type":"forward","ForwardConfig":{"TargetGroups":[${targets}]${rest}}}`;
const backendsOf = (bench: Bench): string[][] =>
  bench.get(INGRESSES).spec.rules.map(({ http }: Json) => http.paths.map((it: Json) => it.backend.service.name));

describe('ALB actions', () => {
  it('list the canary, experiments and stable, with stickiness', () => {
    const bench = benchWith({ stickinessConfig: { enabled: true, durationSeconds: 60 } });
    bench.settle(10, { additional: [TRIAL] });
    expect(annotationsOf(bench)[`${PREFIX}/actions.web-root`]).to.equal(
      forward(
        [target(CANARY, 10), target('trial', 5, 8080), target(STABLE, 85)].join(),
        ',"TargetGroupStickinessConfig":{"Enabled":true,"DurationSeconds":60}',
      ),
    );
  });

  it("keep the user's spelling while it says the same, and other Rollouts' entries", () => {
    const bench = benchWith();
    annotationsOf(bench)[MANAGED] = '{"api":["x"]}';
    const applied = stored(annotationsOf(bench));
    bench.settle(0);
    const entries = `{"api":["x"],"web":["${PREFIX}/actions.web-root"]}`;
    expect(annotationsOf(bench)).to.deep.equal({ ...applied, [MANAGED]: entries });
  });

  it('reach every Ingress, though the first needs no change', () => {
    const bench = benchWith({ ingress: null, ingresses: ['web', 'inner'] });
    const inner = stored(bench.copy(INGRESSES, 'inner'));
    bench.settle(20);
    bench.objects[1] = inner;
    expect(bench.plan(20).writes.map(({ name }) => name)).to.deep.equal(['inner']);
  });

  it('follow the ping-pong roles of the split, before status has them', () => {
    const bench = new Bench(ALB_PING_PONG);
    bench.settle(0, { stable: { serviceName: 'web-ping', weight: 100 } });
    expect(annotationsOf(bench)[`${PREFIX}/actions.web-root`]).to.match(/"web-ping","servicePort":80,"weight":100/);
    expect(bench.observe().canaryWeights, 'with pong stable in status').to.deep.equal([100]);
  });

  it('add a header route only to the rules that lead to the root Service', () => {
    const bench = benchWith();
    const match = ['a:1', 'b:2', 'a:3'].map((it) => ({ headerName: it[0] ?? '', headerValue: { exact: it[2] } }));
    bench.settle(0, { routes: [{ name: 'beta', header: { match } }, headerRoute('shadow')] });
    expect(backendsOf(bench)).to.deep.equal([['legacy', 'beta', 'shadow', 'web-root'], ['legacy']]);
    expect(annotationsOf(bench)[`${PREFIX}/actions.beta`]).to.equal(forward(target(CANARY, 100)));
    expect(JSON.parse(annotationsOf(bench)[`${PREFIX}/conditions.beta`])).to.deep.equal([
      { field: 'http-header', httpHeaderConfig: { httpHeaderName: 'a', values: ['1', '3'] } },
      { field: 'http-header', httpHeaderConfig: { httpHeaderName: 'b', values: ['2'] } },
    ]);
    bench.settle(0);
    expect(Object.keys(annotationsOf(bench))).to.have.members([
      'example.test/owner',
      `${PREFIX}/actions.web-root`,
      MANAGED,
    ]);
  });

  it("correct an experiment's port that was left wrong, and keep its weight meanwhile", () => {
    const bench = benchWith();
    const action = (port: number): string =>
      forward([target(CANARY, 10), target('trial', 5, port), target(STABLE, 85)].join());
    annotationsOf(bench)[`${PREFIX}/actions.web-root`] = action(80);
    bench.apply(bench.plan(10, { additional: [TRIAL] }).writes);
    expect(annotationsOf(bench)[`${PREFIX}/actions.web-root`]).to.equal(action(80));
    bench.settle(10, { additional: [TRIAL] });
    expect(annotationsOf(bench)[`${PREFIX}/actions.web-root`]).to.equal(action(8080));
  });

  it("keep a third backend's share, and come back as the user wrote them", () => {
    const bench = benchWith();
    const applied = forward([target(STABLE, 9), target(CANARY, 0), target('legacy', 1)].join());
    annotationsOf(bench)[`${PREFIX}/actions.web-root`] = applied;
    bench.settle(25);
    expect(annotationsOf(bench)[`${PREFIX}/actions.web-root`]).to.equal(
      forward([target(CANARY, 225), target(STABLE, 675), target('legacy', 100)].join()),
    );
    bench.settle(0);
    expect(annotationsOf(bench)[`${PREFIX}/actions.web-root`]).to.equal(applied);
  });

  it('refuse a header route with more conditions than AWS allows, and still get the weight', () => {
    const bench = benchWith();
    const match = ['a', 'b', 'c', 'd'].map((headerName) => ({ headerName, headerValue: { exact: '1' } }));
    expect(bench.refusal(20, { routes: [{ name: 'beta', header: { match } }] })).to.contain('6 condition values');
    expect([bench.weight, bench.observe().routes]).to.deep.equal([20, []]);
  });

  it('need a path to the root Service', () => {
    expect(benchWith({ rootService: 'x' }).refusal()).to.equal('ingress `web` has no rules using service x backend');
  });
});

describe('an ALB Ingress after its Rollout', () => {
  const midCanary = (): Bench => {
    const bench = benchWith({ rootService: null });
    bench.get(INGRESSES).spec.rules[0].http.paths[1].backend.service.name = STABLE;
    bench.settle(20, { routes: [headerRoute()] });
    return bench;
  };
  const release = (bench: Bench, ...rollouts: Json[]): Json =>
    planRelease(bench.get(INGRESSES), rollouts, DEFAULT_ROUTER_OPTIONS);

  it('is gone sends everything to the stable Service, without header routes', () => {
    const bench = midCanary();
    annotationsOf(bench)['rollouts.argoproj.io/managed-alb-actions'] = `web:${PREFIX}/actions.${STABLE}`;
    bench.apply(release(bench));
    expect(annotationsOf(bench)[`${PREFIX}/actions.${STABLE}`]).to.equal(forward(target(STABLE, 100)));
    expect(Object.keys(annotationsOf(bench)).filter((key) => /beta|managed/.test(key))).to.deep.equal([]);
    expect(backendsOf(bench)).to.deep.equal([['legacy', STABLE], ['legacy']]);
  });

  it("is gone keeps a third backend's share", () => {
    const bench = midCanary();
    annotationsOf(bench)[`${PREFIX}/actions.${STABLE}`] = forward([target(STABLE, 50), target('legacy', 50)].join());
    bench.settle(20);
    bench.apply(release(bench));
    expect(annotationsOf(bench)[`${PREFIX}/actions.${STABLE}`]).to.equal(
      forward([target(STABLE, 100), target('legacy', 100)].join()),
    );
  });

  it('names another router is reset too', () =>
    expect(release(midCanary(), new Bench(NGINX).rollout)).to.have.length(1));

  it('still names it is left alone', () => expect(release(midCanary(), benchWith().rollout)).to.deep.equal([]));

  it('is gone is left alone if it has another class', () => {
    const bench = midCanary();
    bench.get(INGRESSES).spec.ingressClassName = 'other';
    expect(release(bench)).to.deep.equal([]);
  });
});

describe('ALB weight verification', () => {
  const arn = (name: string): string => `arn:aws:elasticloadbalancing:eu-west-1:1:${name}`;
  const [canary, stable] = [arn('targetgroup/c/1'), arn('targetgroup/s/2')];
  const balancer = (...forwards: Json[]): Json => ({
    name: 'edge',
    arn: arn('loadbalancer/app/edge/3'),
    targetGroups: [
      { name: 'c', arn: canary, resourceId: `shop/web-${CANARY}:80` },
      { name: 's', arn: stable, resourceId: `shop/web-${STABLE}:80` },
    ],
    forwards,
  });
  const [at20, at0] = [
    { [canary]: 20, [stable]: 80 },
    { [canary]: 0, [stable]: 100 },
  ];
  const answered = (answer: Json): Bench => {
    const bench = benchWith();
    bench.settle(10);
    Object.assign(bench, { verify: true, world: VERIFYING });
    bench.get(INGRESSES).status = { loadBalancer: { ingress: [{ hostname: 'edge.example.test' }] } };
    const { questions, verdict } = bench.settle(20);
    expect(verdict.kind).to.equal('pending');
    bench.answers.set(questions[0]?.key ?? '', { ok: true, at: 0, ...answer });
    return bench;
  };

  const cases: [name: string, answer: Json, kind: string, notice?: string][] = [
    ['passes when the rules have the weights', { value: balancer(at20) }, 'inForce'],
    ['is not misled by a header route', { value: balancer({ [canary]: 100 }, at20) }, 'inForce'],
    ['waits for the old weights to go', { value: balancer(at0) }, 'pending'],
    ['waits for every listener', { value: balancer(at20, at0) }, 'pending'],
    ['waits for a rule to exist', { value: balancer() }, 'pending'],
    ['waits for the load balancer to exist', { value: undefined }, 'pending', 'LoadBalancerNotFound'],
    ['waits while AWS throttles', { ok: false, message: 'Rate exceeded' }, 'pending', 'WeightVerifyError'],
  ];
  for (const [name, answer, kind, notice] of cases) {
    it(name, () => {
      const { verdict, notices, questions, verifies } = answered(answer).plan(20);
      expect([verdict.kind, notices[0]?.reason, verifies]).to.deep.equal([kind, notice, true]);
      expect(questions[0]?.refreshMs).to.equal(kind === 'pending' ? 10_000 : undefined);
    });
  }

  it('records what it found', () => {
    const alb = {
      ingress: 'web',
      loadBalancer: { name: 'edge', arn: arn('loadbalancer/app/edge/3'), fullName: 'app/edge/3' },
      canaryTargetGroup: { name: 'c', arn: canary, fullName: 'targetgroup/c/1' },
      stableTargetGroup: { name: 's', arn: stable, fullName: 'targetgroup/s/2' },
    };
    expect(answered({ value: balancer(at20) }).plan(20).status).to.deep.equal({ alb, albs: [alb] });
  });

  it('does not trust an answer from before the last write', () => {
    const bench = answered({ value: balancer(at20) });
    bench.touch(bench.get(INGRESSES));
    expect(bench.plan(20).verdict.kind).to.equal('pending');
  });

  it('asks nothing while nothing waits on it, and stays verified', () => {
    const bench = Object.assign(answered({ value: undefined }), { verify: false });
    expect(bench.plan(20)).to.deep.include({ questions: [], verifies: true, verdict: { kind: 'inForce' } });
  });
});

describe('ALB target verification', () => {
  const verify = (bench: Bench): TargetsPlan =>
    verifyTargets({
      rollout: bench.rollout,
      serviceName: STABLE,
      podTemplateHash: 'bbb',
      world: bench.snapshot(),
      previous: bench,
      now: 0,
    });
  const found = (registered: number, rest: Json = {}): Json => ({
    value: { selectedHash: 'bbb', endpointsCurrent: true, groups: [{ arn: 'a', endpoints: 2, registered }], ...rest },
  });
  const cases: [name: string, answer: Json, kind: string, notice?: string][] = [
    ['passes when every endpoint is registered', found(2), 'inForce', 'TargetGroupVerified'],
    ['passes a Service without target groups', found(0, { groups: [] }), 'inForce'],
    ['waits for the last endpoint', found(1), 'pending', 'TargetGroupUnverified'],
    ['does not count the endpoints of the old selector', found(2, { selectedHash: 'aaa' }), 'pending'],
    ['does not count endpoints that lag the selector', found(2, { endpointsCurrent: false }), 'pending'],
    ['waits while AWS fails', { ok: false, message: 'denied' }, 'pending', 'TargetGroupVerifyError'],
  ];
  for (const [name, answer, kind, notice] of cases) {
    it(name, () => {
      const bench = Object.assign(benchWith(), { world: VERIFYING });
      expect(verify(bench).verdict.kind).to.equal('pending');
      bench.answers.set(verify(bench).questions[0]?.key ?? '', { ok: true, at: 0, ...answer });
      expect([verify(bench).verdict.kind, verify(bench).notices[0]?.reason]).to.deep.equal([kind, notice]);
    });
  }

  it('gives the canary no weight and no header route until its targets are registered', () => {
    const bench = Object.assign(benchWith(), { world: VERIFYING });
    const split = { canary: { weight: 20, podTemplateHash: 'bbb' }, routes: [headerRoute()] };
    const [question] = bench.settle(20, split).questions;
    expect(question).to.include({ kind: 'albRegistrations', serviceName: CANARY });
    const after = (registered: number): Json[] => {
      bench.answers.set(question?.key ?? '', { ok: true, at: 0, ...found(registered) });
      return [bench.settle(20, split).verdict.kind, bench.weight, bench.observe().routes];
    };
    expect([1, 2].map(after)).to.deep.equal([
      ['pending', 0, []],
      ['inForce', 20, ['beta']],
    ]);
  });

  it('is for ALB canaries and blue-green, and only with the flag', () => {
    const blueGreen = Object.assign(benchWith(), { world: VERIFYING });
    blueGreen.change({ spec: { strategy: { canary: null, blueGreen: { activeService: STABLE } } } });
    const benches = [benchWith(), Object.assign(new Bench(NGINX), { world: VERIFYING }), blueGreen];
    expect(benches.map((bench) => verify(bench).verdict.kind)).to.deep.equal(['inForce', 'inForce', 'pending']);
  });
});
