// What a metric provider is. It fetches; conditions, the no-data policy and redaction are applied to what it returns.
import type { KubeObject, StringMap } from '../../api/objects.ts';
import type { Problem } from '../../api/problem.ts';
import type { AnalysisRun, Measurement, Metric } from '../../api/types.ts';
import type { HttpReply } from '../../clients/http/client.ts';
import type { Limited } from '../../clients/http/resolve.ts';
import type { PluginHost } from '../../clients/plugins/host.ts';
import type { KubeClient } from '../../kube/client-interface.ts';
import type { FinalPhase } from '../phase.ts';

export type ProviderName = keyof Metric['provider'];
export type ProviderConfig<Name extends ProviderName> = NonNullable<Metric['provider'][Name]>;

/** What the process gives to every measurement: the controller, or `outrider analyze` on a user's machine. */
export interface MeasureDependencies extends Limited {
  /** Milliseconds since the epoch. */
  readonly now: () => number;
  /** A past moment to measure in place of now. Only Prometheus and comparisons can. */
  readonly asOf?: number;
  /** Aborted when nobody waits for the answer any more. A provider adds its own deadline. */
  readonly signal: AbortSignal;
  /** Connects on first use, so that a measurement that needs no cluster works without one. */
  readonly kube: () => KubeClient;
  readonly controllerNamespace: string;
  readonly environment: Readonly<Record<string, string | undefined>>;
  /** Only the controller has one. */
  readonly plugins?: PluginHost;
  /** Dry-runs a Job on that client's server. The errors among the problems name the fields that it would lose. */
  readonly checkJob: (job: KubeObject, client: KubeClient) => Promise<readonly Problem[]>;
}

export interface ProviderContext extends MeasureDependencies {
  readonly run: AnalysisRun;
  /** With its arguments filled in. */
  readonly metric: Metric;
  /** 1 for the metric's first measurement. A measurement that is started again after a restart has the same number. */
  readonly sequence: number;
  /**
   * A Secret's decoded values. Throws if it does not exist.
   * All of them are concealed, except those under `publicKeys`, such as `address` or `region`.
   */
  readonly readSecret: (namespace: string, name: string, publicKeys?: readonly string[]) => Promise<StringMap>;
  /** Keeps a credential from elsewhere, such as a token or a key from the environment, out of status and logs. */
  readonly conceal: (secret: string) => void;
  /** All that is concealed so far. */
  readonly concealed: ReadonlySet<string>;
}

interface Remarks {
  /** Becomes the measurement's `metadata`. What a poll returns is merged into the existing entries. */
  readonly metadata?: StringMap;
  /** In place of `describe`, for a provider that has to ask. */
  readonly metricMetadata?: StringMap;
}

/** For the conditions to judge. */
export interface ResultReading extends Remarks {
  readonly kind: 'result';
  /** JSON, where a number is a float and may be NaN or infinite. A bigint is an integer and a Date a time. */
  readonly result: unknown;
  /** The result as status shows it. */
  readonly value: string;
  /** Further series or matches. Each is judged as `result` is, and the worst outcome counts. */
  readonly others?: readonly Pick<ResultReading, 'result' | 'value'>[];
  /** If `result` lists several series: the first element of each. A condition on `result[0]` alone is applied to all. */
  readonly heads?: readonly unknown[];
  /** Likewise the last element of each, for a condition on `result[-1]` alone. */
  readonly tails?: readonly unknown[];
  /** Marks a result as no data, with this message, although it is not null, NaN or empty. */
  readonly noData?: string;
  /** Something odd about a result that is judged as usual. It becomes the measurement's message and a Warning event. */
  readonly warning?: string;
}

/** For the provider's `read` to find the result in. */
export interface ReplyReading extends Remarks {
  readonly kind: 'reply';
  readonly reply: HttpReply;
  /** The moment that the request asked about, if `read` needs it. */
  readonly askedAt?: number;
  /** As that of a result. */
  readonly warning?: string;
}

/** The provider judged by itself, and conditions are ignored. */
export interface VerdictReading extends Remarks {
  readonly kind: 'verdict';
  readonly phase: FinalPhase;
  readonly value?: string;
  readonly message?: string;
}

export interface PendingReading extends Remarks {
  readonly kind: 'pending';
  readonly pollAfterMs: number;
}

export type Reading = ResultReading | ReplyReading | VerdictReading | PendingReading;

/** The service answered, and had nothing. An Error measurement, unless the no-data policy chooses otherwise. */
export class NoDataError extends Error {}

/**
 * Whatever `start` or `poll` throws becomes an Error measurement with that message. A `poll` that met only a passing
 * fault should return `pending` instead, since an Error gives up the work that it started.
 */
export interface Provider<Config> {
  /** Called again, with the same `sequence`, if the controller dies before the reading is stored. */
  start(config: Config, context: ProviderContext): Promise<Reading>;
  /** Needed if `start` can return a `reply`. It may take long, and must be pure: it may run in a worker thread. */
  read?(reading: ReplyReading, config: Config): ResultReading;
  /** Needed if `start` can return `pending`. */
  poll?(config: Config, context: ProviderContext, measurement: Measurement): Promise<Reading>;
  /**
   * Stops unfinished work. What is already gone is no failure; a throw is retried. A measurement without metadata may
   * or may not have started: find its work by `sequence`.
   */
  cancel?(config: Config, context: ProviderContext, measurement: Measurement): Promise<void>;
  /** Removes what one measurement left behind, just before it falls out of retention. As `cancel` otherwise. */
  cleanUp?(config: Config, context: ProviderContext, measurement: Measurement): Promise<void>;
  /** Becomes the metric result's `metadata`, such as the resolved query. */
  describe?(config: Config): StringMap;
}

export type ProviderRegistry = { readonly [Name in ProviderName]?: Provider<ProviderConfig<Name>> };
