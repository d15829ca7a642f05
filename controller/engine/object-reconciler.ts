// Reconciles one object: plans, applies the writes, and keeps answers and failures for the next pass.
import { BUDGET } from '../api/budget.ts';
import type { KubeObject } from '../api/objects.ts';
import {
  earliest,
  NO_PREVIOUS_RESULTS,
  type Plan,
  type PlannedEvent,
  type Question,
  warning,
  type Write,
} from '../api/plan.ts';
import type { Resource } from '../api/resources.ts';
import { hasCode } from '../kube/client-interface.ts';
import type { Client } from '../kube/client.ts';
import type { Clock } from '../kube/clock.ts';
import { messageOf } from '../kube/errors.ts';
import type { Priority } from '../kube/queue.ts';
import { applyWrites, preconditionOf, type WriteOutcome } from './apply.ts';
import { type Logger, worthLogging } from './log.ts';
import { Questions } from './questions.ts';
import type { Answerer, Pass, Reconciler } from './reconciler.ts';
import type { Dependency, Dependent, ReferenceWatches } from './references.ts';
import type { Watches } from './watches.ts';
import { retryDelay, WriteFailures } from './write-failures.ts';

export interface Dependencies<Item extends KubeObject> {
  readonly reconciler: Reconciler<Item>;
  readonly answerers: ReadonlyMap<string, Answerer>;
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  readonly watches: Watches;
  readonly references: ReferenceWatches;
  readonly applying: { readonly concurrency: number; readonly editAttempts: number };
  readonly emit: (regarding: KubeObject, event: PlannedEvent, standing?: boolean) => void;
  readonly enqueue: (key: string, priority: Priority) => void;
}

/** How long an object keeps top priority after a user's action. An abort takes several passes, and all are urgent. */
const URGENT_MS = 3000;
/** Emit an event at this many failures in a row. Earlier failures are often transient. */
const REPORTED_FAILURE = 3;
const NONE: readonly never[] = [];

export class ObjectReconciler<Item extends KubeObject> implements Dependent {
  /** True while writes are under way. */
  writing = false;
  private questions?: Questions;
  private failures?: WriteFailures;
  private dependencies: readonly Dependency[] = NONE;
  /** Referenced objects that a direct read has confirmed to be missing. */
  private confirmed: readonly Dependency[] = NONE;
  private notices: readonly string[] = NONE;
  private cancelTimer?: () => void;
  /** These two are on the monotonic clock. */
  private debounceUntil?: number;
  private urgentUntil = -Infinity;
  /** A user has edited the object or given a command, so debouncing and backoff are skipped. */
  private userActed = false;
  private crashes = 0;
  private disposed = false;

  constructor(
    private readonly deps: Dependencies<Item>,
    readonly key: string,
    readonly uid: string | undefined,
  ) {}

  wake(priority: Priority = 'change'): void {
    if (this.disposed) return;
    const now = this.deps.clock.monotonic();
    if (priority === 'action') this.urgentUntil = now + URGENT_MS;
    this.userActed ||= priority === 'action' || priority === 'edit';
    this.deps.enqueue(this.key, now < this.urgentUntil ? 'action' : priority);
  }

  /** In place of a pass, which then sets the timer anew. */
  putOff(ms: number, priority: Priority): void {
    this.cancelTimer?.();
    this.cancelTimer = this.deps.clock.after(ms, () => this.deps.enqueue(this.key, priority));
  }

  dispose(): void {
    this.disposed = true;
    this.cancelTimer?.();
    this.questions?.keep(NONE);
    this.depend(NONE);
  }

  /** Never rejects. False if something failed. */
  async pass(item: Item, priority: Priority): Promise<boolean> {
    try {
      const succeeded = await this.planAndApply(item, priority);
      this.crashes = 0;
      return succeeded;
    } catch (error) {
      this.crashes++;
      const stack = this.crashes === 1 && error instanceof Error ? error.stack : undefined;
      this.report(item, 'ReconcileError', this.crashes, `Cannot reconcile: ${messageOf(error)}`, { stack });
      this.wakeIn(retryDelay(this.crashes));
      return false;
    }
  }

  private async planAndApply(item: Item, priority: Priority): Promise<boolean> {
    const { clock, reconciler } = this.deps;
    const client = this.deps.client.inLane(priority === 'action' ? 'urgent' : 'normal', this.key);
    const plan = this.plan(item);
    if (plan === undefined) return true;
    if (this.unconfirmed().length > 0) return this.confirmAbsences(client);

    const now = clock.monotonic();
    if (this.userActed) this.failures?.retryNow();
    this.failures?.keep(plan.writes);
    const backingOff = this.failures?.backingOff(now);
    const due = plan.writes.filter((write) => !backingOff?.has(write.id));
    const debounceMs = this.userActed ? 0 : (earliest(...due.map((write) => write.debounceMs ?? 0)) ?? 0);
    this.debounceUntil = debounceMs > 0 ? earliest(this.debounceUntil, now + debounceMs) : undefined;
    const writes = due.length > 0 && now >= (this.debounceUntil ?? now);
    if (writes && priority !== 'action' && (await reconciler.isOutdated?.())) return this.again();
    if (this.disposed) return true;

    this.userActed = false;
    this.ask(plan.questions);
    this.notify(item, plan.notices);
    if (writes) this.debounceUntil = undefined;
    const succeeded = !writes || (await this.apply(item, plan.writes, client, backingOff));
    if (this.failures?.isEmpty) this.failures = undefined;

    const soonest = earliest(this.debounceUntil, this.failures?.nextRetry(now));
    this.wakeIn(earliest(soonest && soonest - clock.monotonic(), plan.wakeAt && plan.wakeAt - clock.now()));
    return succeeded;
  }

  private plan(item: Item): Plan | undefined {
    const { reconciler, references, clock } = this.deps;
    const looked: Dependency[] = [];
    const look = (resource: Resource, name: string, namespace = item.metadata.namespace): Dependency => {
      const dependency = references.look(this, resource, name, namespace);
      if (!looked.some((other) => isSame(other, dependency))) looked.push(dependency);
      return dependency;
    };
    const pass: Pass = {
      now: clock.now(),
      previous: {
        answers: this.questions?.answers ?? NO_PREVIOUS_RESULTS.answers,
        failures: this.failures?.list() ?? NONE,
      },
      references: {
        find: (resource, name, namespace) =>
          isName(name) ? look(resource, name, namespace).lookup : { kind: 'absent' },
      },
      refusal: (resource, name, namespace) => look(resource, name, namespace).refusal,
    };
    try {
      return reconciler.plan(item, pass);
    } finally {
      this.depend(looked.length === 0 ? NONE : looked);
    }
  }

  private depend(dependencies: readonly Dependency[]): void {
    for (const old of this.dependencies) {
      if (!dependencies.some((it) => isSame(it, old))) this.deps.references.release(this, old);
    }
    this.dependencies = dependencies;
    if (this.confirmed.length === 0) return;
    this.confirmed = this.confirmed.filter((old) =>
      dependencies.some((it) => isSame(it, old) && it.lookup.kind === 'absent'),
    );
  }

  private unconfirmed(): Dependency[] {
    return this.dependencies.filter(
      (it) => it.lookup.kind === 'absent' && !this.confirmed.some((old) => isSame(it, old)),
    );
  }

  /** Caches lag one another: a Service applied together with its Rollout must not make that Rollout Degraded. */
  private async confirmAbsences(client: Client): Promise<boolean> {
    const absent = this.unconfirmed();
    // If the role has `list` but not `get`, the read is refused and the cache has to be trusted.
    const unlessDenied = (error: unknown): void => {
      if (!hasCode(error, 403)) throw error;
    };
    await Promise.all(absent.map(({ target }) => this.deps.watches.read(client, target).catch(unlessDenied)));
    this.confirmed = [...this.confirmed, ...absent];
    return this.again();
  }

  private again(): true {
    this.wake();
    return true;
  }

  private ask(questions: readonly Question[]): void {
    if (questions.length > 0) this.questions ??= this.createQuestions();
    this.questions?.keep(questions);
    if (questions.length === 0) this.questions = undefined;
  }

  private createQuestions(): Questions {
    const { clock, answerers, client, log } = this.deps;
    return new Questions({
      clock,
      ask: async (question, signal) => {
        const answer = answerers.get(question.kind) as Answerer<Question> | undefined;
        if (answer === undefined) throw new Error(`nothing answers a question of kind "${question.kind}"`);
        return answer(question, {
          signal,
          client: client.inLane(clock.monotonic() < this.urgentUntil ? 'urgent' : 'normal', this.key),
        });
      },
      onAnswer: ({ kind }, answer, failures) => {
        if (!answer.ok && worthLogging(failures))
          log.warn({ object: this.key, question: kind, failures }, answer.message);
        this.wake();
      },
    });
  }

  private notify(item: Item, notices: readonly PlannedEvent[]): void {
    const listed: string[] = [];
    for (const notice of notices.slice(0, BUDGET.notices)) {
      const id = `${notice.regarding?.metadata.uid} ${notice.reason} ${notice.message}`;
      if (!this.notices.includes(id) && !listed.includes(id)) this.deps.emit(notice.regarding ?? item, notice, true);
      listed.push(id);
    }
    this.notices = listed.length === 0 ? NONE : listed;
  }

  private async apply(
    item: Item,
    writes: readonly Write[],
    client: Client,
    backingOff?: ReadonlySet<string>,
  ): Promise<boolean> {
    const { clock, applying, watches } = this.deps;
    const deleted = new Map(
      writes.filter(({ verb }) => verb === 'delete').map((write) => [write, watches.cached(write)]),
    );
    const rereads: Promise<unknown>[] = [];
    const onOutcome = (write: Write, outcome: WriteOutcome): void => {
      if (this.record(item, write, outcome, deleted.get(write)))
        rereads.push(watches.read(client, write).catch(() => undefined));
    };
    this.writing = true;
    const outcomes = await applyWrites(writes, { client, clock, ...applying, backingOff, onOutcome }).finally(
      () => (this.writing = false),
    );
    const done = writes.filter((_, index) => outcomes[index]?.kind === 'done');
    for (const event of done.flatMap(({ events }) => events ?? NONE)) if (event.closing) this.deps.emit(item, event);
    await Promise.all(rereads);
    if (outcomes.some(({ kind }) => kind === 'conflict' || kind === 'failed')) this.wake();
    return outcomes.every(({ kind }) => kind !== 'failed');
  }

  /** Records a write's result. True if the cache may now be stale, so that the object should be read again. */
  private record(item: Item, write: Write, outcome: WriteOutcome, deleted: KubeObject | undefined): boolean {
    const { clock, watches, emit, log } = this.deps;
    log.debug(
      { object: this.key, write: write.id, outcome: outcome.kind },
      `${write.verb} ${write.resource.kind} ${write.name}`,
    );
    if (outcome.kind === 'skipped') return false;
    if (outcome.kind === 'conflict') {
      (this.failures ??= new WriteFailures()).failed(write.id, clock.monotonic());
      const sent = preconditionOf(write);
      return sent === undefined || watches.cached(write)?.metadata.resourceVersion === sent;
    }
    if (outcome.kind === 'failed') {
      const { code, message } = outcome;
      const count = (this.failures ??= new WriteFailures()).failed(write.id, clock.monotonic(), {
        id: write.id,
        code,
        message,
      });
      const stale = code === 404 || code === 409;
      if (!stale || count > 1)
        this.report(
          item,
          'WriteFailed',
          count,
          `Cannot ${write.verb} ${write.resource.kind} ${write.name}: ${message}`,
        );
      // Without a clear refusal, the write may have taken effect.
      return stale || code === undefined || code >= 500;
    }

    this.failures?.succeeded(write.id);
    if (outcome.kind === 'done' && outcome.object !== undefined) watches.absorb(write.resource, outcome.object);
    if (outcome.kind === 'done')
      for (const event of write.events ?? NONE) if (!event.closing) emit(event.regarding ?? item, event);
    for (const { fields, message } of write.logs ?? NONE) log.info({ object: this.key, ...fields }, message);
    // An evicted pod, or an object that waits for its dependents or finalizers, is still there for a while.
    if (write.verb !== 'delete') return write.verb === 'evict';
    const lingers = write.propagation === 'Foreground' || hasFinalizers(deleted);
    if (!lingers) watches.forget(write, deleted);
    return lingers;
  }

  private report(item: Item, reason: string, failures: number, message: string, fields: object = {}): void {
    if (this.disposed) return;
    if (worthLogging(failures)) this.deps.log.error({ object: this.key, failures, ...fields }, message);
    if (failures === REPORTED_FAILURE) this.deps.emit(item, warning(reason, message));
  }

  private wakeIn(ms: number | undefined): void {
    this.cancelTimer?.();
    // The 10 ms minimum prevents a busy loop if a plan keeps asking for a time in the past.
    this.cancelTimer =
      ms === undefined || this.disposed ? undefined : this.deps.clock.after(Math.max(ms, 10), () => this.wake());
  }
}

const isSame = (a: Dependency, b: Dependency): boolean => a.source === b.source && a.key === b.key;
/** Whether the text can be an object's name, and so one segment of a URL path. */
const isName = (name: string): boolean => /^(?!\.\.?$)[^/%]{1,253}$/.test(name);
const hasFinalizers = (object: KubeObject | undefined): boolean =>
  object !== undefined && 'finalizers' in object.metadata;
