// Runs a provider and turns its reading into a measurement, for the controller and for `outrider analyze`.
import { Meter, withinBudget } from '../../api/budget.ts';
import type { StringMap } from '../../api/objects.ts';
import { goPluginOf } from '../../api/plugins.ts';
import { DEFAULT_SETTINGS } from '../../api/settings.ts';
import { formatTime } from '../../api/time.ts';
import type { AnalysisRun, Measurement, Metric } from '../../api/types.ts';
import { MASK, redactor } from '../../clients/redact.ts';
import { hasCode } from '../../kube/client-interface.ts';
import { messageOf } from '../../kube/errors.ts';
import { isComparison } from '../compare/metric.ts';
import { PROGRESS_KEY } from '../compare/progress.ts';
import type { MeasureAnswer, MeasurementRequest, ReleaseQuestion } from '../questions.ts';
import { argumentValues, type ArgumentValues, resolveMetric, UnresolvedArgument } from '../resolve-metric.ts';
import { providerNames, unresolvedMessage } from '../run-rules.ts';
import { assess, type Assessing, type Assessment, judgeFailure } from './assess.ts';
import { compare } from './compare.ts';
import { goPlugin } from './plugin.ts';
import {
  type Provider,
  type ProviderContext,
  type ProviderName,
  type ProviderRegistry,
  type Reading,
  type MeasureDependencies,
} from './provider.ts';
import { PROVIDERS } from './registry.ts';
import { readSecretArguments, readSecretValues } from './secrets.ts';

/** The limit for a value, a message or a metadata entry. Ten measurements of each metric must fit in one object. */
const LONGEST_TEXT = 8192;
/** These identify the work of a measurement, such as its Job. Redacting one would lose track of that work. */
const IDENTIFYING_METADATA: ReadonlySet<string> = new Set([
  'job-name',
  'job-namespace',
  'canaryExecutionId',
  PROGRESS_KEY,
]);

interface Session {
  readonly context: ProviderContext;
  readonly provider: Provider<unknown>;
  readonly config: unknown;
  readonly concealed: ReadonlySet<string>;
}

function providerOf(metric: Metric, registry: ProviderRegistry): Pick<Session, 'provider' | 'config'> {
  if (isComparison(metric)) return { provider: compare, config: undefined };
  const [name = ''] = providerNames(metric);
  const provider = Object.hasOwn(registry, name) ? registry[name as ProviderName] : undefined;
  if (provider !== undefined) return { provider, config: metric.provider[name as ProviderName] };
  if (goPluginOf(metric) !== undefined) return { provider: goPlugin, config: undefined };
  const message = `Outrider has no metric provider "${name}"`;
  return { provider: { start: () => Promise.reject(new Error(message)) }, config: undefined };
}

function open(
  request: MeasurementRequest,
  secrets: ArgumentValues,
  dependencies: MeasureDependencies,
  registry: ProviderRegistry,
): Session {
  const { run, metricIndex, sequence, settings = DEFAULT_SETTINGS } = request;
  const written = run.spec.metrics[metricIndex];
  if (written === undefined) throw new RangeError(`the run has no metrics[${metricIndex}]`);
  const escapes = settings.policy.escapesArguments && settings.arguments === 'escape';
  // A metric's name is public, in status and in the names of Jobs, so a Secret never gets into it.
  const { name } = resolveMetric({ name: written.name, provider: {} }, argumentValues(run.spec.args));
  const metric = { ...resolveMetric(written, argumentValues(run.spec.args, secrets), escapes), name };
  const concealed = new Set(secrets.values());
  const context: ProviderContext = {
    ...dependencies,
    run,
    metric,
    sequence,
    concealed,
    conceal: (secret) => void concealed.add(secret),
    async readSecret(namespace, secretName, publicKeys = []) {
      const values = await readSecretValues(dependencies.kube(), namespace, secretName).catch((error: unknown) => {
        if (hasCode(error, 429))
          dependencies.allowance?.noteOverload('the API server has asked the controller to wait');
        throw error;
      });
      for (const [key, value] of Object.entries(values)) if (!publicKeys.includes(key)) concealed.add(value);
      return values;
    },
  };
  return { context, concealed, ...providerOf(metric, registry) };
}

/** The controller's ways to do two parts of a measurement at less cost to other objects. */
export interface Helpers {
  readonly readSecrets?: (run: AnalysisRun) => Promise<ArgumentValues>;
  /** It may reject only if the controller is at fault. */
  readonly assess?: (job: Assessing) => Promise<Assessment>;
}

/**
 * Starts a measurement or polls it. A provider's failure is an Error measurement. It throws only if it was aborted, if
 * the API server could not be asked for an argument's Secret, or if a helper fails.
 */
export async function measure(
  request: MeasurementRequest,
  dependencies: MeasureDependencies & Helpers,
  registry = PROVIDERS,
): Promise<MeasureAnswer> {
  const { now, signal, kube, allowance, readSecrets = (run) => readSecretArguments(run, kube) } = dependencies;
  const startedAt = request.measurement?.startedAt ?? formatTime(now());
  let session: Session;
  try {
    const secrets = await readSecrets(request.run);
    await allowance?.turn();
    session = open(request, secrets, dependencies, registry);
  } catch (error) {
    if (error instanceof UnresolvedArgument) return { kind: 'unresolvable', message: unresolvedMessage(error.message) };
    throw error;
  }

  let reading: Reading | undefined;
  let judgement: Assessment | undefined;
  try {
    reading = await read(session, request.measurement);
  } catch (error) {
    judgement = judgeFailure(error, request.noData);
  }
  if (reading?.kind === 'verdict') judgement = reading;
  else if (reading !== undefined && reading.kind !== 'pending') {
    const rules = { noData: request.noData, policy: (request.settings ?? DEFAULT_SETTINGS).policy };
    judgement = await (dependencies.assess ?? assess)({ metric: session.context.metric, reading, rules, now: now() });
  }
  await allowance?.turn();
  signal.throwIfAborted();

  const clean = cleaner(session.concealed);
  const cleanMap = (map: StringMap = {}): StringMap | undefined => {
    const entries = Object.entries(map).map(
      ([key, text]) => [key, IDENTIFYING_METADATA.has(key) ? text : clean(text)] as const,
    );
    return entries.length === 0 ? undefined : Object.fromEntries(entries);
  };
  const pollAfterMs = reading?.kind === 'pending' ? reading.pollAfterMs : undefined;
  const measurement: Measurement = {
    phase: judgement?.phase ?? 'Running',
    message: clean(judgement?.message ?? judgement?.warning ?? '') || undefined,
    value: clean(judgement?.value ?? '') || undefined,
    metadata: cleanMap({ ...request.measurement?.metadata, ...reading?.metadata, ...judgement?.metadata }),
    startedAt,
    ...(pollAfterMs === undefined ? { finishedAt: formatTime(now()) } : { resumeAt: formatTime(now() + pollAfterMs) }),
  };
  const metricMetadata = cleanMap(reading?.metricMetadata ?? session.provider.describe?.(session.config));
  const { noData, held, waived } = judgement ?? {};
  const remarks = { noData, ...(held && { held }), ...(waived !== undefined && { waived: clean(waived) }) };
  return { kind: 'measured', measurement, pollAfterMs, metricMetadata, ...remarks };
}

function read({ provider, config, context }: Session, started: Measurement | undefined): Promise<Reading> {
  if (started === undefined || provider.poll === undefined) return provider.start(config, context);
  return provider.poll(config, context, started);
}

/** Redacts before it cuts, and looks far enough past the cut to see a secret that straddles it. */
function cleaner(secrets: ReadonlySet<string>): (text: string) => string {
  const redact = redactor(secrets);
  // One budget for all the texts of a measurement.
  const meter = new Meter();
  return (text) => {
    const redacted =
      text &&
      withinBudget(
        () => redact(text.slice(0, 2 * LONGEST_TEXT)),
        () => MASK,
        meter,
      );
    return text.length > LONGEST_TEXT ? `${redacted.slice(0, LONGEST_TEXT)}…` : redacted;
  };
}

export async function release(
  request: MeasurementRequest & Pick<ReleaseQuestion, 'action'>,
  dependencies: MeasureDependencies & Helpers,
  registry = PROVIDERS,
): Promise<void> {
  const { kube, allowance, readSecrets = (run) => readSecretArguments(run, kube) } = dependencies;
  // Cancelling must work even if a Secret that the measurement started with has been deleted.
  const secrets = await readSecrets(request.run).catch((error: unknown) => {
    if (error instanceof UnresolvedArgument) return new Map<string, string>();
    throw error;
  });
  await allowance?.turn();
  const { provider, config, context, concealed } = open(request, secrets, dependencies, registry);
  const failure = await provider[request.action]?.(config, context, request.measurement ?? { phase: 'Running' }).then(
    () => undefined,
    (error: unknown) => messageOf(error),
  );
  // The original error is not attached as the cause, since it may quote a secret.
  if (failure !== undefined) throw new Error(cleaner(concealed)(failure));
}
