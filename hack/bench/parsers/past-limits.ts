// Input past each documented limit, with the words of the refusal that it must get.
import { MAX_FILE_BYTES } from '../../../controller/languages/yaml/limits.ts';
import { type Input, joined, type ParserName } from './readers.ts';

export const HEAP_MB = 128;

type Case = readonly [name: string, input: () => Input, refusal: string];

const DEEP = 'nested more than 200 levels deep';
const TOKENS = 'more than 1000000 tokens';
const VALUES = 'more than 3000000 keys and values';
const STEPS = 'takes more than 1000000 steps';
const TEMPLATE_STEPS = 'takes more than 300000 steps';

const nested = (depth: number, inner = '1'): string => '['.repeat(depth) + inner + ']'.repeat(depth);
const wholeFile = (unit: string, head = ''): string =>
  head + unit.repeat(Math.floor((MAX_FILE_BYTES - head.length) / unit.length));
const withLongText = (body: string): string => `let a = repeat("a", 1e5); ${body}`;
const doubling = (step: string): string => `{{$x := list "aa"}}{{range 60}}{{$x = ${step}}}{{end}}{{$x}}`;

export const PAST_LIMITS: Readonly<Record<ParserName, readonly Case[]>> = {
  yaml: [
    ['32 MiB of one list', () => wholeFile('1,', '['), TOKENS],
    ['6 million Windows line ends', () => `a: 1${'\r\n'.repeat(6e6)}`, TOKENS],
    ['3 million lines in a block of text', () => `a: |\n${' a\n'.repeat(3e6)}`, TOKENS],
    ['30 MB in quotes', () => `a: "${'x'.repeat(30e6)}"`, 'a quoted text has more than'],
    ['32 MiB of unreadable documents', () => wholeFile('---\n]\n'), 'too many errors'],
    ['32 MiB of unreadable JSON objects', () => wholeFile('{"a"]}'), 'too many errors'],
    ['3 million values in lists', () => `---\n${'- - - - - - - - - -\n'.repeat(1000)}`.repeat(350), VALUES],
    ['400,000 open brackets', () => '['.repeat(400_000), DEEP],
    ['100,000 nested dashes', () => '- '.repeat(100_000), DEEP],
    ['nesting through an alias', () => `a: &a ${nested(150)}\nb: ${nested(150, '*a')}`, DEEP],
    ['aliases that double', () => `- &a0 x\n${joined(60, (n) => `- &a${n + 1} [*a${n}, *a${n}]\n`)}`, 'aliases expand'],
    ['a long text repeated by aliases', () => `- &a ${'x'.repeat(1e6)}\n${'- *a\n'.repeat(1000)}`, 'aliases expand'],
    [
      'merges within merges',
      () => `${'{<<: [{<<: '.repeat(60)}{${joined(15_000, (n) => `k${n},`)}}${'}]}'.repeat(60)}`,
      VALUES,
    ],
  ],
  expression: [
    ['8 MB of source', () => '1+'.repeat(4e6), 'longer than 16384 characters'],
    ['8,000 parentheses', () => '('.repeat(8000), DEEP],
    ['a value that nests', () => 'string(reduce(1..5000, [#acc], 1))', DEEP],
    ['three nested loops', () => 'all(1..999, all(1..999, all(1..999, true)))', STEPS],
    ['text that doubles', () => 'reduce(1..60, #acc + #acc, "a")', STEPS],
    ['escapes in JSON', () => 'toJSON(repeat("<", 7e6))', STEPS],
    ['a long key read in a loop', () => withLongText('let m = {b: 1}; all(1..1e4, m[a] == nil)'), STEPS],
    ['a long key written in a loop', () => withLongText('all(1..1e4, nil != {(a): 1})'), STEPS],
    ['a long key sought in a loop', () => withLongText('none(1..1e4, a in {b: 1})'), STEPS],
    ['a long key compared in a loop', () => withLongText('let m = {(a): 1}; all(1..1e4, m == m)'), STEPS],
    ['groups by a long key', () => withLongText('groupBy(1..1e4, a)'), STEPS],
    ['pairs with a long key', () => withLongText('fromPairs(map(1..1e4, [a, 1]))'), STEPS],
    ['a long pattern', () => '"a" matches repeat("a", 2000)', 'longer than 1024 characters'],
    ['a pattern that repeats', () => '"a" matches repeat("a{1000}", 20)', 'repeats too much'],
    ['patterns of Unicode classes', () => 'none(1..9, "a" matches repeat(`\\pL`, 300) + string(#))', STEPS],
    [
      'wide ranges that ignore case',
      () => '"a" matches "b" || "a" matches "(?i)" + repeat(`[b-\\x{1ffff}]`, 70)',
      STEPS,
    ],
  ],
  template: [
    ['8 MB of source', () => '{{1}}'.repeat(16e5), 'steps'],
    ['a source one character too long', () => 'x'.repeat(65_537), 'longer than 65536 characters'],
    ['a long result', () => '{{range 3000}}{{repeat 100 "x"}}{{end}}', 'longer than 262144 characters'],
    ['8,000 nested branches', () => '{{if 1}}'.repeat(8000), DEEP],
    ['endless recursion', () => '{{define "a"}}{{template "a"}}{{end}}{{template "a"}}', DEEP],
    ['two nested loops', () => '{{range 1000}}{{range 1000}}{{end}}{{end}}', TEMPLATE_STEPS],
    ['a list that doubles', () => doubling('concat $x $x'), TEMPLATE_STEPS],
    ...[
      ...['html', 'js', 'urlquery', 'toJson', 'quote', 'title', 'nospace', 'base', 'indent 0', 'trimAll "a"'],
      ...['split ""', 'splitList "<"', 'replace "" ""', 'trunc 1000000', 'printf "%q"'],
    ].map((call): Case => {
      const unit = { title: 'a ', nospace: 'a ', base: '/', 'indent 0': '\n', 'splitList "<"': '<' }[call] ?? '"<';
      const text = `repeat ${12e5 / unit.length} ${JSON.stringify(unit)}`;
      return [`${call} on 1.2 MB of text`, () => `{{$x := ${text} | ${call}}}`, TEMPLATE_STEPS];
    }),
  ],
  jsonpath: [
    ['a path of 1 MB', () => `{${'.a'.repeat(500_000)}}`, 'longer than 4096 characters'],
    ['500 nested filters', () => `{${'[?(@'.repeat(500)}${')]'.repeat(500)}}`, 'more than 8 filters'],
    ['a reply of 8 million brackets', () => ['{$}', '['.repeat(8e6)], 'more than 100 levels'],
    ['a reply of 2 million lists', () => ['{$}', `[${'[],'.repeat(2e6)}0]`], 'more than 500000 values'],
    ['80 unions that double the matches', () => [`{${'[0,0]'.repeat(80)}}`, nested(90)], STEPS],
    ['20 nested descents', () => [`{${'..*'.repeat(20)}}`, nested(90)], STEPS],
    [
      'long names sorted again and again',
      () => [`{${'[0,0]'.repeat(10)}.*}`, nested(10, `{${joined(4, (n) => `"${'a'.repeat(1e5)}${n}":1`, ',')}}`)],
      STEPS,
    ],
  ],
  duration: [
    ['8 MB of terms', () => '0s'.repeat(4e6), 'not a duration'],
    ['more than 292 years', () => '2562048h', 'not a duration'],
  ],
  quantity: [
    ['8 MB of digits', () => '9'.repeat(8e6), 'not a quantity'],
    ['an exponent of a billion', () => '1e1000000000', 'not a quantity'],
  ],
};
