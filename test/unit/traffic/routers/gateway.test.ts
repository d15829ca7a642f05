import { expect } from 'chai';
import { gateway, shareOf } from '../../../support/proxies.ts';
import { CANARY, GATEWAY_HTTP, GATEWAY_KEY, HTTP_ROUTES, STABLE, type Json } from '../../../support/router-fixtures.ts';
import { Bench, headerRoute, stored, TRIAL } from './bench.ts';

const LABEL = 'rollouts.argoproj.io/gatewayapi-canary';
const benchWith = (settings: Json = {}, canary: Json = {}): Bench =>
  new Bench(GATEWAY_HTTP, { ...canary, trafficRouting: { plugins: { [GATEWAY_KEY]: settings } } });
const rulesOf = (bench: Bench, name?: string): Json[] => bench.get(HTTP_ROUTES, name).spec.rules;
const weightsOf = (rule: Json): number[] => rule.backendRefs.map((it: Json) => it.weight);

describe('Gateway API weights', () => {
  it('leaves other backends, and rules with only one of the Services', () => {
    const bench = benchWith();
    bench.settle(100);
    expect(rulesOf(bench).map(weightsOf)).to.deep.equal([[0, 100, 5], [undefined], [undefined]]);
  });

  it('gives stable the rest of maxTrafficWeight', () => {
    const bench = benchWith();
    bench.changeRouting({ maxTrafficWeight: 1000 });
    bench.settle(5, { maxWeight: 1000 });
    expect(weightsOf(rulesOf(bench)[0])).to.deep.equal([995, 5, 50]);
  });

  it('reads backends without a weight as equal shares', () => {
    const bench = benchWith();
    for (const backend of rulesOf(bench)[0].backendRefs) delete backend.weight;
    expect(bench.observe().canaryWeights).to.deep.equal([50]);
  });

  it('revives a stable-only rule that Argo Rollouts left at 0, but not one that the user turned off', () => {
    const bench = benchWith();
    rulesOf(bench)[1].backendRefs[0].weight = 0;
    bench.settle(20);
    expect(weightsOf(rulesOf(bench)[1])).to.deep.equal([0]);
    bench.change({ status: { canary: { weights: { stable: { weight: 0 }, canary: { weight: 100 } } } } });
    bench.settle(100);
    expect(weightsOf(rulesOf(bench)[1])).to.deep.equal([100]);
  });

  it('refuses a route in which no rule has both Services', () => {
    const bench = benchWith();
    rulesOf(bench).shift();
    expect(bench.refusal()).to.contain('backendRef was not found in httpRoute').and.to.contain(CANARY);
  });

  it('adds up names, lists and selectors, in another namespace, and writes a route once', () => {
    const selector = { matchLabels: { team: 'shop' } };
    const bench = benchWith({ namespace: 'edge', httpRoutes: [{ name: 'listed' }], httpRouteSelector: selector });
    for (const name of ['web', 'listed', 'selected', 'foreign']) bench.copy(HTTP_ROUTES, name, 'edge');
    bench.get(HTTP_ROUTES, 'foreign').metadata.labels = {};
    expect(bench.refusal()).to.contain('of namespace "shop"');
    for (const { spec } of bench.objects) for (const backend of spec.rules[0].backendRefs) backend.namespace = 'shop';
    const { writes } = bench.plan(20, { routes: [headerRoute()] });
    const written = writes.map((it: Json) => `${it.namespace}/${it.name}: ${it.body.spec.rules.length} rules`);
    expect(written).to.deep.equal(['edge/web: 4 rules', 'edge/listed: 3 rules', 'edge/selected: 3 rules']);
  });

  it('refuses selectors that match nothing', () => {
    const bench = benchWith({ httpRoute: null, httpRouteSelector: { matchLabels: { team: 'other' } } });
    expect(bench.refusal()).to.match(/^No routes configured\./);
  });

  it('writes a route in the version that it was read in', () => {
    const bench = benchWith();
    bench.get(HTTP_ROUTES).apiVersion = 'gateway.networking.k8s.io/v1beta1';
    expect(bench.plan(20).writes[0]?.resource.version).to.equal('v1beta1');
  });

  it("asks for an experiment's port, and meanwhile leaves its share with stable", () => {
    const bench = benchWith();
    const { writes, verdict } = bench.plan(20, { additional: [TRIAL] });
    bench.apply(writes);
    expect([verdict.kind, weightsOf(rulesOf(bench)[0])]).to.deep.equal(['pending', [80, 20, 5]]);

    bench.settle(20, { additional: [TRIAL] });
    expect(weightsOf(rulesOf(bench)[0])).to.deep.equal([75, 20, 5, 5]);
    expect(rulesOf(bench)[0].backendRefs[3]).to.deep.equal({ name: 'trial', namespace: 'shop', port: 8080, weight: 5 });
  });
});

describe('the Gateway API in-progress label', () => {
  const cases: [name: string, settings: Json, labels: Json][] = [
    ['has a default', {}, { [LABEL]: 'in-progress' }],
    ['can be renamed', { inProgressLabelKey: 'canary', inProgressLabelValue: 'on' }, { canary: 'on' }],
    ['can be turned off', { disableInProgressLabel: true }, {}],
  ];
  for (const [name, settings, labels] of cases) {
    it(name, () => {
      const bench = benchWith(settings);
      bench.settle(20);
      expect(bench.get(HTTP_ROUTES).metadata.labels).to.deep.equal({ team: 'shop', ...labels });
    });
  }

  it('is not fought over by two Rollouts on one route, and neither is the order of their header rules', () => {
    const [web, api] = [benchWith(), benchWith({}, { stableService: 'api-stable', canaryService: 'api-canary' })];
    api.change({ metadata: { name: 'api' } });
    api.changeRouting({ managedRoutes: [{ name: 'api-beta' }] });
    api.objects = web.objects;
    rulesOf(web).push({ backendRefs: ['api-stable', 'api-canary'].map((name) => ({ name, port: 80 })) });
    api.settle(0, { routes: [headerRoute('api-beta')] });
    web.settle(20, { routes: [headerRoute()] });
    expect(api.plan(0, { routes: [headerRoute('api-beta')] }).writes).to.deep.equal([]);
    web.settle(0);
    expect(web.get(HTTP_ROUTES).metadata.labels).to.deep.equal({ team: 'shop' });
  });
});

describe('Gateway API header routes', () => {
  it('copy each weighted rule, with the header tests added and only the canary behind it', () => {
    const bench = benchWith();
    const [{ matches, filters, timeouts }] = rulesOf(bench);
    rulesOf(bench).push({ backendRefs: [STABLE, CANARY].map((name) => ({ name, port: 81 })) });
    bench.settle(0, { routes: [headerRoute('beta', { prefix: 'v1.2' })] });
    const headers = [{ name: 'x-beta', type: 'RegularExpression', value: 'v1\\.2.*' }];
    const canary = { group: '', kind: 'Service', name: CANARY, weight: 1 };
    expect(rulesOf(bench).slice(4)).to.deep.equal([
      {
        name: 'beta',
        matches: [{ ...matches[0], headers }],
        filters,
        timeouts,
        backendRefs: [{ ...canary, port: 80 }],
      },
      { name: 'beta-1', matches: [{ headers }], backendRefs: [{ ...canary, port: 81 }] },
    ]);
  });

  it('are removed one at a time', () => {
    const bench = benchWith();
    bench.settle(0, { routes: [headerRoute(), headerRoute('shadow', { regex: 'a+' })] });
    bench.settle(0, { routes: [headerRoute('shadow', { regex: 'a+' })] });
    expect(rulesOf(bench).map(({ name }) => name ?? '')).to.deep.equal(['', '', '', 'shadow']);
  });

  it('are removed after the Rollout has stopped listing them', () => {
    const bench = benchWith();
    bench.settle(0, { routes: [headerRoute()] });
    bench.changeRouting({ managedRoutes: null });
    bench.settle(0);
    expect(rulesOf(bench)).to.have.length(3);
  });

  const withWeighted = (count: number, rest: (index: number) => Json): Bench => {
    const bench = benchWith();
    const [first] = rulesOf(bench);
    bench.get(HTTP_ROUTES).spec.rules = Array.from({ length: count }, (_, index) =>
      stored({ ...first, matches: [{ path: { type: 'PathPrefix', value: `/${index}` } }], ...rest(index) }),
    );
    return bench;
  };

  it('share rules where one each would pass the limit of 16', () => {
    const bench = withWeighted(9, () => ({}));
    expect(bench.settle(20, { routes: [headerRoute()] }).verdict.kind).to.equal('inForce');
    for (let index = 0; index < 9; index++) {
      const outcome = gateway(bench.objects, { path: `/${index}`, headers: { 'x-beta': 'yes' } });
      expect(shareOf(outcome, `shop/${CANARY}`)).to.equal(1);
    }
  });

  it('are refused where they cannot fit, and the weight is still written', () => {
    const bench = withWeighted(9, (index) => ({ timeouts: { request: `${index}s` } }));
    expect(bench.refusal(20, { routes: [headerRoute()] })).to.contain('18 rules');
    expect([rulesOf(bench).length, bench.weight]).to.deep.equal([9, 20]);
  });

  it("are refused where they would outrank another application's rule", () => {
    const bench = benchWith();
    const matches = [{ ...rulesOf(bench)[0].matches[0], queryParams: [{ name: 'v', value: '1' }] }];
    rulesOf(bench).push({ matches, backendRefs: [{ name: 'legacy' }] });
    expect(bench.refusal(20, { routes: [headerRoute()] })).to.contain('would take requests from spec.rules[3]');
  });

  it("lose a rule that an earlier release made for another namespace's canary", () => {
    const bench = benchWith();
    bench.get(HTTP_ROUTES).metadata.annotations['outrider/additions'] = '{"shop/web":{"routes":["beta"]}}';
    rulesOf(bench).push({ name: 'beta-1', backendRefs: [{ name: CANARY, namespace: 'prod' }] });
    bench.settle(0, { routes: [headerRoute()] });
    expect(
      rulesOf(bench)
        .slice(3)
        .map(({ name }) => name),
    ).to.deep.equal(['beta']);
  });

  it('never widen a rule that tests the same header', () => {
    const bench = benchWith();
    rulesOf(bench)[0].matches.push({ headers: [{ name: 'X-Beta', value: 'no' }] });
    bench.settle(0, { routes: [headerRoute()] });
    expect(rulesOf(bench)[3].matches).to.have.length(1);
  });

  it("are known by their shape where the CRD drops a rule's name, and the user's canary-only rule is not", () => {
    const bench = benchWith({}, { steps: [{ setHeaderRoute: (headerRoute() as Json).header }] });
    const applied = stored(rulesOf(bench));
    bench.admit = (route) => {
      for (const rule of route.spec.rules) delete rule.name;
      return route;
    };
    bench.settle(0, { routes: [headerRoute()] });
    expect([rulesOf(bench).length, bench.observe().routes]).to.deep.equal([4, ['beta']]);
    bench.settle(0);
    expect(rulesOf(bench)).to.deep.equal(applied);
  });
});

describe('Gateway API verification', () => {
  const accepted = (observedGeneration = 2): Json => ({ type: 'Accepted', status: 'True', observedGeneration });
  const refused = (type: string, reason: string, observedGeneration = 2): Json => ({
    ...accepted(observedGeneration),
    ...{ type, status: 'False', reason, message: 'look here' },
  });
  const parent = (name: string, ...conditions: Json[]): Json => ({ parentRef: { name }, conditions });
  const noBackend = [parent('edge', accepted(), refused('ResolvedRefs', 'BackendNotFound'))];
  const broken = (type: string, reason: string, message = ''): Json[] => [
    parent('edge', accepted(), { ...refused(type, reason), message }),
  ];
  const noPort = (service: string): Json[] =>
    broken('ResolvedRefs', 'PortNotFound', `TCP Port 80 not found on Service ${service}`);
  const policy = parent('edge', { type: 'kuadrant.io/AuthPolicyAffected', status: 'True' });
  const cases: [name: string, parents: Json[], weight: number, want: string][] = [
    ['trusts a route on which no parent reports', [], 20, 'inForce'],
    ['is in force once the generation is accepted', [parent('edge', accepted())], 20, 'inForce'],
    ['waits while an older generation is accepted', [parent('edge', accepted(1))], 20, 'pending'],
    ['waits for every parent', [parent('edge', accepted()), parent('inner', accepted(1))], 20, 'pending'],
    ['waits for a parent that has not decided', [parent('edge', refused('Accepted', 'Pending'))], 20, 'pending'],
    ['ignores a parent that the route has left', [parent('former', accepted(1))], 20, 'inForce'],
    ['ignores the refusal of an older generation', [parent('edge', refused('Accepted', 'No', 1))], 20, 'pending'],
    ['is rejected by a refusal', [parent('edge', refused('Accepted', 'NotAllowedByListeners'))], 0, 'rejected'],
    ["is not held by a policy controller's entry", [policy, parent('edge', accepted())], 20, 'inForce'],
    ['does not take that entry for an acceptance', [policy, parent('edge', accepted(1))], 20, 'pending'],
    ['is not held by a replaced controller', [parent('edge', accepted(1)), parent('edge', accepted())], 20, 'inForce'],
    ['is rejected by a port that the canary lacks', noPort(`shop/${CANARY}`), 20, 'rejected'],
    ["is not held by another application's port", noPort('shop/legacy'), 20, 'inForce'],
    ['is rejected by one reason of several', broken('ResolvedRefs', 'EndpointsNotFound, PortNotFound'), 20, 'rejected'],
    ['is rejected by a route that is not programmed', broken('Programmed', 'TranslationError'), 20, 'rejected'],
    ['is rejected by a missing backend', noBackend, 20, 'rejected'],
    ['lets traffic return to stable despite a missing backend', noBackend, 0, 'inForce'],
    [
      'is not held by a Service that merely has no pod',
      [parent('edge', accepted(), refused('ResolvedRefs', 'EndpointsNotFound'))],
      100,
      'inForce',
    ],
  ];
  const verdictOf = (parents: Json[], weight: number): Json => {
    const bench = benchWith();
    const route = bench.get(HTTP_ROUTES);
    route.spec.parentRefs.push({ name: 'inner' });
    Object.assign(route, { metadata: { ...route.metadata, generation: 2 }, status: { parents } });
    return bench.settle(weight).verdict;
  };
  for (const [name, parents, weight, want] of cases) {
    it(name, () => expect(verdictOf(parents, weight).kind).to.equal(want));
  }

  it('is rejected by a missing backend while only an experiment has weight', () => {
    const bench = benchWith();
    const route = bench.get(HTTP_ROUTES);
    Object.assign(route, { metadata: { ...route.metadata, generation: 2 }, status: { parents: noBackend } });
    expect(bench.settle(0, { additional: [TRIAL] }).verdict.kind).to.equal('rejected');
  });

  it('is rejected by a rule that was dropped after our write, and not by one from before', () => {
    const bench = benchWith();
    rulesOf(bench).push({ backendRefs: [{ name: 'legacy' }] });
    const dropping = (message: string): string => {
      const dropped = { type: 'PartiallyInvalid', status: 'True', reason: 'UnsupportedValue', message };
      bench.get(HTTP_ROUTES).status = { parents: [parent('edge', accepted(), dropped)] };
      return bench.settle(20, { routes: [headerRoute()] }).verdict.kind;
    };
    expect(['Dropped Rule 3', 'Dropped Rules 3, 4'].map(dropping)).to.deep.equal(['inForce', 'rejected']);
  });

  it('can be turned off', () => {
    const bench = benchWith({ waitForAcceptance: false });
    bench.get(HTTP_ROUTES).status = { parents: noBackend };
    expect(bench.settle(20).verdict.kind).to.equal('inForce');
  });

  it("gives the gateway's reason", () => {
    expect(verdictOf(noBackend, 20).reason).to.equal(
      'Gateway "edge" rejected HTTPRoute "web": BackendNotFound: look here',
    );
  });
});
