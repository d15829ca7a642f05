// A Go metric plugin. It judges the conditions itself, so the no-data policy does not apply.
import type { StringMap } from '../../api/objects.ts';
import { goPluginOf } from '../../api/plugins.ts';
import { timeOf } from '../../clients/plugins/gob-decoder.ts';
import type { callMetric, GoMeasurement, MetricArguments } from '../../clients/plugins/metric-calls.ts';
import { isFinal } from '../phase.ts';
import { checkRun } from '../run-rules.ts';
import type { Provider, ProviderContext, Reading } from './provider.ts';

type Method = Parameters<typeof callMetric>[1];

/** A plugin that names no time, or one in the past, is not asked in a tight loop. */
const SHORTEST_POLL_MS = 1000;
const MOST_METADATA_ENTRIES = 100;
const LONGEST_METADATA_KEY = 256;

async function ask<Name extends Method>(
  { plugins, run, metric, signal, concealed }: ProviderContext,
  method: Name,
  more: Partial<MetricArguments> = {},
): ReturnType<typeof callMetric<Name>> {
  const name = goPluginOf(metric) ?? '';
  if (plugins === undefined) throw new Error(`metric plugin ${name}: only the controller runs plugins`);
  // Its types take a moment to make, which only a user of plugins should pay for.
  const { callMetric } = await import('../../clients/plugins/metric-calls.ts');
  const subject = `${run.metadata.uid ?? ''}/${metric.name}`;
  return plugins.use({ kind: 'metric', name, subject, signal, secrets: concealed }, (call) =>
    callMetric(call, method, { AnalysisRun: run, Metric: metric, ...more }),
  );
}

/** Values are cut later. With too many keys a verdict could not be stored, and a failure would abort nothing. */
function storable(metadata: StringMap = {}): StringMap {
  const entries = Object.entries(metadata).filter(([key]) => key.length <= LONGEST_METADATA_KEY);
  return Object.fromEntries(entries.slice(0, MOST_METADATA_ENTRIES));
}

function readingOf({ Phase = '', Message, Value, Metadata, ResumeAt }: GoMeasurement, now: number): Reading {
  const metadata = storable(Metadata);
  if (isFinal(Phase)) return { kind: 'verdict', phase: Phase, message: Message, value: Value, metadata };
  if (Phase !== 'Running' && Phase !== 'Pending') throw new Error(`the plugin returned the phase "${Phase}"`);
  const pollAfterMs = Math.max(ResumeAt === undefined ? 0 : timeOf(ResumeAt) - now, SHORTEST_POLL_MS);
  return { kind: 'pending', pollAfterMs, metadata };
}

export const goPlugin: Provider<unknown> = {
  async start(_, context) {
    const metricMetadata = context.sequence === 1 ? storable(await ask(context, 'GetMetadata')) : undefined;
    return { ...readingOf(await ask(context, 'Run'), context.now()), metricMetadata };
  },

  async poll(_, context, Measurement) {
    return readingOf(await ask(context, 'Resume', { Measurement }), context.now());
  },

  async cancel(_, context, { startedAt, metadata }) {
    await ask(context, 'Terminate', { Measurement: { phase: 'Running', startedAt, metadata } });
  },

  async cleanUp(_, context) {
    const checked = checkRun(context.run.spec);
    const kept = checked.ok ? checked.metrics.find(({ metric }) => metric.name === context.metric.name) : undefined;
    const { ErrorString } = await ask(context, 'GarbageCollect', { Limit: kept?.retention });
    if (ErrorString) throw new Error(ErrorString);
  },
};
