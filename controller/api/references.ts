import type { KubeObject } from './objects.ts';
import type { PathSegment, Problem } from './problem.ts';
import type { Resource } from './resources.ts';

export type Lookup<Item> =
  | { readonly kind: 'found'; readonly object: Item }
  /** There is no such object. A source that knows the other names may `hint` at the one that was meant. */
  | { readonly kind: 'absent'; readonly hint?: string }
  /** It may exist where we cannot see: among files that lint was not given, or in a cache that has not listed yet. */
  | { readonly kind: 'unknown' };

/** The objects that the one under validation may name. */
export interface References {
  /** In that object's namespace, unless another is given or the resource is cluster-scoped. */
  find(resource: Resource, name: string, namespace?: string): Lookup<KubeObject>;
}

export const UNKNOWN_REFERENCES: References = { find: () => ({ kind: 'unknown' }) };

export function lookUp<Item extends KubeObject>(
  references: References,
  resource: Resource,
  name: string,
  namespace?: string,
): Lookup<Item> {
  return references.find(resource, name, namespace) as Lookup<Item>;
}

/** For a source with a complete view of the cluster, where an object that is not found does not exist. */
export function foundOrAbsent<Item>(object: Item | undefined): Lookup<Item> {
  return object === undefined ? { kind: 'absent' } : { kind: 'found', object };
}

export function missingReference(path: readonly PathSegment[], message: string, hint?: string): Problem {
  return { severity: 'error', code: 'MissingReference', path, message, ...(hint === undefined ? {} : { hint }) };
}
