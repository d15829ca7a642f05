import { mergePatchBetween, withoutNulls } from '../api/json.ts';
import { controllerOf, type KubeObject } from '../api/objects.ts';
import { type PlannedEvent, targetOf, type Write } from '../api/plan.ts';
import type { Resource } from '../api/resources.ts';

export const STATUS_WRITE = 'status';

/**
 * The status patch, if anything changed. Runs and Experiments have no status subresource. The `resourceVersion`
 * precondition stops a result from being stored over a `terminate` that this pass has not seen.
 */
export function statusWrite(
  resource: Resource,
  object: KubeObject & { readonly status?: object },
  status: object,
  events: readonly PlannedEvent[],
): Write[] {
  const change = mergePatchBetween(object.status, withoutNulls(status));
  if (change === undefined) return [];
  const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, status: change };
  return [{ id: STATUS_WRITE, ...targetOf(resource, object), verb: 'patch', patch, events }];
}

/** The same events again, about the Rollout that owns the object, since that is where users look. */
export function onOwningRollout(object: KubeObject, events: readonly PlannedEvent[]): PlannedEvent[] {
  const owner = controllerOf(object);
  if (owner?.kind !== 'Rollout') return [];
  const { apiVersion, kind, name, uid } = owner;
  const regarding = { apiVersion, kind, metadata: { name, uid, namespace: object.metadata.namespace } };
  return events.map((event) => ({ ...event, regarding }));
}
