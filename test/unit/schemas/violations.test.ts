import { Ajv } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { expect } from 'chai';
import fc from 'fast-check';
import { withValueAt } from '../../../controller/api/paths.ts';
import { parseQuantity } from '../../../controller/api/quantity.ts';
import { newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { toJsonSchema } from '../../../controller/schema/json-schema.ts';
import { findViolations } from '../../../controller/schema/violations.ts';
import { everyField } from '../identity/templates.ts';

const pathsIn = (value, path: (string | number)[] = []): (string | number)[][] =>
  typeof value !== 'object' || value === null
    ? [path]
    : [path, ...Object.keys(value).flatMap((key) => pathsIn(value[key], [...path, Array.isArray(value) ? +key : key]))];

describe('findViolations', () => {
  it('finds what ajv finds in damaged pod templates, in the same order', () => {
    const [schema, { definitions }] = [{ $ref: 'PodTemplateSpec' }, newestPodSchema()];
    const formats = { 'date-time': fullFormats['date-time'], quantity: (it) => parseQuantity(it) !== undefined };
    const options = { allErrors: true, strict: false, strictNumbers: true, inlineRefs: false, formats };
    const validate = new Ajv({ ...options, code: { optimize: false } }).compile(toJsonSchema(schema, definitions));
    const KINDS = { additionalProperties: 'unknown', required: 'missing', minimum: 'range', maximum: 'range' };
    const byAjv = (value): string[] => {
      const found = new Map<string, string>();
      for (const { keyword, instancePath, params } of validate(value) ? [] : validate.errors!) {
        const member = params.additionalProperty ?? params.missingProperty;
        const path = instancePath.replaceAll('~1', '/') + (member === undefined ? '' : `/${member}`);
        if (!found.has(path)) found.set(path, `${params.format ?? KINDS[keyword] ?? keyword} ${path}`);
      }
      return [...found.values()];
    };

    const values = [null, true, 1, 1.5, 2 ** 31, -1e19, NaN, '', 'x', '2026-02-30T00:00:00Z', [], [null], {}, { x: 1 }];
    const paths = pathsIn(everyField).slice(1);
    const damage = fc.array(fc.tuple(fc.constantFrom(...paths), fc.constantFrom(...values)), { maxLength: 8 });
    const kinds = new Set<string>();
    const property = fc.property(damage, (edits) => {
      // The deepest first, so that each edit still finds its place.
      const sorted = edits.toSorted(([a], [b]) => b.length - a.length);
      const value = sorted.reduce((it, [path, put]) => withValueAt(it, path, put), everyField);
      const found = findViolations(value, schema, definitions);
      for (const { kind } of found) kinds.add(kind);
      expect(found.map(({ kind, path }) => `${kind} /${path.join('/')}`)).to.deep.equal(byAjv(value));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
    expect([...kinds]).to.include.members(['type', 'enum', 'range', 'quantity', 'missing', 'unknown']);
  });
});
