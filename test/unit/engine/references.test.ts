import { expect } from 'chai';
import { CONFIG_MAPS, DEPLOYMENTS, SECRETS } from '../../../controller/api/resources.ts';
import { ReferenceWatches } from '../../../controller/engine/references.ts';
import { Informer } from '../../../controller/kube/informer.ts';

describe('watches of many objects that plans refer to', () => {
  for (const [resource, wholeWatches] of [
    [DEPLOYMENTS, 1],
    [CONFIG_MAPS, 0],
    [SECRETS, 0],
  ]) {
    it(`${wholeWatches ? 'become' : 'never become'} one watch of every ${resource.kind}`, () => {
      const scopes = [];
      const add = (scope) => {
        scopes.push(scope);
        return { start: () => new Informer(undefined, scope) };
      };
      const references = new ReferenceWatches({ add }, undefined);
      for (let index = 0; index < 40; index++) references.look({ wake() {} }, resource, `object-${index}`, 'shop');
      expect(scopes.filter(({ name }) => name === undefined)).to.have.length(wholeWatches);
    });
  }
});
