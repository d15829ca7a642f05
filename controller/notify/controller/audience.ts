// One Rollout's subscribers: what they are due, and that they get it once.
import type { ObjectMeta } from '../../api/objects.ts';
import type { Rollout } from '../../api/types.ts';
import { backoff, within } from '../../kube/clock.ts';
import { keyOf } from '../../kube/store.ts';
import type { Replica } from '../../manager/manager.ts';
import { DEFAULTS_KEY } from '../config.ts';
import { type Subscription, subscriptionsOf } from '../subscriptions.ts';
import { type Due, TriggerHistory } from '../triggers.ts';
import type { Occasion } from '../variables.ts';
import type { Source } from './configs.ts';
import type { Dispatcher } from './dispatcher.ts';
import { Ledger } from './ledger.ts';

const LONGEST_CLAIM_MS = 10_000;
const FIRST_RETRY_MS = 30_000;
const LONGEST_RETRY_MS = 900_000;

export interface AudienceDependencies {
  readonly replica: Pick<Replica, 'clock' | 'log' | 'signal'>;
  readonly dispatcher: Pick<Dispatcher, 'dispatch'>;
  /** Asks for a pass over the Rollout. */
  readonly wake: (key: string) => void;
  /** Has its conditions evaluated again. */
  readonly review: (key: string) => void;
}

type Listing = readonly (readonly [Source, readonly Subscription[]])[];

interface Attempt {
  state: 'queued' | 'sent' | 'waiting' | 'retry';
  failures: number;
}

export class Audience {
  readonly ledger: Ledger;
  private readonly key: string;
  private readonly history = new TriggerHistory();
  /** By key. It also keeps a condition from being sent again when its key has left the record. */
  private readonly attempts = new Map<string, Attempt>();
  private known?: { readonly metadata: ObjectMeta; readonly sources: readonly Source[]; readonly listing: Listing };
  private reported: readonly string[] = [];

  constructor(
    private readonly around: AudienceDependencies,
    rollout: Rollout,
  ) {
    this.key = keyOf(rollout);
    this.ledger = new Ledger(rollout, () => around.wake(this.key));
  }

  onState(occasion: Occasion, sources: readonly Source[]): void {
    const holding = new Set<string | undefined>();
    for (const [source, subscriptions] of this.listingFor(occasion.rollout.metadata, sources)) {
      const { due, ended } = this.history.onState(
        occasion,
        source.config,
        subscriptions,
        this.around.replica.clock.now(),
      );
      for (const key of ended) {
        this.attempts.delete(key);
        void this.ledger.set(key, null);
      }
      for (const it of due) holding.add(it.key);
      for (const it of due) this.send(source, it, occasion);
    }
    for (const [key, { state }] of this.attempts)
      if (state !== 'queued' && !holding.has(key)) this.attempts.delete(key);
  }

  onEvent(occasion: Occasion, sources: readonly Source[], standing: boolean): void {
    const now = this.around.replica.clock.now();
    for (const [source, subscriptions] of this.listingFor(occasion.rollout.metadata, sources)) {
      for (const due of this.history.onEvent(occasion, source.config, subscriptions, now, standing))
        this.send(source, due, occasion);
    }
  }

  /** The settings have changed, so what failed may work now. */
  retryNow(): void {
    for (const attempt of this.attempts.values()) if (attempt.state === 'waiting') attempt.state = 'retry';
  }

  private send(source: Source, due: Due, occasion: Occasion): void {
    const { dispatcher, replica, review } = this.around;
    const { clock, signal } = replica;
    const { key } = due;
    if (key === undefined) return dispatcher.dispatch({ source, due, occasion });
    const attempt = this.attempts.get(key) ?? { state: this.ledger.has(key) ? 'sent' : 'retry', failures: 0 };
    this.attempts.set(key, attempt);
    if (attempt.state !== 'retry') return;

    attempt.state = 'queued';
    // A condition that has ended meanwhile is still sent, and leaves the record alone.
    const record = async (sent: boolean): Promise<void> => {
      if (this.attempts.get(key) === attempt) await this.ledger.set(key, sent ? Math.floor(clock.now() / 1000) : null);
    };
    // The record comes first, so that a crash cannot repeat the message. An endpoint that has failed costs no more writes.
    const recordsFirst = attempt.failures === 0;
    const beforeSend = async (): Promise<boolean> => {
      // The next leader will send it.
      if (signal.aborted) return false;
      if (recordsFirst) await within(clock, LONGEST_CLAIM_MS, record(true));
      return true;
    };
    const onOutcome = (sent: boolean): void => {
      attempt.state = sent ? 'sent' : 'waiting';
      if (!sent || !recordsFirst) void record(sent);
      if (sent || signal.aborted) return;
      clock.after(backoff(++attempt.failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), () => {
        if (attempt.state === 'waiting') attempt.state = 'retry';
        review(this.key);
      });
    };
    dispatcher.dispatch({ source, due, occasion, beforeSend, onOutcome });
  }

  /** The cache keeps labels and annotations the same objects for as long as they are equal. */
  private listingFor(metadata: ObjectMeta, sources: readonly Source[]): Listing {
    const { known } = this;
    const sameSources = known?.sources.length === sources.length && sources.every((it) => known.sources.includes(it));
    if (
      sameSources &&
      known.metadata.annotations === metadata.annotations &&
      known.metadata.labels === metadata.labels
    ) {
      return known.listing;
    }
    const problems = new Set<string>();
    const listing = sources.map((source) => {
      const found = subscriptionsOf(metadata, source.config);
      for (const problem of found.problems) problems.add(problem);
      for (const { trigger } of found.list) {
        if (sources.some(({ config }) => config.triggers.has(trigger))) continue;
        problems.add(
          `there is no trigger.${trigger}: add it to the ConfigMap, or set ${DEFAULTS_KEY} there for the shipped ones`,
        );
      }
      // With self-service, a service of the one ConfigMap is no fault of the other.
      const has = ({ config }: Source, { service }: Subscription): boolean => config.services.has(service);
      const ours = (it: Subscription): boolean =>
        has(source, it) || !sources.some((other) => has(other, it) && other.config.triggers.has(it.trigger));
      return [source, found.list.filter(ours)] as const;
    });
    for (const problem of problems) {
      if (!this.reported.includes(problem))
        this.around.replica.log.warn({ object: this.key }, `A subscription is left out: ${problem}`);
    }
    this.reported = [...problems];
    this.known = { metadata, sources, listing };
    return listing;
  }
}
