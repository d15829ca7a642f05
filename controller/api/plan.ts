// What a pure planner hands to the runtime, and what the runtime remembers for it between passes.
import type { KubeObject } from './objects.ts';
import type { Resource } from './resources.ts';

export interface Target {
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name: string;
}

export type Action =
  | { readonly verb: 'create'; readonly body: KubeObject }
  /** A merge patch. A `metadata.resourceVersion` in it is a precondition. */
  | { readonly verb: 'patch'; readonly patch: object; readonly subresource?: 'status' }
  /** A PUT under the body's `resourceVersion`. Only for objects that were not trimmed. */
  | { readonly verb: 'update'; readonly body: KubeObject }
  /** A merge patch for kinds that the role may not patch: read fresh, merge, PUT. */
  | { readonly verb: 'edit'; readonly patch: object }
  | {
      readonly verb: 'delete';
      readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
      readonly propagation?: 'Foreground' | 'Background';
    }
  | { readonly verb: 'evict' };

export interface PlannedEvent {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  /** Defaults to the object that was planned. */
  readonly regarding?: KubeObject;
}

export type Write = Target &
  Action & {
    /** Unique within the plan. */
    readonly id: string;
    /** Ids of earlier writes. If one of them fails or is skipped, so is this. Ids that the plan lacks are ignored. */
    readonly after?: readonly string[];
    /** Emitted only if the write succeeds. */
    readonly events?: readonly PlannedEvent[];
    /** HTTP codes that are no failure, such as 429 for an eviction. The write then counts as skipped. */
    readonly tolerate?: readonly number[];
    /** It decides nothing. A plan with only such writes may wait so long, so that changes in a row share one write. */
    readonly debounceMs?: number;
  };

/**
 * Something a plan needs from outside. A plan lists every question that it relies on, answered or not: the runtime
 * starts those that have no answer, plans again when one arrives, and forgets the answers that are no longer listed.
 */
export interface Question {
  readonly kind: string;
  /** Names everything that the answer depends on. */
  readonly key: string;
  /** Ask again once the answer is this old. The old one stands meanwhile. Failures are always retried, with backoff. */
  readonly refreshMs?: number;
}

/** The whole object, fresh from the API server. The answer's value is undefined if it does not exist. */
export interface ReadQuestion extends Question, Target {
  readonly kind: 'read';
}

/** The whole objects that match, fresh from the API server. The caches are corrected by them before the answer comes. */
export interface ListQuestion extends Question {
  readonly kind: 'list';
  readonly resource: Resource;
  readonly namespace?: string;
  readonly labelSelector?: string;
}

export type Answer<Value = unknown> =
  | { readonly ok: true; readonly at: number; readonly value: Value }
  | { readonly ok: false; readonly at: number; readonly code?: number; readonly message: string };

export interface WriteFailure {
  readonly id: string;
  /** Absent if no reply came. */
  readonly code?: number;
  readonly message: string;
}

/** Kept in memory only, so a planner must do without after a restart. */
export interface PreviousResults {
  readonly answers: ReadonlyMap<string, Answer>;
  /** The latest failure of each write, until it succeeds or is no longer planned. */
  readonly failures: readonly WriteFailure[];
}

export interface Plan<Asked extends Question = Question> {
  /** Applied in order. */
  readonly writes: readonly Write[];
  readonly questions: readonly Asked[];
  /** Standing facts that belong to no write. Each is emitted once, when a plan first lists it. */
  readonly notices: readonly PlannedEvent[];
  /** Milliseconds since the epoch. */
  readonly wakeAt?: number;
}

export const EMPTY_PLAN: Plan<never> = { writes: [], questions: [], notices: [] };
export const NO_PREVIOUS_RESULTS: PreviousResults = { answers: new Map(), failures: [] };

export function answerTo<Value>(previous: PreviousResults, question: Question): Answer<Value> | undefined {
  return previous.answers.get(question.key) as Answer<Value> | undefined;
}

export function targetOf(resource: Resource, object: KubeObject): Target {
  return { resource, namespace: object.metadata.namespace, name: object.metadata.name };
}

export function normal(reason: string, message: string): PlannedEvent {
  return { type: 'Normal', reason, message };
}

export function warning(reason: string, message: string): PlannedEvent {
  return { type: 'Warning', reason, message };
}

/** The earliest of the times that are set. */
export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const set = times.filter((time) => time !== undefined);
  return set.length === 0 ? undefined : Math.min(...set);
}
