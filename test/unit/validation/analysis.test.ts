import { expect } from 'chai';
import { validateAnalysisRun, validateAnalysisTemplate } from '../../../controller/analysis/validation/analysis.ts';
import type { KubeObject } from '../../../controller/api/objects.ts';
import { formatPath, type Problem } from '../../../controller/api/problem.ts';
import { foundOrAbsent, type References } from '../../../controller/api/references.ts';
import type {
  AnalysisTemplateSpec,
  ExperimentSpec,
  ExperimentTemplate,
  Metric,
} from '../../../controller/api/types.ts';
import { validateExperiment } from '../../../controller/experiment/validation.ts';

const metadata = { name: 'it' };
const brief = (problems: Problem[]): string[] =>
  problems.map(
    ({ severity, code, path }) => `${severity} ${code} ${formatPath(path).replace(/^spec\.(metrics\[0\]\.)?/, '')}`,
  );
const prometheus = { prometheus: { address: 'http://prometheus', query: 'sum(rate(errors[1m]))' } };
const metric = (fields: Partial<Metric> = {}): Metric => ({
  name: 'm',
  provider: prometheus,
  successCondition: 'result[0] < 0.1',
  ...fields,
});
const knowing = (specs: Record<string, AnalysisTemplateSpec>): References => ({
  find: (_resource, name) => foundOrAbsent(specs[name] && ({ metadata: { name }, spec: specs[name] } as KubeObject)),
});

describe('the rules for an AnalysisTemplate', () => {
  const args = [{ name: 'max' }, { name: 'blank', value: '' }, { name: 'word', value: 'many' }];
  const success = (successCondition: string, provider: Metric['provider'] = prometheus): Partial<Metric> => ({
    successCondition,
    provider,
  });
  const [broken, misfit, lenient] = ['error InvalidCondition', 'error ConditionType', 'warning PassesWithoutData'].map(
    (it) => [`${it} successCondition`],
  );
  const web = { web: { url: 'http://check' } };
  const datadog = { datadog: { query: 'q' } };
  const cloudWatch = { cloudWatch: { metricDataQueries: [] } };

  const rows: [name: string, fields: Partial<Metric>, want: string[] | undefined][] = [
    ['accepts a sound metric', {}, []],
    ['finds a syntax error', success('result[0] <'), broken],
    ['finds a misspelt variable', success('results[0] < 1'), broken],
    ['finds a bad regular expression', success('result matches "("', web), broken],
    ['finds a syntax error beside an open argument', success('result[0] < < {{args.max}}'), broken],
    ['accepts an open argument as a number', success('result[0] < {{args.max}}'), []],
    ['accepts one as an operator', success('result[0] {{args.max}} 1'), []],
    ['accepts one as the whole condition', success('{{args.blank}}', web), []],
    [
      'accepts open arguments as limits and times',
      { count: '{{args.max}}', interval: '{{args.max}}s', failureLimit: 3 },
      [],
    ],
    ['finds a list compared with a number', success('result < 0.1'), misfit],
    ['accepts that for a scalar query', success('result < 0.1', { prometheus: { query: 'scalar(up)' } }), []],
    ['finds a number compared with text', success('result[0] == "1"'), misfit],
    ['finds a number that is indexed', success('result[0] < 1', datadog), misfit],
    ['finds a key in the wrong case', success('result[0].values[0] < 1', cloudWatch), misfit],
    ['finds an object compared with a number', success('result < 1', { newRelic: { query: 'q' } }), misfit],
    ['finds a condition that is no boolean', success('result.a + 1', web), misfit],
    ['does not try a condition that is much work', success('sum(1..100000) > 0 && result < 1'), []],
    ['accepts any index', success('result[50] < 1'), []],
    ['accepts any shape for web', success('result.a[3].b == "x"', web), []],
    ['warns of all() on an empty list', success('all(result, # < 1)'), lenient],
    ['warns of a default that passes', success('default(result, 0) < 1', datadog), lenient],
    ['warns of an empty CloudWatch series', success('all(result[0].Values, # < 1)', cloudWatch), lenient],
    [
      'warns of a failure condition that NaN slips past',
      { successCondition: undefined, failureCondition: 'result[0] > 1' },
      ['warning PassesWithoutData failureCondition'],
    ],
    ['accepts a condition that requires data', success('len(result) > 0 && all(result, # < 1)'), []],
    [
      'warns of limits that can never be passed',
      { count: 3, interval: '1m', failureLimit: 3 },
      ['warning NeverFails failureLimit'],
    ],
    ['warns of a single measurement that may fail', { failureLimit: 1 }, ['warning NeverFails failureLimit']],
    ['accepts a limit just below the count', { count: 3, interval: '1m', failureLimit: 2 }, []],
    ['warns of a metric without conditions', { successCondition: undefined }, ['warning NeverFails metrics[0]']],
    [
      'warns that a Job ignores conditions',
      { provider: { job: { spec: { template: {} } } } },
      ['warning NoEffect successCondition'],
    ],
    [
      'finds what would invalidate a run',
      { count: 2, initialDelay: '5' },
      ['error InvalidValue count', 'error InvalidValue initialDelay'],
    ],
    ['finds a count that is no number', { count: '{{args.word}}' }, ['error InvalidValue count']],
    [
      'finds an undeclared argument',
      { provider: { web: { url: '{{args.mxa}}' } } },
      ['error UndeclaredArgument provider.web.url'],
    ],
    [
      'finds a tag that is no argument',
      { provider: { web: { url: '{{ .Values.url }}' } } },
      ['error UndeclaredArgument provider.web.url'],
    ],
    [
      'finds a bad jsonPath',
      { provider: { web: { url: 'u', jsonPath: '{$.a[}' } } },
      ['error InvalidValue provider.web.jsonPath'],
    ],
    [
      'finds a range that is no time',
      { provider: { prometheus: { rangeQuery: { start: '"2026-01-01"', end: 'now()', step: '1m' } } } },
      ['error InvalidValue provider.prometheus.rangeQuery.start'],
    ],
    ['accepts a plugin', { provider: { plugin: { 'a/b': {} } } }, []],
    [
      'refuses what cannot name a plugin',
      { provider: { plugin: { 'a/..': {} } } },
      ['error InvalidValue provider.plugin["a/.."]'],
    ],
    [
      'refuses an unknown built-in metric',
      { provider: { plugin: { 'outrider/x': {} } } },
      ['error Unsupported provider.plugin["outrider/x"]'],
    ],
  ];
  for (const [name, fields, want] of rows) {
    it(name, () =>
      expect(brief(validateAnalysisTemplate({ metadata, spec: { args, metrics: [metric(fields)] } }))).to.deep.equal(
        want,
      ),
    );
  }

  it('takes arguments from nested templates, and only warns if it cannot see them', () => {
    const template = {
      metadata,
      spec: { templates: [{ templateName: 'base' }], metrics: [metric(success('result[0] < {{args.max}}'))] },
    };
    const cyclic = { base: { args, templates: [{ templateName: 'base' }] } };
    expect(brief(validateAnalysisTemplate(template, knowing(cyclic)))).to.deep.equal([]);
    expect(brief(validateAnalysisTemplate(template))).to.deep.equal(['warning UndeclaredArgument successCondition']);
    expect(brief(validateAnalysisTemplate(template, knowing({})))).to.include(
      'error MissingReference templates[0].templateName',
    );
  });

  it('holds a run to more than a template', () => {
    const spec = { args: [{ name: 'max' }], metrics: [metric(), metric()], dryRun: [{ metricName: '*' }] };
    const duplicate = 'error Duplicate metrics[1].name';
    expect(brief(validateAnalysisTemplate({ metadata, spec }))).to.deep.equal([
      duplicate,
      'warning NoEffect dryRun[0].metricName',
    ]);
    expect(brief(validateAnalysisRun({ metadata, spec }))).to.deep.equal([
      duplicate,
      'error NoEffect dryRun[0].metricName',
      'error MissingArgument args[0]',
    ]);
  });
});

describe('the rules for an Experiment', () => {
  const template = (fields: Partial<ExperimentTemplate> = {}): ExperimentTemplate => ({
    name: 'a',
    selector: { matchLabels: { app: 'a' } },
    template: { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'app' }] } },
    ...fields,
  });
  const analysis = (value: string, templateName = 'rate') => ({
    analyses: [{ name: 'x', templateName, args: [{ name: 'v', value }] }],
  });
  const references = knowing({ rate: { metrics: [metric({ interval: '1m' })] }, needy: { args: [{ name: 'other' }] } });

  const rows: [name: string, spec: Partial<ExperimentSpec>, want: string[]][] = [
    [
      'accepts a sound one',
      { duration: '1h', ...analysis('{{templates.a.podTemplateHash}} {{experiment.finishedAt}}') },
      [],
    ],
    [
      'finds an empty selector',
      { templates: [template({ selector: {} })] },
      ['error MissingField templates[0].selector'],
    ],
    [
      'finds a selector that misses',
      { templates: [template({ selector: { matchLabels: { app: 'b' } } })] },
      ['error SelectorMismatch templates[0].selector'],
    ],
    ['finds an empty name', { templates: [template({ name: '' })] }, ['error MissingField templates[0].name']],
    ['finds a repeated name', { templates: [template(), template()] }, ['error Duplicate templates[1].name']],
    [
      'finds minReadySeconds above the deadline',
      { templates: [template({ minReadySeconds: 601 })] },
      ['error OutOfRange templates[0].minReadySeconds'],
    ],
    ['finds a duration without a unit', { duration: '60' }, ['error InvalidDuration duration']],
    [
      'warns of a Service without ports',
      { templates: [template({ service: {} })] },
      ['warning NoEffect templates[0].service'],
    ],
    [
      'finds an end time without a duration',
      analysis('{{experiment.finishedAt}}'),
      ['error UndeclaredArgument analyses[0].args[0].value'],
    ],
    ['finds a missing template', analysis('', 'none'), ['error MissingReference analyses[0].templateName']],
    ['finds a missing argument', analysis('', 'needy'), ['error Conflict analyses[0]']],
    [
      'warns of a required run without end',
      { analyses: [{ name: 'x', templateName: 'rate', requiredForCompletion: true }] },
      ['warning EndlessMetric analyses[0].requiredForCompletion'],
    ],
  ];
  for (const [name, spec, want] of rows) {
    it(name, () =>
      expect(
        brief(validateExperiment({ metadata, spec: { templates: [template()], ...spec } }, references)),
      ).to.deep.equal(want),
    );
  }
});
