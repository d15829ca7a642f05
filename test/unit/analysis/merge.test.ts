import { expect } from 'chai';
import { mergeTemplates, type MergeRequest, type MergeResult } from '../../../controller/analysis/merge.ts';
import { resolveRolloutArgs, type RolloutArgument } from '../../../controller/analysis/rollout-args.ts';
import type { AnalysisTemplateSpec, Argument, Metric, Rollout } from '../../../controller/api/types.ts';

const metric = (name: string, fields: Partial<Metric> = {}): Metric => ({ name, provider: {}, ...fields });
const secret = { secretKeyRef: { name: 's', key: 'k' } };

/** A name that starts with `cluster-` is that of a cluster-wide template. */
const reference = (templateName: string) => ({ templateName, clusterScope: templateName.startsWith('cluster-') });

function merge(specs: Record<string, AnalysisTemplateSpec>, request: Partial<MergeRequest> = {}): MergeResult {
  return mergeTemplates(
    { templates: Object.keys(specs).map(reference), args: [], ...request },
    (name, clusterScope) => {
      const spec = specs[name];
      return spec && clusterScope === reference(name).clusterScope ? { metadata: { name }, spec } : undefined;
    },
  );
}

describe('mergeTemplates', () => {
  it('goes depth first, visits each template once despite a cycle, and puts cluster templates last', () => {
    const nesting = (name: string, ...nested: string[]) => ({
      metrics: [metric(name)],
      templates: nested.map(reference),
    });
    const specs = {
      'cluster-a': nesting('a', 'b', 'd'),
      b: nesting('b', 'c', 'cluster-a'),
      c: nesting('c', 'b'),
      d: nesting('d', 'c'),
    };
    const merged = merge(specs, { templates: [reference('cluster-a')] });
    expect(merged.ok && merged.spec.metrics.map(({ name }) => name)).to.deep.equal(['b', 'c', 'd', 'a']);
  });

  it("keeps tags as written, and puts the caller's rules first", () => {
    const metrics = [metric('m', { successCondition: '{{args.x}}' })];
    const specs = { a: { metrics, args: [{ name: 'x' }], dryRun: [{ metricName: 'm' }] } };
    const spec = { metrics, args: [{ name: 'x', value: '' }], dryRun: [{ metricName: '.*' }, { metricName: 'm' }] };
    expect(merge(specs, { args: spec.args, dryRun: [{ metricName: '.*' }] })).to.deep.equal({
      ok: true,
      spec,
      endless: [],
    });
  });

  const [bare, valued, hidden] = [{ name: 'x' }, { name: 'x', value: '1' }, { name: 'x', valueFrom: secret }];
  const united: [name: string, first: Argument, second: Argument, given: Argument[], want: Argument][] = [
    ['a value beats a later declaration', valued, bare, [], valued],
    ['a value beats an earlier declaration', bare, valued, [], valued],
    ['the last declaration without a value wins', bare, hidden, [], hidden],
    ['the caller overrides a value', valued, valued, [{ name: 'x', value: '2' }], { name: 'x', value: '2' }],
    ['an argument that nothing declares is dropped', valued, bare, [{ name: 'y', value: '2' }], valued],
    ["a template's Secret stays", hidden, hidden, [valued], { ...hidden, value: '1' }],
    ["a caller's Secret passes through", valued, bare, [hidden], hidden],
  ];
  for (const [name, first, second, args, want] of united) {
    it(name, () => {
      const merged = merge({ a: { args: [first] }, b: { args: [second] } }, { args });
      expect(merged.ok && merged.spec.args).to.deep.equal([want]);
    });
  }

  const rule = { metricName: 'm', limit: 1 };
  const failures: [AnalysisTemplateSpec, AnalysisTemplateSpec, string, string?][] = [
    [{ metrics: [metric('m')] }, { metrics: [metric('m')] }, "two metrics have the same name 'm'"],
    [{ dryRun: [rule] }, { dryRun: [rule] }, "two Dry-Run metric rules have the same name 'm'"],
    [{ measurementRetention: [rule, rule] }, {}, "two Measurement Retention metric rules have the same name 'm'"],
    [
      { args: [valued] },
      { args: [{ name: 'x', value: '' }] },
      "Argument `x` specified multiple times with different values: '1', ''",
    ],
    [{ args: [bare] }, {}, 'args.x was not resolved', 'unresolvedArgument'],
    [{ templates: [reference('cluster-z')] }, {}, "ClusterAnalysisTemplate 'cluster-z' not found", 'missingTemplate'],
  ];
  for (const [a, b, message, cause = 'conflict'] of failures) {
    it(`refuses: ${message}`, () => {
      expect(merge({ a, b })).to.deep.equal({ ok: false, message, cause });
    });
  }

  it('finds endless metrics, also where the count is an argument', () => {
    const metrics = [
      metric('once'),
      metric('forever', { interval: '1m' }),
      metric('zero', { interval: '1m', count: '{{args.zero}}' }),
      metric('three', { interval: '1m', count: '{{ args.three }}' }),
    ];
    const merged = merge({
      a: {
        metrics,
        args: [
          { name: 'zero', value: '0' },
          { name: 'three', value: '3' },
        ],
      },
    });
    expect(merged.ok && merged.endless.map((it) => `${it.template}/${it.metric}`)).to.deep.equal([
      'a/forever',
      'a/zero',
    ]);
  });
});

describe('resolveRolloutArgs', () => {
  const rollout: Rollout = {
    metadata: { name: 'web', namespace: 'shop', uid: 'u', labels: { 'a.b/c': 'v' } },
    spec: { replicas: 1_000_000, paused: false, template: { spec: { containers: [{ image: 'app:2' }] } } },
  };
  const resolve = (...args: RolloutArgument[]) =>
    resolveRolloutArgs(args, { rollout, stableHash: 'old', latestHash: 'new' });
  const field = (fieldPath: string, name = 'x'): RolloutArgument => ({ name, valueFrom: { fieldRef: { fieldPath } } });

  const values: [RolloutArgument, string][] = [
    [{ name: 'x' }, ''],
    [{ name: 'x', valueFrom: { podTemplateHashValue: 'Stable' } }, 'old'],
    [{ name: 'x', valueFrom: { podTemplateHashValue: 'Latest' } }, 'new'],
    [field('metadata.name'), 'web'],
    [field('metadata.namespace'), 'shop'],
    [field('metadata.uid'), 'u'],
    [field("metadata.labels['a.b/c']"), 'v'],
    [field('spec.template.spec.containers[0].image'), 'app:2'],
    [field('spec.replicas'), '1000000'],
    [field('spec.paused'), 'false'],
  ];
  for (const [arg, value] of values) {
    it(`reads ${JSON.stringify(arg.valueFrom ?? 'nothing')}`, () => {
      expect(resolve(arg)).to.deep.equal({ ok: true, args: [{ name: 'x', value }] });
    });
  }

  it('reports every fault, although a valid argument follows', () => {
    const containers = 'spec.template.spec.containers';
    const resolved = resolve(
      field('spec.no', 'a'),
      field(`${containers}[x]`, 'b'),
      field(`${containers}[1]`, 'c'),
      field('spec', 'd'),
      field('metadata.name'),
    );
    expect(!resolved.ok && resolved.message.split('; ')).to.deep.equal([
      'args.a: invalid path spec.no in rollout',
      "args.b: invalid index 'x'",
      'args.c: index 1 out of range',
      'args.d: path spec in rollout must terminate in a primitive value',
    ]);
  });
});
