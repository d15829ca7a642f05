import { expect } from 'chai';
import { wholeManifests } from '../../../cli/manifests/manifest.ts';
import { parseManifests } from '../../../cli/manifests/parse.ts';
import { parseDocuments } from '../../../controller/languages/yaml/documents.ts';
import { MAX_DEPTH, MAX_DOCUMENT_TOKENS, MAX_FILE_PROBLEMS } from '../../../controller/languages/yaml/limits.ts';
import { formatPlace } from '../../../controller/languages/yaml/problems.ts';
import { parseSyntax } from '../../../controller/languages/yaml/syntax.ts';
import { ValueReader } from '../../../controller/languages/yaml/values.ts';
import { REFUSED, sampleManifest, YAML_SAMPLES } from '../../support/yaml-samples.ts';

const parse = (text: string) => parseManifests(text, 'f');
const names = (text: string) => parse(text).manifests.map(({ object }) => (object.metadata as { name: string }).name);
const problems = (text: string) => parse(text).problems.map((it) => `${formatPlace(it)} ${it.severity} ${it.code}`);
const [a, b] = [sampleManifest('', 'a'), sampleManifest('', 'b')];
const json = (name: string) => ({ apiVersion: 'v1', kind: 'Service', metadata: { name } });

describe('parseManifests', () => {
  describe('values', () => {
    it('refuses text after an explicit key that has no colon', () => {
      expect(problems(sampleManifest('? "v" "dropped"'))).to.deep.equal(['f:4:7 error Syntax']);
    });

    it('takes an explicit key with a value, and one without', () => {
      const [manifest] = parse(
        sampleManifest('v:\n  ? a\n  : 1\n  ? "b" # none\n  ?\n    c\n  d: {? e : 2, ? f}'),
      ).manifests;
      expect(manifest?.object.v).to.deep.equal({ a: 1, b: null, c: null, d: { e: 2, f: null } });
    });

    it('gives an alias the inner of two nested anchors of one name', () => {
      expect(parse(sampleManifest('u: &a [&a 1]\nv: *a')).manifests[0]?.object.v).to.equal(1);
    });

    for (const [behaviour, body, value] of YAML_SAMPLES) {
      it(behaviour, () => {
        const read = parse(sampleManifest(body));
        const errors = read.problems.filter((problem) => problem.severity === 'error');
        expect(errors.map((error) => error.code)).to.deep.equal(value === REFUSED ? ['Syntax'] : []);
        expect(read.manifests.map(({ object }) => object.v)).to.deep.equal(value === REFUSED ? [] : [value]);
      });
    }
  });

  describe('documents', () => {
    const list = {
      apiVersion: 'v1',
      kind: 'List',
      items: [json('a'), { apiVersion: 'v1', kind: 'List', items: [json('b')] }],
    };
    const typedList = { apiVersion: 'v1', kind: 'ServiceList', items: [{ metadata: { name: 'a' } }, json('b')] };
    const cases: [string, string][] = [
      ['splits at ---', `${a}---\n${b}`],
      ['skips empty documents', `---\n---\n# nothing\n---\n${a}--- # next\n\n---\nnull\n---\n${b}---`],
      ['takes CRLF', `${a}---\n${b}`.replaceAll('\n', '\r\n')],
      ['takes a byte order mark', `\ufeff${a}---\n${b}`],
      ['takes a byte order mark after a separator', `${a}---\n\ufeff${b}`],
      ['takes a comment right after a separator', `${a}---#c\n${b}`],
      ['takes an end marker', `${a}...\n---\n${b}...\n`],
      ['flattens Lists, nested ones too', JSON.stringify(list)],
      ['gives the items of a typed list their kind', JSON.stringify(typedList)],
      ['skips a List without items', `${a}---\napiVersion: v1\nkind: List\n---\n${b}`],
      [
        'reads JSON objects in a row',
        `${JSON.stringify(json('a'), null, '\t')}\n${JSON.stringify({ ...json('b'), c: '"}' })}`,
      ],
      ['reads JSON between separators', `${JSON.stringify(json('a'))}\n---\n${b}`],
    ];
    for (const [behaviour, text] of cases) {
      it(behaviour, () => {
        expect(problems(text)).to.deep.equal([]);
        expect(names(text)).to.deep.equal(['a', 'b']);
      });
    }

    it('reads the documents around a broken one', () => {
      const text = `${a}---\nv: [1\n---\n${b}`;
      expect(names(text)).to.deep.equal(['a', 'b']);
      expect(() => wholeManifests(parse(text))).to.throw(/^f:7:1 not valid YAML/);
    });
  });

  describe('problems', () => {
    const cases: [string, string, string[]][] = [
      ['warns of a duplicate key where it is', sampleManifest('v:\n  a: 1\n  a: 2'), ['f:6:3 warning DuplicateKey']],
      ['does not take an overridden merge for a duplicate', sampleManifest('a: &a {x: 1}\nv: {<<: *a, x: 2}'), []],
      ['warns of text after an end marker', `${a}...\n${b}`, ['f:6:1 warning IgnoredText']],
      ['refuses text after a separator', `${a}--- text\n`, ['f:5:1 error Syntax']],
      ['refuses a directive', `%YAML 1.1\n---\n${a}`, ['f:1:1 error Syntax']],
      ['refuses a document without a kind', 'apiVersion: v1\n', ['f:1:1 error MissingType']],
      ['refuses a document that is no object', '- a\n', ['f:1:1 error NotAnObject']],
      ['refuses a List item that is no object', 'apiVersion: v1\nkind: List\nitems:\n- 5', ['f:4:3 error NotAnObject']],
      ['refuses List items that are no list', 'apiVersion: v1\nkind: List\nitems: {}', ['f:3:1 error WrongType']],
      ['places an error in JSON', '{\n"kind": "A"\n"apiVersion": "v1"}', ['f:3:1 error Syntax']],
    ];
    for (const [behaviour, text, want] of cases) it(behaviour, () => expect(problems(text)).to.deep.equal(want));

    it('says to render a Helm template', () => {
      for (const body of ['v: {{ .Values.a }}', '{{- if .Values.a }}\nv: 1\n{{- end }}', 'v: {{ .a }}-b']) {
        expect(parse(sampleManifest(body)).problems[0]?.hint).to.contain('helm template');
      }
    });
  });

  describe('positions', () => {
    const text = `${a}---\n${sampleManifest('base: &base\n  x: 1\nv:\n  list:\n  - name: one\n    <<: *base')}`;
    const locate = (path: (string | number)[], part?: 'key') =>
      Object.values(parse(text).manifests[1]?.locate(path, part) ?? {}).join(':');

    it('points at a scalar', () => expect(locate(['v', 'list', 0, 'name'])).to.equal('13:11'));
    it('points at a key when asked', () => expect(locate(['v', 'list', 0, 'name'], 'key')).to.equal('13:5'));
    it('points at the key of a list', () => expect(locate(['v', 'list'])).to.equal('12:3'));
    it('points at the parent of what is missing', () => expect(locate(['v', 'list', 0, 'a', 'b'])).to.equal('13:5'));
    it('follows a merge to where the value is written', () => expect(locate(['v', 'list', 0, 'x'])).to.equal('10:6'));
    it('points at the start of the document for its root', () => expect(locate([])).to.equal('6:1'));

    it('points into an item of a List within a List', () => {
      const list = (...items: unknown[]) => ({ apiVersion: 'v1', kind: 'List', items });
      const written = JSON.stringify(list(json('a'), list(json('b'), json('c'), json('d'))));
      const place = parse(written).manifests[3]?.locate(['metadata', 'name']);
      expect(place).to.deep.equal({ line: 1, column: written.indexOf('"d"') + 1 });
    });

    it('follows merges within merges, and merges an anchor from inside one again', () => {
      const [manifest] = parse(sampleManifest('u: {<<: [{<<: &m {x: 1}}]}\nv: {<<: *m}')).manifests;
      expect(manifest?.object).to.deep.include({ u: { x: 1 }, v: { x: 1 } });
      for (const key of ['u', 'v']) expect(manifest?.locate([key, 'x'])).to.deep.equal({ line: 4, column: 22 });
    });

    it('counts each Windows line end once in a long file, at odd and even offsets', () => {
      for (const start of ['#', '# ']) {
        const written = `${start}${'x'.repeat(65_000)}${'\r\n'.repeat(1000)}${a}`;
        expect(parse(written).manifests[0]?.locate([])).to.deep.equal({ line: 1001, column: 1 });
      }
    });
  });

  describe('limits', function () {
    this.timeout(60_000);
    const codes = (body: string) => parse(sampleManifest(body)).problems.map((problem) => problem.code);
    const nested = (depth: number, inner = '1') => '['.repeat(depth) + inner + ']'.repeat(depth);

    it('takes the deepest nesting', () => expect(codes(`v: ${nested(MAX_DEPTH - 1)}`)).to.deep.equal([]));
    it('refuses one level more', () => expect(codes(`v: ${nested(MAX_DEPTH)}`)).to.deep.equal(['TooDeep']));
    it('refuses endless dashes', () => expect(codes(`v:\n${'- '.repeat(100_000)}`)).to.deep.equal(['TooDeep']));

    it('counts the depth that aliases add', () => {
      expect(codes(`a: &a ${nested(150)}\nv: ${nested(150, '*a')}`)).to.deep.equal(['TooDeep']);
    });

    it('refuses aliases that multiply', () => {
      const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
      expect(codes(['a0: &a0 x', ...levels].join('\n'))).to.deep.equal(['TooManyAliases']);
    });

    it('takes one block used a thousand times', () => {
      expect(codes(`a: &a {text: ${'x'.repeat(500)}}\nv: [${'*a, '.repeat(1000)}]`)).to.deep.equal([]);
    });

    it('refuses a document with too many tokens', () => {
      expect(codes(`v: [${'1,'.repeat(MAX_DOCUMENT_TOKENS / 2)}]`)).to.deep.equal(['TooLarge']);
    });

    it('stops reading a file that has too many values', () => {
      const { documents, problems } = parseDocuments('---\na: 1\n'.repeat(5), 'f', 6);
      expect(documents).to.have.length(2);
      expect(problems.map((problem) => problem.code)).to.deep.equal(['TooLarge']);
    });

    it('counts a long file before it reads it, and takes one that is just within the limit', () => {
      const text = `---\n- [a, "b", {c: d}] # ${'x'.repeat(70_000)}\n${'#\n'.repeat(9)}`.repeat(3);
      expect(parseDocuments(text, 'f', 21).documents).to.have.length(3);
      const { documents, problems } = parseDocuments(text, 'f', 14);
      expect([documents, problems.map((problem) => problem.code)]).to.deep.equal([[], ['TooLarge']]);
    });

    it('does not refuse a long file for the keys of its merges', () => {
      expect(parseDocuments(`{<<: {}} # ${','.repeat(70_000)}`, 'f', 2).problems).to.deep.equal([]);
    });

    it('does not refuse a long file for the values that follow "..."', () => {
      const { problems } = parseDocuments(`a: 1\n...\n[1, 2] # ${','.repeat(70_000)}`, 'f', 3);
      expect(problems.map((problem) => problem.code)).to.deep.equal(['IgnoredText']);
    });

    it('does not count the values that an alias repeats', () => {
      expect(parseDocuments('[&a {b: 1, c: 2}, *a, {<<: *a}]', 'f', 9).problems).to.deep.equal([]);
    });

    it('keeps only the duplicate keys that it will report', () => {
      const reader = new ValueReader({ values: Infinity, aliased: 0 });
      reader.read(parseSyntax('a: 1\n'.repeat(500)).root);
      expect(reader.duplicates).to.have.length(MAX_FILE_PROBLEMS);
    });

    it('stops reading a file that is all errors', () => {
      const found = parse('---\n]\n'.repeat(5000)).problems;
      expect(found).to.have.length(MAX_FILE_PROBLEMS + 1);
      expect(found.at(-1)?.code).to.equal('TooManyErrors');
    });
  });
});
