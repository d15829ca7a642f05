import { expect } from 'chai';
import { LAST_APPLIED } from '../../../controller/api/keys.ts';
import { withValueAt } from '../../../controller/api/paths.ts';
import { ROLLOUTS } from '../../../controller/api/resources.ts';
import { mapChildren, type Schema } from '../../../controller/api/schema.ts';
import {
  compareWithServed,
  lastAppliedOf,
  pathsMissingFrom,
  pathsPrunedFrom,
} from '../../../controller/schema/crd-skew.ts';
import { crdSchema } from '../../../controller/schema/crds.ts';
import { KINDS } from '../../../controller/schema/kinds/index.ts';
import { rollout } from '../../support/builders.ts';

const ours = crdSchema(KINDS[0]!);

/** Ours, closed everywhere and without the named fields. */
function older(schema: Schema, ...without: string[]): Schema {
  if (schema.properties === undefined) return mapChildren(schema, (child) => older(child, ...without));
  const properties = Object.fromEntries(Object.entries(schema.properties).filter(([key]) => !without.includes(key)));
  return mapChildren({ type: 'object', properties }, (child) => older(child, ...without));
}

describe('CRD skew', () => {
  it('sees that a closed CRD would prune future fields, though it has all of today', () => {
    expect(compareWithServed(ROLLOUTS, older(ours))).to.deep.equal({ pruned: [], closed: true });
  });

  it('lists the outermost paths that an older CRD lacks', () => {
    expect(compareWithServed(ROLLOUTS, older(ours, 'rollbackWindow', 'resizePolicy')).pruned).to.have.members([
      'spec.rollbackWindow',
      'spec.template.spec.containers[].resizePolicy',
      'spec.template.spec.initContainers[].resizePolicy',
    ]);
  });

  it('finds nothing in a CRD that keeps everything', () => {
    const open: Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    expect(compareWithServed(ROLLOUTS, open)).to.deep.equal({ pruned: [], closed: false });
    expect(pathsPrunedFrom(rollout(), open)).to.deep.equal([]);
  });

  it('names the fields of an object that would be pruned', () => {
    const object = rollout({ podSpec: { future: 1 }, annotations: { a: 'b' } });
    expect(pathsPrunedFrom(object, ours)).to.deep.equal([]);
    expect(pathsPrunedFrom(object, older(ours, 'restartPolicy'))).to.deep.equal([
      'spec.template.spec.initContainers[0].restartPolicy',
      'spec.template.spec.future',
    ]);
  });

  const POD = ['spec', 'template', 'spec'];
  const cases: [name: string, path: (string | number)[], stored: unknown, want: string[]][] = [
    [
      'a pruned field',
      [...POD, 'initContainers', 0, 'restartPolicy'],
      undefined,
      ['spec.template.spec.initContainers[0].restartPolicy'],
    ],
    ['no changed value', [...POD, 'containers', 0, 'image'], 'other', []],
    ['no replaced container', [...POD, 'containers'], [{ name: 'other' }], []],
    ['no removed label', ['spec', 'template', 'metadata', 'labels'], {}, []],
    ['no shortened list of steps', ['spec', 'strategy', 'canary', 'steps'], [{ pause: {} }], []],
  ];
  for (const [name, path, value, want] of cases) {
    it(`finds ${name} by the last-applied configuration`, () => {
      const applied = rollout({ steps: [{ setWeight: 1 }, { pause: {} }] });
      const stored = withValueAt(applied, ['metadata', 'annotations'], { [LAST_APPLIED]: JSON.stringify(applied) });
      expect(pathsMissingFrom(lastAppliedOf(stored), withValueAt(stored, path, value))).to.deep.equal(want);
    });
  }

  it('passes over a last-applied configuration that is not JSON', () => {
    expect(lastAppliedOf(rollout({ annotations: { [LAST_APPLIED]: '{' } }))).to.equal(undefined);
  });
});
