// What the dashboard's server and its page say to each other. Types only: the page imports this.
import type { RolloutDetail, Seen } from '../view/rollout-detail.ts';
import type { RolloutRow } from '../view/rollout-row.ts';

/** Opens each stream, and is repeated so that silence means a lost connection. */
export interface Pulse {
  readonly type: 'pulse';
  readonly now: number;
  readonly readOnly: boolean;
  readonly onlyNamespace?: string;
  /** Why the server cannot follow the cluster. */
  readonly trouble?: string;
}

export interface RowsMessage {
  readonly type: 'rows';
  /** `changed` is the whole list. */
  readonly reset: boolean;
  readonly changed: readonly RolloutRow[];
  readonly removed: readonly string[];
}

export interface DetailMessage {
  readonly type: 'detail';
  readonly detail?: RolloutDetail;
  /** Why there is no detail, or what it lacks. */
  readonly problem?: string;
}

export type Action =
  | { readonly verb: 'promote' | 'promoteFull' | 'pause' | 'abort' | 'retry' | 'restart' }
  | { readonly verb: 'undo'; readonly toRevision: number }
  | { readonly verb: 'setImage'; readonly container: string; readonly image: string };

export type ActionRequest = Action & { readonly seen: Seen };
