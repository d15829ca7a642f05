import { expect } from 'chai';
import type { Affinity } from '../../../controller/api/types.ts';
import { withInjectedTerm, withoutInjectedTerm } from '../../../controller/pods/identity/anti-affinity.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

describe('the injected anti-affinity term', () => {
  const against = (hash: string) => ({
    labelSelector: { matchExpressions: [{ key: 'rollouts-pod-template-hash', operator: 'In', values: [hash] }] },
    namespaces: ['shop'],
    topologyKey: 'kubernetes.io/hostname',
  });
  const required = { [REQUIRED]: {} };
  const preferred = { [PREFERRED]: { weight: 40 } };
  const byZone = { ...against('abc'), topologyKey: 'topology.kubernetes.io/zone' };
  const own: Affinity = { nodeAffinity: {}, podAntiAffinity: { [REQUIRED]: [byZone] } };

  it('follows the required terms of the template', () => {
    expect(withInjectedTerm(own, required, 'old', 'shop')).to.deep.equal({
      nodeAffinity: {},
      podAntiAffinity: { [REQUIRED]: [byZone, against('old')] },
    });
  });

  it('carries the weight when it is preferred', () => {
    expect(withInjectedTerm(undefined, preferred, 'old', 'shop')).to.deep.equal({
      podAntiAffinity: { [PREFERRED]: [{ weight: 40, podAffinityTerm: against('old') }] },
    });
  });

  it('replaces an earlier one, of either kind', () => {
    const earlier = withInjectedTerm(undefined, preferred, 'older', 'shop');
    expect(withInjectedTerm(earlier, required, 'old', 'shop')).to.deep.equal({
      podAntiAffinity: { [REQUIRED]: [against('old')] },
    });
  });

  it('goes when there is no stable revision or no antiAffinity', () => {
    const injected = withInjectedTerm(own, required, 'old', 'shop');
    expect(withInjectedTerm(injected, required, undefined, 'shop')).to.deep.equal(own);
    expect(withInjectedTerm(injected, undefined, 'old', 'shop')).to.deep.equal(own);
  });

  it('leaves no empty object behind', () => {
    for (const kind of [required, preferred]) {
      expect(withoutInjectedTerm(withInjectedTerm(undefined, kind, 'old', 'shop'))).to.equal(undefined);
    }
  });

  it("is not confused with a user's term on the same label", () => {
    expect(withoutInjectedTerm(own)).to.equal(own);
  });
});
