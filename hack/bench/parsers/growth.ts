// Input that can be built at any size, with the size taken for usual. Ten times that is within the limits.
import { type Input, joined, type ParserName } from './readers.ts';

type Shape = readonly [name: string, usual: number, input: (size: number) => Input];

const HEAD = 'apiVersion: argoproj.io/v1alpha1\nkind: Rollout\n';
const rollout = (n: number): string => `${HEAD}metadata: {name: web-${n}}
spec:
  strategy: {canary: {steps: [{setWeight: 20}, {pause: {duration: 5m}}]}}
  template:
    spec:
      containers:
      - name: app
        image: "example.test/app:v${n}"
        env:
${joined(20, (at) => `        - name: SETTING_${at}\n          value: some text\n`)}`;
const items = (count: number): string =>
  JSON.stringify({ items: Array.from({ length: count }, (_, n) => ({ name: `item-${n}`, stats: { n } })) });

export const SHAPES: Readonly<Record<ParserName, readonly Shape[]>> = {
  yaml: [
    ['Rollouts in a file', 20, (size) => joined(size, rollout, '---\n')],
    ['keys in a map', 1000, (size) => HEAD + joined(size, (n) => `key${n}: value\n`)],
    ['merges of an alias', 500, (size) => `${HEAD}a: &a {b: 1}\nc:\n${'- <<: *a\n'.repeat(size)}`],
    ['lines in a block of text', 5000, (size) => `${HEAD}a: |\n${'  some text\n'.repeat(size)}`],
  ],
  expression: [
    ['list items in the source', 150, (size) => `1 in [${joined(size, String, ', ')}]`],
    [
      'points judged',
      1000,
      (size) => ['all(result, # < 1) && mean(result) < 1', `[${joined(size, () => '0.5', ',')}]`],
    ],
    [
      'characters searched for a near match',
      10_000,
      (size) => `let a = repeat("a", ${size / 4}); lastIndexOf(a + a + a + a, a + "b" + a)`,
    ],
    ['characters matched', 5000, (size) => ['result matches "^(a+)+$"', `"${'a'.repeat(size)}!"`]],
  ],
  template: [
    ['variables and branches', 150, (size) => joined(size, (n) => `{{$v${n} := 1}}{{if $v${n}}}a{{end}}`)],
    ['items printed', 200, (size) => ['{{range .items}}{{.name | upper | quote}}{{end}}', items(size)]],
  ],
  jsonpath: [
    ['steps in the path', 200, (size) => [`{[*]${'.a'.repeat(size)}}`, '[]']],
    ['items selected', 1000, (size) => ['{.items[*].stats.n}', items(size)]],
    ['items filtered', 1000, (size) => ['{.items[?(@.name=="item-7")].stats.n}', items(size)]],
    ['items descended into', 1000, (size) => ['{..n}', items(size)]],
  ],
  duration: [['terms', 3, (size) => '30m'.repeat(size)]],
  quantity: [['digits', 4, (size) => `${'1'.repeat(size)}.5Mi`]],
};
