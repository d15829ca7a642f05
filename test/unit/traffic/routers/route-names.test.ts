import { expect } from 'chai';
import { ALB, GATEWAY_HTTP } from '../../../support/router-fixtures.ts';
import { Bench, headerRoute } from './bench.ts';

const benchWith = (fixture, name) => new Bench(fixture, { trafficRouting: { managedRoutes: [{ name }] } });

describe("a managed route's name that the router's object cannot hold", () => {
  for (const [name, ruleName] of [
    ['Beta_Testers', 'beta-testers'],
    ['-qa..team ', 'qa.team'],
    ['試験', 'route'],
  ]) {
    it(`becomes a valid name of a Gateway API rule: ${name}`, () => {
      const bench = benchWith(GATEWAY_HTTP, name);
      const names = () => bench.objects[0].spec.rules.map((rule) => rule.name);
      const before = names();
      bench.settle(20, { routes: [headerRoute(name)] });
      expect([names(), bench.observe().routes]).to.deep.equal([[...before, ruleName], [name]]);
      bench.settle(0);
      expect(names()).to.deep.equal(before);
    });
  }

  for (const name of ['Beta_Testers', 'qa.team', '1st', 'a'.repeat(53)]) {
    it(`is refused for ALB, and the weight is written: ${name}`, () => {
      const bench = benchWith(ALB, name);
      expect(bench.refusal(20, { routes: [headerRoute(name)] })).to.contain('an Ingress cannot hold that name');
      expect(bench.weight).to.equal(20);
      expect(JSON.stringify(bench.objects)).not.to.contain(name);
    });
  }
});
