import { expect } from 'chai';
import fc from 'fast-check';
import { applyMergePatch } from '../../../../controller/api/json.ts';
import * as fixtures from '../../../support/router-fixtures.ts';
import type { Json } from '../../../support/router-fixtures.ts';
import { Bench, headerRoute, stored, TRIAL } from './bench.ts';

function withUnknownFields(value: Json): Json {
  if (Array.isArray(value)) return value.map(withUnknownFields);
  if (typeof value !== 'object') return value;
  const members = Object.entries(value).map(([key, it]) => [key, key === 'labels' ? it : withUnknownFields(it)]);
  return { ...Object.fromEntries(members), fromTheFuture: 'kept' };
}

/** Every way to replace or remove one member below `spec`. */
function damaged(value: Json): Json[] {
  if (typeof value !== 'object') return [];
  return Object.keys(value).flatMap((key) =>
    [null, 7, 'text', [], {}, [null], ...damaged(value[key])].map((wrong) =>
      Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: wrong }),
    ),
  );
}

for (const fixture of fixtures.ROUTER_FIXTURES) {
  describe(`router: ${fixture.name}`, () => {
    it('writes each weight, reads it back, and is then in force', () => {
      const bench = new Bench(fixture);
      for (const weight of [0, 1, 35, 99, 100, 20, 0]) {
        expect(bench.settle(weight).verdict).to.deep.equal({ kind: 'inForce' });
        expect(bench.weight).to.equal(weight);
        expect(bench.observe().canaryWeights).to.deep.equal([weight]);
      }
    });

    it("leaves the user's objects as they were applied, unknown fields included, after any series of splits", () => {
      const step = fc.record({ weight: fc.integer({ min: 0, max: 95 }), header: fc.boolean(), trial: fc.boolean() });
      const property = fc.property(fc.array(step, { maxLength: 5 }), (steps) => {
        const bench = new Bench(fixture);
        for (const object of bench.objects) object.spec = withUnknownFields(object.spec);
        const applied = stored(bench.objects);
        for (const { weight, header, trial } of steps) {
          const extras = { routes: header ? [headerRoute()] : [], additional: trial ? [TRIAL] : [] };
          expect(bench.settle(weight, extras).verdict.kind).to.equal('inForce');
          expect(bench.weight).to.equal(weight);
          expect(bench.observe().routes).to.deep.equal(header && fixture.headerRoutes ? ['beta'] : []);
          const experiment = fixture.flows(bench.objects).find(({ role }) => role === 'experiment');
          expect(experiment?.percent).to.equal(trial && fixture.experiments ? 5 : undefined);
        }
        bench.settle(0);
        if (fixture === fixtures.ALB)
          delete bench.objects[0].metadata.annotations['rollouts.argoproj.io/managed-alb-annotations'];
        expect(bench.objects.slice(0, applied.length)).to.deep.equal(applied);
      });
      fc.assert(property, { seed: 6, numRuns: 25 });
    });

    it('plans nothing before its objects have been read', () => {
      const bench = new Bench(fixture);
      bench.world = { synced: false, objects: [] };
      expect(bench.plan(20)).to.deep.include({ writes: [], notices: [] });
      expect(bench.plan(20).verdict.kind).to.equal('pending');
    });

    it('says so when its kind cannot be read', () => {
      const bench = new Bench(fixture);
      bench.world = { unreadable: new Map(fixture.resources.map(({ kind }) => [kind, 'the CRD is not installed'])) };
      expect(bench.refusal()).to.match(/^cannot read \w+ objects: the CRD is not installed$/);
    });

    if (fixture.objects.length === 0) return;

    it('names a missing object', () => {
      const bench = new Bench(fixture);
      bench.objects = [];
      expect(bench.refusal()).to.equal(`${fixture.objects[0]?.kind} "web" not found in namespace "shop"`);
    });

    it('gives a verdict for an object of any shape', () => {
      fixture.objects.forEach((object, index) => {
        for (const spec of damaged(object.spec)) {
          const bench = new Bench(fixture);
          bench.objects[index].spec = stored(spec);
          expect(bench.observe().canaryWeights.filter((weight) => !(weight >= 0 && weight <= 100))).to.deep.equal([]);
          expect(bench.plan(20, { routes: [headerRoute()] }).verdict.kind).to.be.oneOf(['pending', 'rejected']);
        }
      });
    });
  });
}

describe('several routers', () => {
  const both = (): Bench => {
    const bench = new Bench(fixtures.NGINX, { trafficRouting: fixtures.TRAEFIK_SERVICE.canary.trafficRouting });
    bench.objects.push(...new Bench(fixtures.TRAEFIK_SERVICE).objects);
    return bench;
  };

  it('all get the weight', () => {
    const bench = both();
    bench.settle(30);
    expect([bench.weight, fixtures.liveWeight(fixtures.TRAEFIK_SERVICE, bench.objects)]).to.deep.equal([30, 30]);
    expect(bench.observe().canaryWeights).to.deep.equal([30, 30]);
  });

  it('go on when one of them fails, and report its fault', () => {
    const bench = both();
    bench.objects.shift();
    expect(bench.refusal(30)).to.equal('Ingress "web" not found in namespace "shop"');
    expect(fixtures.liveWeight(fixtures.TRAEFIK_SERVICE, bench.objects)).to.equal(30);
    expect(bench.plan(30).notices.map(({ reason }) => reason)).to.deep.equal(['TrafficRoutingError']);
  });

  it('share a maxTrafficWeight', () => {
    const bench = both();
    bench.changeRouting({ maxTrafficWeight: 1000 });
    bench.settle(5, { maxWeight: 1000 });
    expect([bench.weight, fixtures.liveWeight(fixtures.TRAEFIK_SERVICE, bench.objects)]).to.deep.equal([0.5, 0.5]);
    expect(bench.observe().canaryWeights).to.deep.equal([5, 5]);
  });

  const failures: [name: string, code: number | undefined, kind: string][] = [
    ['wait out a conflict', 409, 'pending'],
    ['wait out a lost connection', undefined, 'pending'],
    ['report a write that is forbidden', 403, 'rejected'],
    ['report a write that is invalid', 422, 'rejected'],
  ];
  for (const [name, code, kind] of failures) {
    it(name, () => {
      const bench = both();
      bench.failures = [{ id: bench.plan(30).writes[1]?.id ?? '', code, message: 'no' }];
      expect(bench.plan(30).verdict.kind).to.equal(kind);
      expect(bench.plan(30).writes).to.have.length(2);
    });
  }

  it('refuse App Mesh by name', () => {
    const extra = { appMesh: {} };
    const bench = new Bench(fixtures.NGINX, applyMergePatch({}, { trafficRouting: extra }));
    expect(bench.refusal()).to.contain('appMesh');
  });

  it('are never in force when they name nothing', () => {
    const bench = new Bench(fixtures.NGINX, { trafficRouting: { nginx: { stableIngress: null } } });
    expect(bench.refusal()).to.contain('Neither are configured');
  });
});
