import { flag, int32, intOrText, list, object, text, textMap, time, use } from './builders.ts';
import { analysisPhase, dryRun, fieldRef, measurementRetention, templateReferences } from './common.ts';
import { provider } from './providers.ts';

export const args = list(
  'Arguments, which metrics use as args.NAME in double braces.',
  object('Argument', 'One argument.', {
    'name!': text('Its name.'),
    value: text('Its value. In a template, a default that the caller may override.'),
    valueFrom: object('ArgumentSource', 'Takes the value from elsewhere.', {
      secretKeyRef: object('SecretKeyReference', "Reads a Secret in the run's namespace at each measurement.", {
        'name!': text("The Secret's name."),
        'key!': text('The key in it.'),
      }),
      fieldRef: use(fieldRef, "Has no effect here. Use it in the Rollout's args."),
    }),
  }),
);

const metrics = list(
  'What to measure.',
  object('Metric', 'A measurement, its schedule and how it is judged.', {
    'name!': text('A name, unique in the run.'),
    'provider!': provider,
    initialDelay: text('The wait before the first measurement, such as 2m.'),
    interval: text('The wait between measurements. Without it there is only one.'),
    count: intOrText('How many measurements to take. With an interval and no count, there is no end.'),
    successCondition: text('An expression over result that is true for a good measurement.'),
    failureCondition: text('An expression over result that is true for a bad measurement.'),
    failureLimit: intOrText('Failed measurements that are tolerated. Defaults to 0; -1 is no limit.'),
    inconclusiveLimit: intOrText('Inconclusive measurements that are tolerated. Defaults to 0.'),
    consecutiveErrorLimit: intOrText('Errors in a row that are tolerated. Defaults to 4.'),
    consecutiveSuccessLimit: intOrText('Successes in a row that end the metric as Successful.'),
  }),
);

export const analysisTemplateSpec = object('AnalysisTemplateSpec', 'What a run made from this template does.', {
  metrics,
  args,
  dryRun,
  measurementRetention,
  templates: templateReferences,
});

export const analysisRunSpec = object('AnalysisRunSpec', 'What to measure.', {
  'metrics!': metrics,
  args,
  dryRun,
  measurementRetention,
  terminate: flag('Stops the run early.'),
  ttlStrategy: object('TtlStrategy', 'Deletes the run some time after it ends.', {
    secondsAfterCompletion: int32('After any outcome.'),
    secondsAfterFailure: int32('After it failed.'),
    secondsAfterSuccess: int32('After it succeeded.'),
  }),
});

const counts = {
  successful: int32('How many were Successful.'),
  failed: int32('How many were Failed.'),
  inconclusive: int32('How many were Inconclusive.'),
  error: int32('How many ended in Error.'),
};

const summary = object('RunSummary', 'Metrics by outcome.', { count: int32('All metrics.'), ...counts });

const measurement = object('Measurement', 'One measurement.', {
  'phase!': analysisPhase,
  message: text('Why it has that phase.'),
  value: text('What was measured.'),
  metadata: textMap('Details from the provider.'),
  startedAt: time('When it began.'),
  finishedAt: time('When it ended.'),
  resumeAt: time('When to look at it again.'),
});

export const analysisRunStatus = object('AnalysisRunStatus', 'The results so far.', {
  'phase!': analysisPhase,
  message: text('Why it has that phase.'),
  startedAt: time('When the run began.'),
  completedAt: time('When it ended.'),
  metricResults: list(
    'The results of each metric that has been measured.',
    object('MetricResult', 'The results of one metric.', {
      'name!': text("The metric's name."),
      'phase!': analysisPhase,
      message: text('Why it has that phase.'),
      dryRun: flag('The metric does not decide the outcome.'),
      metadata: textMap('Details from the provider, such as the query as it was sent.'),
      measurements: list('The latest measurements, oldest first.', measurement),
      count: int32('Finished measurements, errors aside.'),
      ...counts,
      consecutiveError: int32('Errors in a row.'),
      consecutiveSuccess: int32('Successes in a row.'),
    }),
  ),
  runSummary: summary,
  dryRunSummary: use(summary, 'Dry-run metrics by outcome.'),
});
