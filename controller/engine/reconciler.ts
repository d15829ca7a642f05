// What a kind must supply to be reconciled.
import type { KubeObject } from '../api/objects.ts';
import type { Plan, Question, PreviousResults } from '../api/plan.ts';
import type { References } from '../api/references.ts';
import type { Resource } from '../api/resources.ts';
import type { Client } from '../kube/client.ts';
import type { Priority } from '../kube/queue.ts';
import type { Store } from '../kube/store.ts';

/** What one pass may use besides the shared caches. */
export interface Pass {
  readonly now: number;
  readonly previous: PreviousResults;
  /**
   * Any object, by name. It is watched for as long as passes look it up, and its changes start a pass. It is `unknown`
   * until its watch has listed. A plan that saw `absent` is applied only once the API server has confirmed that.
   */
  readonly references: References;
  /** Why an object that was looked up stays `unknown`: the role may not read it. */
  refusal(resource: Resource, name: string, namespace?: string): string | undefined;
}

export interface Asker {
  /** Fires when no plan lists the question any more. */
  readonly signal: AbortSignal;
  readonly client: Client;
}

/** Its result is the answer's value. What it throws is a failed answer, and is tried again. */
export type Answerer<Asked extends Question = never> = (question: Asked, asker: Asker) => Promise<unknown>;

export interface Reconciler<Item extends KubeObject> {
  readonly resource: Resource;
  readonly store: Store<Item>;
  readonly workers: number;
  /** Undefined while something that it looked up is not known yet. */
  plan(item: Item, pass: Pass): Plan | undefined;
  /** By the question's kind. `read` and `list` are built in. */
  readonly answerers?: Readonly<Record<string, Answerer>>;
  /** Defaults to those of this controller's shard. */
  handles?(item: Item): boolean;
  /** Defaults to `edit` for a new generation and `change` otherwise. `ours` is true while a pass is writing. */
  priorityOf?(before: Item, after: Item, ours: boolean): Priority;
  /** For the first pass after a start or a take-over. Defaults to `routine`. */
  priorityAtStart?(item: Item): Priority;
  /** Awaited before a plan's writes, unless a user's action is waiting on them. True plans again instead. */
  isOutdated?(): Promise<boolean>;
}
