// What the dashboard's server and its page say to each other. Types only: the page imports this.
import type { RolloutDetail, Seen } from '../view/rollout-detail.ts';
import type { RolloutRow } from '../view/rollout-row.ts';

/** A heartbeat. It opens each stream and then repeats, so the page can treat silence as a lost connection. */
export interface Pulse {
  readonly type: 'pulse';
  readonly now: number;
  readonly readOnly: boolean;
  readonly user?: string;
  /** Why the server cannot follow the cluster. */
  readonly trouble?: string;
}

export interface RowsMessage {
  readonly type: 'rows';
  /** True if `changed` is the whole list and replaces what the page has. */
  readonly reset: boolean;
  readonly changed: readonly RolloutRow[];
  readonly removed: readonly string[];
  /** Set if the viewer may not list every namespace. */
  readonly onlyNamespaces?: readonly string[];
}

export interface DetailMessage {
  readonly type: 'detail';
  readonly detail?: RolloutDetail;
  /** Why `detail` is absent or incomplete. */
  readonly problem?: string;
  readonly forbidden?: Forbidden;
}

/** For each action that the viewer may not take, the right that is missing: `patch rollouts/status`. */
export type Forbidden = Readonly<Partial<Record<Action['verb'], string>>>;

export interface LogTail {
  readonly pod: string;
  readonly container: string;
  /** The lines are those of the run that crashed last. */
  readonly previous: boolean;
  readonly started: boolean;
  readonly lines: readonly string[];
}

export type Action =
  | { readonly verb: 'promote' | 'skipStep' | 'promoteFull' | 'ignoreFreeze' }
  | { readonly verb: 'pause' | 'resume' | 'abort' | 'retry' | 'restart' }
  | { readonly verb: 'undo' | 'rollback'; readonly toRevision: number }
  | { readonly verb: 'setImage'; readonly container: string; readonly image: string };

export type ActionRequest = Action & { readonly seen: Seen; readonly reason?: string };
