// Our five kinds and the Kubernetes types inside them. An object may hold more fields than its type lists, and must be
// passed on whole. Nulls are removed when an object enters the cache, so no type has them.
import type { PodSpec, PodStatus } from './generated/kubernetes.ts';
import type { KubeObject } from './objects.ts';

export type * from './generated/kinds.ts';
export type * from './generated/kubernetes.ts';

export interface Pod extends KubeObject {
  spec?: PodSpec;
  status?: PodStatus;
}
