import { expect } from 'chai';
import { formatPath, type Problem } from '../../../../controller/api/problem.ts';
import { foundOrAbsent, UNKNOWN_REFERENCES, type References } from '../../../../controller/api/references.ts';
import { routerProblems, routerReferenceProblems } from '../../../../controller/traffic/router-problems.ts';
import * as fixtures from '../../../support/router-fixtures.ts';
import type { Json, RouterFixture } from '../../../support/router-fixtures.ts';
import { Bench } from './bench.ts';

const lines = (problems: Problem[]): string[] => problems.map((it) => `${formatPath(it.path.slice(4))}: ${it.message}`);
const among = (objects: readonly Json[]): References => ({
  find: (resource, name) => foundOrAbsent(fixtures.pick(objects, resource, name)),
});
const gateway = (settings: Json): Json => ({ plugins: { [fixtures.GATEWAY_KEY]: settings } });

describe("the routers' settings", () => {
  const { ALB, AMBASSADOR, APISIX, GATEWAY_HTTP, ISTIO_SUBSETS, NGINX, TRAEFIK_SERVICE } = fixtures;
  const cases: [name: string, fixture: RouterFixture, change: Json, want: RegExp][] = [
    [
      'both NGINX forms',
      NGINX,
      { nginx: { stableIngresses: ['b'] } },
      /^nginx: Either Stable.* Both are configured\.$/,
    ],
    ['neither ALB form', ALB, { alb: { ingress: null } }, /^alb: Either Ingress or .* Neither are configured\.$/],
    ['port 0', ALB, { alb: { servicePort: 0 } }, /^alb.servicePort: 0 is not a port/],
    [
      'stickiness past a week',
      ALB,
      { alb: { stickinessConfig: { enabled: true, durationSeconds: 604_801 } } },
      /^alb.stickinessConfig.durationSeconds: 604801 is not between/,
    ],
    ['no VirtualService', ISTIO_SUBSETS, { istio: { virtualService: null } }, /^istio: either VirtualService or/],
    [
      'one subset for both',
      ISTIO_SUBSETS,
      { istio: { destinationRule: { canarySubsetName: 'stable' } } },
      /subset too/,
    ],
    ['no Mapping', AMBASSADOR, { ambassador: { mappings: [] } }, /^ambassador.mappings: no Mapping is named/],
    ['no ApisixRoute', APISIX, { apisix: { route: null } }, /^apisix.route.name: no ApisixRoute is named/],
    ['no TraefikService', TRAEFIK_SERVICE, { traefik: { weightedTraefikServiceName: '' } }, /no TraefikService/],
    ['no Gateway API route', GATEWAY_HTTP, gateway({ httpRoute: null }), /No routes configured\.$/],
    ['a misspelt Gateway API setting', GATEWAY_HTTP, gateway({ httproutes: [] }), /"httproutes" is not a Gateway API/],
    ['bare names in a route list', GATEWAY_HTTP, gateway({ httpRoutes: ['a'] }), /\["a"\] is not a list of \{name/],
    ['bare labels as a selector', GATEWAY_HTTP, gateway({ httpRouteSelector: { app: 'a' } }), /not a label selector/],
  ];
  for (const [name, fixture, trafficRouting, want] of cases) {
    it(`refuse ${name}`, () => {
      const found = lines(routerProblems(new Bench(fixture, { trafficRouting }).rollout));
      expect(found).to.have.length(1);
      expect(found[0]).to.match(want);
    });
  }

  it('accept the configMap of older Gateway API plugins', () => {
    expect(
      routerProblems(new Bench(GATEWAY_HTTP, { trafficRouting: gateway({ configMap: 'x' }) }).rollout),
    ).to.deep.equal([]);
  });
});

describe('the objects that routers name', () => {
  for (const fixture of fixtures.ROUTER_FIXTURES) {
    it(`of ${fixture.name} pass when right or unknown, and are reported when absent`, () => {
      const { rollout } = new Bench(fixture);
      expect(routerProblems(rollout)).to.deep.equal([]);
      expect(routerReferenceProblems(rollout, among(fixture.objects))).to.deep.equal([]);
      expect(routerReferenceProblems(rollout, UNKNOWN_REFERENCES)).to.deep.equal([]);
      const codes = routerReferenceProblems(rollout, among([])).map(({ code }) => code);
      expect(codes).to.deep.equal(fixture.objects.map(() => 'MissingReference'));
    });
  }

  it('are reported at the setting that names them', () => {
    const { rollout } = new Bench(fixtures.NGINX, { stableService: 'other' });
    expect(lines(routerReferenceProblems(rollout, among(fixtures.NGINX.objects)))).to.deep.equal([
      'nginx.stableIngress: ingress `web` has no rules using service other backend',
    ]);
  });
});
