// FUZZ_RUNS and FUZZ_SEED turn the properties into a long fuzz run.
import { expect } from 'chai';
import fc from 'fast-check';
import { seriesOfAnnotatedCsv } from '../../../controller/analysis/providers/annotated-csv.ts';
import { findMatches, MOST_STEPS } from '../../../controller/languages/jsonpath/find.ts';
import {
  DEEPEST_FILTER,
  JsonPathError,
  LONGEST_PATH,
  parseJsonPath,
} from '../../../controller/languages/jsonpath/parse.ts';

const runs = { numRuns: Number(process.env.FUZZ_RUNS ?? 500), seed: Number(process.env.FUZZ_SEED ?? 1) };
const find = (path: string, document: unknown): readonly unknown[] => findMatches(parseJsonPath(path), document);

describe('JSONPath', () => {
  const document = {
    a: [
      { k: 'v', n: 1, t: true },
      { k: 'w)]', n: 2.5, t: false },
      { n: 3, z: null },
    ],
    o: { x: { n: 9 }, 'b.c': 1, 'd e': 2 },
    none: [],
    nil: null,
  };
  const matches: [path: string, want: unknown[]][] = [
    ['{$}', [document]],
    ['{}', [document]],
    ['{.}', [document]],
    [' { .o.x.n }\n', [9]],
    ['{$.a[*].k}', ['v', 'w)]']],
    ['{.a[-1].n}', [3]],
    ['{.a[1:].n}', [2.5, 3]],
    ['{.a[:-1].n}', [1, 2.5]],
    ['{.a[::2].n}', [1, 3]],
    ['{.a[2,0].n}', [3, 1]],
    ["{.a[0]['k','n']}", ['v', 1]],
    ['{..n}', [1, 2.5, 3, 9]],
    ['{.o.*}', [1, 2, { n: 9 }]],
    ['{.o.b\\.c}', [1]],
    ["{.o['b\\.c']}", [1]],
    ["{.o['x.n']}", [9]],
    ['{.o["d e"]}', [2]],
    ['{.a[?(@.k=="w)]")].n}', [2.5]],
    ["{.a[?(@.k != 'v')].n}", [2.5]],
    ['{.a[?(@.n>2.5)].n}', [3]],
    ['{.a[?(@.n>=2.5)].n}', [2.5, 3]],
    ['{.a[?(@.n<2.5)].n}', [1]],
    ['{.a[?(@.n<=1)].n}', [1]],
    ['{.a[?(@.t==false)].n}', [2.5]],
    ['{.a[?(@.z)].n}', [3]],
    ['{.none[*].x}', []],
    ['{.nil}', [null]],
    ['{.nil[0]}', []],
  ];
  for (const [path, want] of matches)
    it(`finds ${path.trim()}`, () => expect(find(path, document)).to.deep.equal(want));

  const refusals: [path: string, message: string][] = [
    ['$.a', 'write the path in braces'],
    ['{a}', 'found "a}" at character 2'],
    ['{.a} items', 'no text around it'],
    ['{range .a[*]}{.n}{end}', 'leave out "range"'],
    ['{.a[?(@.n>1 && @.t)]}', 'a filter holds one comparison'],
    ['{.a[::0]}', 'a step above 0'],
    ['{.a[3]}', 'array index out of bounds: index 3, length 3'],
    ['{.a[2:1]}', 'starting index 2 is greater than ending index 1'],
    ['{.o[0]}', 'an object is not a list'],
    ['{.a[?(@.k==1)]}', 'cannot compare a string with a number'],
    ['{.constructor}', 'constructor is not found'],
    ['{.a.length}', 'length is not found'],
  ];
  for (const [path, message] of refusals) {
    it(`refuses ${path}`, () => expect(() => find(path, document)).to.throw(JsonPathError, message));
  }

  describe('limits', () => {
    it('takes a path of the longest length, and no longer', () => {
      const ofLength = (length: number): string => `{.${'a'.repeat(length - 3)}}`;
      expect(parseJsonPath(ofLength(LONGEST_PATH))).to.have.length(1);
      expect(() => parseJsonPath(ofLength(LONGEST_PATH + 1))).to.throw('longer than 4096');
    });

    it('takes the deepest filters, and no deeper', () => {
      const nested = (depth: number): string => `{${'[?(@'.repeat(depth)}${')]'.repeat(depth)}}`;
      expect(parseJsonPath(nested(DEEPEST_FILTER))).to.have.length(1);
      expect(() => parseJsonPath(nested(DEEPEST_FILTER + 1))).to.throw('more than 8 filters');
    });

    const deep = JSON.parse(`${'['.repeat(90)}1${']'.repeat(90)}`);
    const explosions: [name: string, path: string, document: unknown][] = [
      ['unions that double', `{${'[0,0]'.repeat(80)}}`, deep],
      ['descents within descents', `{${'..*'.repeat(20)}}`, deep],
      ['long texts compared many times', `{[${'0,'.repeat(999)}0][?(@==@)]}`, [['x'.repeat(2 ** 20)]]],
      ['a list that is too long', '{[*]}', Array(MOST_STEPS).fill(0)],
    ];
    for (const [name, path, data] of explosions) {
      it(`stops ${name}`, () => expect(() => find(path, data)).to.throw(JsonPathError, 'more than 1000000 steps'));
    }
  });

  describe('properties', () => {
    it('finds any value by the path that leads to it, in either notation', () => {
      const keys = fc.array(fc.oneof(fc.string({ minLength: 1, maxLength: 6 }), fc.nat(3)), { maxLength: 8 });
      const property = fc.property(keys, fc.jsonValue({ maxDepth: 2 }), (path, leaf) => {
        const holder = path.reduceRight<unknown>(
          (inner, key) => (typeof key === 'number' ? [...Array(key).fill(0), inner] : { [key]: inner }),
          leaf,
        );
        const written = (field: (name: string) => string): string =>
          `{$${path.map((key) => (typeof key === 'number' ? `[${key}]` : field(key.replace(/\W/g, '\\$&')))).join('')}}`;
        expect(
          find(
            written((name) => `.${name}`),
            holder,
          ),
        ).to.deep.equal([leaf]);
        expect(
          find(
            written((name) => `['${name}']`),
            holder,
          ),
        ).to.deep.equal([leaf]);
      });
      fc.assert(property, runs);
    });

    it('filters as the comparison says', () => {
      const small = fc.integer({ min: -3, max: 3 });
      const property = fc.property(fc.array(small), small, (list, bound) => {
        const tests = {
          '==': (n: number) => n === bound,
          '!=': (n: number) => n !== bound,
          '<': (n: number) => n < bound,
          '<=': (n: number) => n <= bound,
          '>': (n: number) => n > bound,
          '>=': (n: number) => n >= bound,
        };
        for (const [operator, test] of Object.entries(tests))
          expect(find(`{[?(@${operator}${bound})]}`, list)).to.deep.equal(list.filter(test));
      });
      fc.assert(property, runs);
    });

    it('answers any text with matches or with its own error', () => {
      const steps = fc.constantFrom(
        '.a',
        '.n',
        '.o',
        '.*',
        '..',
        '[*]',
        '[0]',
        '[-1]',
        '[1:]',
        "['k','n']",
        '[?(@.n>1)]',
        '[?(@)]',
      );
      const scraps = fc.constantFrom(...'$@.[]{}()?\'"\\,:*=!<>- 9', '[?(', ')]', '9'.repeat(400), 'true', '__proto__');
      const paths = fc.array(
        fc.oneof({ arbitrary: steps, weight: 6 }, scraps, fc.string({ unit: 'binary', maxLength: 2 })),
      );
      const property = fc.property(paths, fc.oneof(fc.constant(document), fc.jsonValue()), (parts, data) => {
        try {
          expect(find(`{${parts.join('')}}`, data)).not.to.include(undefined);
        } catch (error) {
          if (!(error instanceof JsonPathError)) throw error;
        }
      });
      fc.assert(property, runs);
    });
  });
});

describe('annotated CSV', () => {
  it('gives back any text that was written in it', () => {
    const cells = fc.array(fc.string({ unit: fc.constantFrom('a', ',', '"', '\r\n', '\n', '#', ' ') }));
    const property = fc.property(cells, (values) => {
      const rows = values.map((value) => `,${/[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value}`);
      expect(seriesOfAnnotatedCsv(['#datatype,string', ',_value', ...rows].join('\r\n')).flat()).to.deep.equal(values);
    });
    fc.assert(property, runs);
  });
});
