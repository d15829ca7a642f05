import type { Signature } from '../../controller/api/signature.ts';

export interface Named {
  readonly namespace: string;
  readonly name: string;
}

export interface OperationResult {
  /** What was done, in the words that scripts written for Argo Rollouts expect. */
  readonly message: string;
  /** The revision of the template that was written. */
  readonly revision?: number;
  /** What else the user should know. */
  readonly notes?: readonly string[];
  /** The object already was as asked. */
  readonly unchanged?: boolean;
}

/** The action does not fit the object's present state. */
export class Refusal extends Error {
  override name = 'Refusal';
}

export interface Expecting {
  /** Who acts and why, for the timeline. */
  readonly signature?: Signature;
  /** Act only if the Rollout is at this revision at the moment of the write. */
  readonly ifRevision?: number;
  /** With `ifRevision`: the Rollout must be this one, and not a later one of the same name. */
  readonly ifUid?: string;
  /** With `ifRevision`: the user has seen that the spec of this generation is invalid, and so has no revision. */
  readonly invalidGeneration?: number;
}
