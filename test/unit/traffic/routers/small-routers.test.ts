import { expect } from 'chai';
import { DEFAULT_ROUTER_OPTIONS } from '../../../../controller/traffic/core/router.ts';
import { routerNeeds } from '../../../../controller/traffic/routing.ts';
import * as fixtures from '../../../support/router-fixtures.ts';
import { APISIX_ROUTES, CANARY, MAPPINGS, STABLE, TRAFFIC_SPLITS } from '../../../support/router-fixtures.ts';
import { Bench, headerRoute, TRIAL } from './bench.ts';

describe('a TraefikService', () => {
  it('must list both Services', () => {
    const bench = new Bench(fixtures.TRAEFIK_SERVICE);
    bench.objects[0].spec.weighted.services.pop();
    expect(bench.refusal()).to.contain('traefik canary service was not found');
    bench.objects[0].spec = { mirroring: {} };
    expect(bench.refusal()).to.contain('spec.weighted.services was not found in traefik service manifest');
  });

  it('is looked for in the group that the flag names', () => {
    const options = { ...DEFAULT_ROUTER_OPTIONS, traefikApiVersion: 'traefik.containo.us/v1alpha1' };
    const [need] = routerNeeds(new Bench(fixtures.TRAEFIK_SERVICE).rollout, options);
    expect([need?.resource.group, need?.byNameOnly]).to.deep.equal(['traefik.containo.us', true]);
  });
});

describe('a TrafficSplit', () => {
  it('has quantities in v1alpha1', () => {
    const bench = new Bench(fixtures.SMI, {
      trafficRouting: { smi: { trafficSplitName: 'split', rootService: 'root' } },
    });
    bench.settle(10, { additional: [TRIAL] });
    expect(bench.get(TRAFFIC_SPLITS, 'split').spec).to.deep.equal({
      service: 'root',
      backends: [
        { service: CANARY, weight: '10' },
        { service: 'trial', weight: '5' },
        { service: STABLE, weight: '85' },
      ],
    });
  });

  it('has integers in the later version that the server has', () => {
    const bench = new Bench(fixtures.SMI);
    bench.world = { servedVersions: new Map([['TrafficSplit', 'v1alpha3']]) };
    bench.settle(10);
    const { apiVersion, spec } = bench.get(TRAFFIC_SPLITS);
    expect([apiVersion, spec.service, spec.backends[0].weight]).to.deep.equal([
      'split.smi-spec.io/v1alpha3',
      STABLE,
      10,
    ]);
  });

  it('is not taken from another owner', () => {
    const bench = new Bench(fixtures.SMI);
    bench.settle(0);
    bench.change({ metadata: { uid: 'other' } });
    expect(bench.refusal()).to.equal('Rollout does not own TrafficSplit `web`');
  });
});

describe('a canary Mapping', () => {
  const copyOf = (bench: Bench): fixtures.Json => bench.get(MAPPINGS, 'web-canary');

  it('exists only once the canary has weight, as an owned copy', () => {
    const bench = new Bench(fixtures.AMBASSADOR);
    expect(bench.plan(0).writes).to.deep.equal([]);
    bench.settle(20);
    expect(copyOf(bench).spec).to.deep.equal({
      prefix: '/shop/',
      service: `${CANARY}:80`,
      timeout_ms: 7000,
      weight: 20,
    });
    expect(copyOf(bench).metadata).to.have.keys('name', 'namespace', 'ownerReferences');
  });

  it('goes at least 5 s after its weight became 0, counted anew if it had weight in between', () => {
    const bench = new Bench(fixtures.AMBASSADOR);
    for (const [now, weight] of [
      [0, 20],
      [0, 0],
      [1000, 20],
      [10_900, 0],
      [15_999, 0],
    ] as const) {
      bench.now = now;
      bench.settle(weight);
    }
    expect(bench.plan(0)).to.deep.include({ wakeAt: 16_000, verdict: { kind: 'inForce' } });
    bench.now = 16_000;
    bench.settle(0);
    expect(copyOf(bench)).to.equal(undefined);
  });

  it('is adopted from Argo Rollouts, but not from another owner', () => {
    const bench = new Bench(fixtures.AMBASSADOR);
    Object.assign(bench.copy(MAPPINGS, 'web-canary').spec, { service: CANARY, weight: 20 });
    bench.settle(20);
    expect(copyOf(bench).metadata.ownerReferences[0].uid).to.equal('web-uid');
    bench.change({ metadata: { uid: 'other' } });
    expect(bench.refusal()).to.contain('controlled by a different object');
  });

  it('cannot grow beside a base that has a weight, but can lose its own', () => {
    const bench = new Bench(fixtures.AMBASSADOR);
    bench.settle(20);
    bench.get(MAPPINGS).spec.weight = 50;
    expect([bench.refusal(40), bench.weight]).to.deep.equal(['Ambassador mapping "web" can not define weight', 20]);
    bench.settle(0);
    expect(bench.weight).to.equal(0);
  });

  it('is an AmbassadorMapping in the group x.getambassador.io', () => {
    const options = { ...DEFAULT_ROUTER_OPTIONS, ambassadorApiVersion: 'x.getambassador.io/v3alpha1' };
    expect(routerNeeds(new Bench(fixtures.AMBASSADOR).rollout, options)[0]?.resource.plural).to.equal(
      'ambassadormappings',
    );
  });
});

describe('an ApisixRoute', () => {
  it('gets a header route as a copy of our rules, one priority higher however often it is written', () => {
    const bench = new Bench(fixtures.APISIX);
    const [rule] = bench.get(APISIX_ROUTES).spec.http;
    const own = { subject: { scope: 'Query', name: 'v' }, op: 'Equal', value: '2' };
    rule.match.exprs = [own];
    bench.settle(10, { routes: [headerRoute()] });
    bench.settle(20, { routes: [headerRoute('beta', { prefix: 'a.b' })] });
    const added = { subject: { scope: 'Header', name: 'x-beta' }, op: 'RegexMatch', value: '^a\\.b.*' };
    const backends = [{ serviceName: CANARY, servicePort: 80, weight: 100 }];
    expect(bench.get(APISIX_ROUTES, 'beta').spec).to.deep.equal({
      http: [{ ...rule, priority: 4, match: { ...rule.match, exprs: [own, added] }, backends }],
    });
  });

  it("that is someone else's is neither overwritten nor deleted", () => {
    const bench = new Bench(fixtures.APISIX);
    bench.copy(APISIX_ROUTES, 'beta');
    expect(bench.refusal(0, { routes: [headerRoute()] })).to.equal('duplicate ApisixRoute [beta] already exists');
    expect(bench.plan(0).writes).to.deep.equal([]);
  });

  it('must have the rules, which default to its own name, and their backends', () => {
    const withRules = (rules: string[] | null): Bench =>
      new Bench(fixtures.APISIX, { trafficRouting: { apisix: { route: { rules } } } });
    expect(withRules(null).refusal()).to.contain('Apisix http route rule web not found');
    expect(withRules(['old']).refusal()).to.contain(`apisix route ${CANARY} backend was not found`);
  });
});

describe("what is not the Rollout's", () => {
  it('is a Traefik entry of the same name in another namespace, or of another kind', () => {
    const bench = new Bench(fixtures.TRAEFIK_SERVICE);
    const theirs = [
      { name: CANARY, namespace: 'prod', weight: 7 },
      { name: STABLE, kind: 'TraefikService', weight: 9 },
    ];
    bench.objects[0].spec.weighted.services = [
      ...theirs,
      { name: STABLE, namespace: 'shop', weight: 100 },
      { name: CANARY, kind: 'Service', weight: 0 },
    ];
    bench.settle(20);
    expect(bench.objects[0].spec.weighted.services.map((it) => it.weight)).to.deep.equal([7, 9, 80, 20]);
  });

  it('keeps its share of a Traefik or APISIX list', () => {
    const traefik = new Bench(fixtures.TRAEFIK_SERVICE);
    traefik.objects[0].spec.weighted.services = [
      { name: STABLE, weight: 3 },
      { name: CANARY, weight: 0 },
      { name: 'legacy' },
    ];
    const apisix = new Bench(fixtures.APISIX);
    apisix.objects[0].spec.http[0].backends[0].weight = 3;
    apisix.objects[0].spec.http[0].upstreams = [{ name: 'legacy', weight: 1 }];
    for (const [bench, listOf] of [
      [traefik, ({ weighted }) => weighted.services],
      [apisix, ({ http }) => [...http[0].backends, ...http[0].upstreams]],
    ]) {
      expect(bench.plan(0).writes).to.deep.equal([]);
      const weightsAt = (weight) => bench.settle(weight) && listOf(bench.objects[0].spec).map((it) => it.weight);
      expect([10, 100, 0].map(weightsAt)).to.deep.equal([
        [270, 30, 100],
        [0, 300, 100],
        [300, 0, 100],
      ]);
      listOf(bench.objects[0].spec)[0].weight = 0;
      expect(bench.refusal()).to.contain('other backends have all the weight');
    }
  });

  it('is an APISIX rule that a header route would draw level with', () => {
    const bench = new Bench(fixtures.APISIX);
    const theirs = Object.assign(bench.objects[0].spec.http[1], {
      priority: 4,
      match: { paths: ['/*'], methods: ['POST'] },
    });
    expect(bench.refusal(0, { routes: [headerRoute()] })).to.contain('would take requests of rule old');
    theirs.priority = 5;
    expect(bench.settle(0, { routes: [headerRoute()] }).verdict.kind).to.equal('inForce');
  });

  const addresses = [
    [`https://${STABLE}.shop.svc.cluster.local:443`, `https://${CANARY}.shop.svc.cluster.local:443`],
    [`${STABLE}.shop`, `${CANARY}.shop`],
    [`${STABLE}.prod:80`, undefined],
    [`${STABLE}-admin:80`, undefined],
    [`old-${STABLE}`, undefined],
  ];
  for (const [service, copied] of addresses) {
    it(`is ${copied ? 'not ' : ''}a Mapping to ${service}`, () => {
      const bench = new Bench(fixtures.AMBASSADOR);
      bench.objects[0].spec.service = service;
      expect(bench.settle(20).verdict.kind).to.equal(copied ? 'inForce' : 'rejected');
      expect(bench.get(MAPPINGS, 'web-canary')?.spec.service).to.equal(copied);
    });
  }

  it("is any request that the user's Mapping no longer matches", () => {
    const bench = new Bench(fixtures.AMBASSADOR);
    bench.settle(20);
    bench.objects[0].spec.prefix = '/shop/cart/';
    bench.settle(20);
    expect(bench.get(MAPPINGS, 'web-canary').spec.prefix).to.equal('/shop/cart/');
    bench.objects.shift();
    expect([bench.refusal(), bench.objects]).to.deep.equal(['Mapping "web" not found in namespace "shop"', []]);
  });

  for (const fixture of [fixtures.NGINX, fixtures.SMI, fixtures.AMBASSADOR, fixtures.APISIX]) {
    const orphaned = (edit) => {
      const bench = new Bench(fixture);
      bench.settle(20, { routes: [headerRoute()] });
      delete bench.objects.at(-1).metadata.ownerReferences;
      const orphan = edit(bench.objects.pop());
      bench.objects.push(orphan);
      bench.refusal(30, { routes: [headerRoute()] });
      bench.settle(0);
      expect(bench.objects.at(-1)).to.equal(orphan);
    };

    it(`is an object without an owner that leads elsewhere, or that someone applied: ${fixture.name}`, () => {
      orphaned((it) =>
        JSON.parse(JSON.stringify(it).replace(/("(service|serviceName)":(\{"name":)?")web-canary/g, '$1other')),
      );
      const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
      if (fixture !== fixtures.NGINX) orphaned((it) => ({ ...it, metadata: { ...it.metadata, labels } }));
    });
  }
});

it('an APISIX header route gets a valid name, whatever its step calls it', () => {
  const bench = new Bench(fixtures.APISIX, { trafficRouting: { managedRoutes: [{ name: 'Beta_Testers' }] } });
  bench.settle(0, { routes: [headerRoute('Beta_Testers')] });
  expect(bench.objects[1].metadata.name).to.match(/^beta-testers-[0-9a-f]{8}$/);
  expect(bench.observe().routes).to.deep.equal(['Beta_Testers']);
});
