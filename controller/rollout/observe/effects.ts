import { earliest, type PlannedEvent, type Question, type Write } from '../../api/plan.ts';

/** Ids of the writes that others depend on. */
export const STATUS_WRITE = 'status';
export const replicaSetWriteId = (name: string): string => `replicaset/${name}`;

/** A wish for one ReplicaSet. All wishes for it become one write. */
export interface ReplicaSetChange {
  readonly name: string;
  readonly size?: number;
  /** Pods on top of `size`, for a restart. */
  readonly spare?: number;
  /** Null removes one. */
  readonly annotations?: Readonly<Record<string, string | null>>;
  /** Not worth a write of their own: they go along if there is one. */
  readonly incidentalAnnotations?: Readonly<Record<string, string>>;
  /** A merge patch for its pod template. */
  readonly template?: object;
}

/** What one concern adds to a plan. */
export interface Effects {
  readonly changes?: readonly ReplicaSetChange[];
  readonly writes?: readonly Write[];
  readonly questions?: readonly Question[];
  readonly notices?: readonly PlannedEvent[];
  /** Emitted once the status is stored. */
  readonly events?: readonly PlannedEvent[];
  readonly wakeAt?: number;
  /** What the release is waiting for, as a clause for `status.message`. */
  readonly obstacle?: string;
}

export type CombinedEffects = Required<Omit<Effects, 'wakeAt' | 'obstacle'>> & Pick<Effects, 'wakeAt' | 'obstacle'>;

const NONE: readonly never[] = [];

/** Most parts have nothing to add, and a pass combines dozens, so no list is copied needlessly. */
function joined<Item>(first: readonly Item[], second: readonly Item[] = NONE): readonly Item[] {
  return second.length === 0 ? first : first.length === 0 ? second : first.concat(second);
}

const NO_EFFECTS: CombinedEffects = {
  changes: NONE,
  writes: NONE,
  questions: NONE,
  notices: NONE,
  events: NONE,
  wakeAt: undefined,
  obstacle: undefined,
};

export function combine(...parts: readonly (Effects | undefined)[]): CombinedEffects {
  return parts.reduce<CombinedEffects>(
    (all, part) =>
      part === undefined
        ? all
        : {
            changes: joined(all.changes, part.changes),
            writes: joined(all.writes, part.writes),
            questions: joined(all.questions, part.questions),
            notices: joined(all.notices, part.notices),
            events: joined(all.events, part.events),
            wakeAt: part.wakeAt === undefined ? all.wakeAt : earliest(all.wakeAt, part.wakeAt),
            obstacle: all.obstacle ?? part.obstacle,
          },
    NO_EFFECTS,
  );
}

export function dependingOn(write: Write, ...ids: readonly string[]): Write {
  return ids.length === 0 ? write : { ...write, after: [...(write.after ?? []), ...ids] };
}
