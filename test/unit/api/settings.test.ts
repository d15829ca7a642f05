import { expect } from 'chai';
import { POLICIES } from '../../../controller/api/policy.ts';
import { settingsFor, settingsFrom } from '../../../controller/api/settings.ts';

describe('the policy of an object', () => {
  const cases = [
    ['is safe by default', undefined, undefined, 'off'],
    ['follows the flag', 'argo', undefined, 'argo'],
    ['follows its annotation', undefined, 'argo', 'argo'],
    ['can be safe although the flag is not', 'argo', 'off', 'off'],
    ['stays safe when the annotation is misspelt', undefined, 'Argo', 'off'],
  ];
  for (const [name, flag, annotation, want] of cases) {
    it(name, () => {
      const settings = settingsFor({ 'outrider/compat': annotation }, settingsFrom({ compat: flag }));
      expect(settings.policy).to.equal(POLICIES[want]);
    });
  }
});
