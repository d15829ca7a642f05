import { expect } from 'chai';
import { planRelease } from '../../../../controller/traffic/clean-up.ts';
import { DEFAULT_ROUTER_OPTIONS } from '../../../../controller/traffic/core/router.ts';
import { nginx, shareOf } from '../../../support/proxies.ts';
import { CANARY, INGRESSES, NGINX, STABLE, type Json } from '../../../support/router-fixtures.ts';
import { Release } from '../../rollout/release.ts';
import { Bench, stored } from './bench.ts';

const PREFIX = 'nginx.ingress.kubernetes.io';
const benchWith = (nginx: Json = {}): Bench => new Bench(NGINX, { trafficRouting: { nginx } });
const canaryOf = (bench: Bench): Json => bench.get(INGRESSES, 'web-web-canary');

describe('the NGINX canary Ingress', () => {
  it('is made at weight 0, from the paths that lead to stable, with none of its other metadata', () => {
    const bench = benchWith();
    const { spec, metadata } = bench.get(INGRESSES);
    metadata.annotations['kubernetes.io/ingress.class'] = 'inner';
    spec.defaultBackend = { service: { name: STABLE } };
    spec.rules.push({ host: 'bare.example.test' });
    spec.rules[0].http.paths.push({ path: '/files', backend: { resource: { kind: 'Bucket', name: 'files' } } });
    bench.settle(0);

    const rule = stored(spec.rules[0]);
    rule.http.paths = [rule.http.paths[1]];
    rule.http.paths[0].backend.service.name = CANARY;
    expect(canaryOf(bench).spec).to.deep.equal({ ingressClassName: 'nginx', tls: spec.tls, rules: [rule] });
    expect(canaryOf(bench).metadata).to.have.keys('name', 'namespace', 'ownerReferences', 'annotations');
    expect(canaryOf(bench).metadata.annotations).to.deep.equal({
      'kubernetes.io/ingress.class': 'inner',
      [`${PREFIX}/canary`]: 'true',
      [`${PREFIX}/canary-weight`]: '0',
    });
  });

  it("takes the Rollout's annotations and loses them again, but keeps those of others", () => {
    const bench = benchWith({
      annotationPrefix: 'p',
      additionalIngressAnnotations: { 'canary-by-header': 'x-beta', 'p/a': '1', 'canary-weight': '99' },
      canaryIngressAnnotations: { 'p/a': '2', plain: '3' },
    });
    bench.settle(20);
    const ours = { 'p/canary': 'true', 'p/canary-weight': '20' };
    const { annotations } = canaryOf(bench).metadata;
    expect(annotations).to.include({ ...ours, 'p/canary-by-header': 'x-beta', 'p/a': '2', plain: '3' });

    annotations.foreign = 'kept';
    bench.changeRouting({ nginx: { additionalIngressAnnotations: null, canaryIngressAnnotations: null } });
    bench.settle(20);
    expect(canaryOf(bench).metadata.annotations).to.deep.equal({ ...ours, foreign: 'kept' });
  });

  it('follows a change of the stable Ingress', () => {
    const bench = benchWith();
    bench.settle(20);
    bench.get(INGRESSES).spec.rules[0].host = 'new.example.test';
    bench.settle(20);
    expect(canaryOf(bench).spec.rules[0].host).to.equal('new.example.test');
  });

  it('counts out of at least 100, and reads a smaller total as ingress-nginx does', () => {
    const bench = benchWith();
    bench.changeRouting({ maxTrafficWeight: 8 });
    bench.settle(2, { maxWeight: 8 });
    const outcome = nginx(bench.objects, { host: 'shop.example.test', path: '/' });
    expect([shareOf(outcome, `shop/${CANARY}`), bench.observe().canaryWeights]).to.deep.equal([0.25, [2]]);
    Object.assign(canaryOf(bench).metadata.annotations, {
      [`${PREFIX}/canary-weight`]: '8',
      [`${PREFIX}/canary-weight-total`]: '8',
    });
    expect(bench.observe().canaryWeights).to.deep.equal([1]);
  });

  it("loses the other applications' paths that Argo Rollouts copied, with the next weight", () => {
    const bench = benchWith();
    bench.settle(20);
    canaryOf(bench).spec.rules[0].http.paths.unshift(bench.get(INGRESSES).spec.rules[0].http.paths[0]);
    expect(bench.plan(20).writes).to.deep.equal([]);
    bench.settle(30);
    expect(canaryOf(bench).spec.rules[0].http.paths).to.have.length(1);
  });

  it('has a name that fits', () => {
    const bench = benchWith({ stableIngress: 'x'.repeat(253) });
    bench.copy(INGRESSES, 'x'.repeat(253));
    expect(bench.plan(0).writes[0]?.name).to.equal(`web-${'x'.repeat(242)}-canary`);
  });

  it('is not taken from another owner', () => {
    const bench = benchWith();
    bench.copy(INGRESSES, 'web-web-canary');
    expect(bench.refusal()).to.equal('canary ingress `web-web-canary` controlled by different object');
  });

  it('loses its weight once the Rollout stops naming its stable Ingress', () => {
    const bench = benchWith();
    bench.settle(20);
    const release = (): void => bench.apply(planRelease(canaryOf(bench), [bench.rollout], DEFAULT_ROUTER_OPTIONS));
    release();
    expect(bench.weight).to.equal(20);
    bench.changeRouting({ nginx: { stableIngress: 'other' } });
    release();
    expect(bench.weight).to.equal(0);
  });
});

describe('dynamicStableScale behind NGINX', () => {
  it('leaves the stable Service one pod at full weight, until it is switched', async () => {
    const canary = { dynamicStableScale: true, steps: [{ setWeight: 100 }, { pause: {} }] };
    const web = await Release.of({ router: NGINX, canary }, 'v2');
    await web.wait(60);
    expect([web.status.canary.weights.canary.weight, web.sizes]).to.deep.equal([100, { v1: 1, v2: 5 }]);
    await web.promote();
    await web.wait(60);
    expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 0, v2: 5 }]);
  });
});
