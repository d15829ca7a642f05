// What a kind must supply to be reconciled.
import type { KubeObject } from '../api/objects.ts';
import type { Plan, Question, PreviousResults } from '../api/plan.ts';
import type { References } from '../api/references.ts';
import type { Resource } from '../api/resources.ts';
import type { Client } from '../kube/client.ts';
import type { Priority } from '../kube/queue.ts';
import type { Store } from '../kube/store.ts';
import type { NamespacePart } from './catch-up.ts';

/** What one pass may use besides the shared caches. */
export interface Pass {
  readonly now: number;
  readonly previous: PreviousResults;
  /**
   * Looks up any object by name. The object is watched for as long as passes look it up, and a change to it starts a
   * pass. It is `unknown` until its watch has listed. A plan that saw `absent` is applied only after a direct read has
   * confirmed that.
   */
  readonly references: References;
  /** The API server's message, if an object stays `unknown` because the role may not read it. */
  refusal(resource: Resource, name: string, namespace?: string): string | undefined;
}

export interface Asker {
  /** Fires when no plan lists the question any more. */
  readonly signal: AbortSignal;
  readonly client: Client;
}

/** Answers one kind of question. If it throws, the plan gets a failed answer and the question is retried. */
export type Answerer<Asked extends Question = never> = (question: Asked, asker: Asker) => Promise<unknown>;

export interface Reconciler<Item extends KubeObject> {
  readonly resource: Resource;
  readonly store: Store<Item>;
  readonly workers: number;
  /** Returns undefined to skip the pass, while a referenced object is still `unknown`. */
  plan(item: Item, pass: Pass): Plan | undefined;
  /** By the question's kind. `read` and `list` are built in. */
  readonly answerers?: Readonly<Record<string, Answerer>>;
  /** Whether this controller reconciles the object. By default, those in its shard. */
  handles?(item: Item): boolean;
  /** Defaults to `edit` for a new generation and `change` otherwise. `ours` is true while a pass is writing. */
  priorityOf?(before: Item, after: Item, ours: boolean): Priority;
  /** For the first pass after a start or a take-over. Defaults to `routine`. */
  priorityAtStart?(item: Item): Priority;
  /** What its plan reads from caches outside the object's own namespace. A new leader lists that again first. */
  readsElsewhere?(item: Item): readonly NamespacePart[];
  /** Checked before a plan is applied, except after a user's action. True discards the plan and plans again. */
  isOutdated?(): Promise<boolean>;
}
