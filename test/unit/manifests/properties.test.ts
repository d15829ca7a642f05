// FUZZ_RUNS and FUZZ_SEED turn these into a long fuzz run.
import { expect } from 'chai';
import fc from 'fast-check';
import { parseManifests } from '../../../cli/manifests/parse.ts';
import { decodeManifests } from '../../../cli/manifests/read.ts';
import { positionFinder } from '../../../controller/languages/yaml/positions.ts';
import { toYaml } from '../../../controller/languages/yaml/write.ts';
import { sampleManifest, YAML_SAMPLES } from '../../support/yaml-samples.ts';

const runs = { numRuns: Number(process.env.FUZZ_RUNS ?? 300), seed: Number(process.env.FUZZ_SEED ?? 1) };

const PIECES = [
  ...['\n', '\r', ' ', '  ', '\t', '- ', ': ', '? ', '# ', '---', '...', '<<', '&a ', '*a', '!!', '%', '|', '>', '\\'],
  ...['[', ']', '{', '}', ',', '"', "'", 'yes', '~', '0o7', '0', '1', '_', 'e', '.', 'x', '\u0085', '\u2028', '\ufeff'],
];
const awkward = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 6 });
const text = fc.oneof(awkward, fc.string({ unit: 'binary' }));
const number = fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true })).map((it) => it + 0);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    text,
    number,
    fc.constantFrom(true, false, null),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(text, tie('value'), { maxKeys: 4, noNullPrototype: true }),
  ),
}));

describe('the manifest reader', function () {
  this.timeout(0);

  const writers: [string, (object: object) => string][] = [
    ['YAML', toYaml],
    ['JSON', (object) => JSON.stringify(object, null, 2)],
  ];
  for (const [format, write] of writers) {
    it(`reads back any value written as ${format}`, () => {
      const roundTrip = fc.property(value, (v) => {
        const object = { apiVersion: 'v1', kind: 'Sample', v };
        const { manifests, problems } = parseManifests(write(object), 'f');
        expect(problems).to.deep.equal([]);
        expect(JSON.stringify(manifests[0]?.object)).to.equal(JSON.stringify(object));
      });
      fc.assert(roundTrip, runs);
    });
  }

  it('finds every key where it is written', () => {
    const paths = fc.array(fc.oneof(fc.stringMatching(/^k[a-z]{1,5}$/), fc.constant(0)), { maxLength: 8 });
    const found = fc.property(paths, value, (path, before) => {
      const v = path.reduceRight<unknown>((inner, key) => (key === 0 ? [inner] : { a: before, [key]: inner }), {
        needle: 1,
      });
      const written = toYaml({ apiVersion: 'v1', kind: 'Sample', v });
      const place = parseManifests(written, 'f').manifests[0]?.locate(['v', ...path, 'needle'], 'key');
      expect(written.split('\n')[(place?.line ?? 0) - 1]?.slice((place?.column ?? 0) - 1)).to.equal('needle: 1');
    });
    fc.assert(found, runs);
  });

  it('gives the line and column of any offset, asked in any order', () => {
    const lines = fc.array(fc.nat(400)).map((lengths) => lengths.map((it) => 'x'.repeat(it)).join('\n'));
    const placed = fc.property(lines, fc.array(fc.nat()), (written, offsets) => {
      const positionOf = positionFinder(written);
      for (const offset of offsets.map((it) => it % (written.length + 1))) {
        const before = written.slice(0, offset).split('\n');
        expect(positionOf(offset)).to.deep.equal({ line: before.length, column: before.at(-1)!.length + 1 });
      }
    });
    fc.assert(placed, runs);
  });

  it('answers damaged YAML with plain JSON or a placed problem', () => {
    const bodies = fc.array(fc.constantFrom(...YAML_SAMPLES.map(([, body]) => body)), { maxLength: 3 });
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(4), awkward), { maxLength: 5 });
    const survives = fc.property(bodies, edits, (parts, changes) => {
      const damaged = changes.reduce(
        (whole, [at, cut, piece]) =>
          whole.slice(0, at % (whole.length + 1)) + piece + whole.slice((at % (whole.length + 1)) + cut),
        sampleManifest(parts.join('\n')),
      );
      const { manifests, problems } = parseManifests(damaged, 'f');
      for (const { object } of manifests) expect(JSON.parse(JSON.stringify(object))).to.deep.equal(object);
      for (const { position } of problems) expect(position?.line).to.be.within(1, damaged.split(/[\r\n]/).length);
    });
    fc.assert(survives, runs);
  });

  it('finds no object in random bytes, whatever their encoding mark', () => {
    const marks = fc.constantFrom([], [0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf]);
    const nothing = fc.property(marks, fc.uint8Array({ maxLength: 200 }), (mark, bytes) => {
      expect(decodeManifests(Buffer.from([...mark, ...bytes]), 'f').manifests).to.deep.equal([]);
    });
    fc.assert(nothing, runs);
  });
});
