// Turns the wishes for each ReplicaSet into at most one write.
import { applyMergePatch } from '../../api/json.ts';
import { DESIRED_REPLICAS, STAGED, WITH_SPARE } from '../../api/keys.ts';
import { normal, type PlannedEvent, type Write } from '../../api/plan.ts';
import { REPLICA_SETS } from '../../api/resources.ts';
import { dependingOn, type ReplicaSetChange, replicaSetWriteId } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, type Revision } from '../observe/revision.ts';

/** Of two wishes for one thing, the later wins. */
function merged(changes: readonly ReplicaSetChange[], name: string): ReplicaSetChange {
  return changes
    .filter((change) => change.name === name)
    .reduce(
      (all, change) => ({
        name,
        size: change.size ?? all.size,
        spare: change.spare ?? all.spare,
        annotations: { ...all.annotations, ...change.annotations },
        incidentalAnnotations: { ...all.incidentalAnnotations, ...change.incidentalAnnotations },
        template: change.template === undefined ? all.template : { ...all.template, ...change.template },
      }),
      { name },
    );
}

export function plannedSize(changes: readonly ReplicaSetChange[], revision: Revision): number {
  return changes.findLast(({ name, size }) => name === revision.name && size !== undefined)?.size ?? revision.size;
}

function scalingEvents({ name, number }: Revision, size: number, to: number): PlannedEvent[] {
  const message = `Scaled ${to > size ? 'up' : 'down'} ReplicaSet ${name} (revision ${number}) from ${size} to ${to}`;
  return to === size ? [] : [normal('ScalingReplicaSet', message)];
}

function writeFor(observed: ObservedRollout, revision: Revision, change: ReplicaSetChange): Write | undefined {
  const { rollout, current, stable, replicas, creation, specState } = observed;
  const { name, replicaSet } = revision;
  const { size = revision.size, template } = change;
  const tracksReplicas = size !== revision.size || revision === current || revision === stable;
  const spare = size === 0 ? 0 : (change.spare ?? revision.spare);
  const wishes = {
    ...change.annotations,
    [WITH_SPARE]: spare > 0 ? String(size + spare) : null,
    ...(tracksReplicas && { [DESIRED_REPLICAS]: String(replicas) }),
  };
  const annotations = Object.entries(wishes).filter(([key, value]) => (annotationOf(revision, key) ?? null) !== value);
  const minReadySeconds = rollout.spec.minReadySeconds ?? 0;
  const retimed =
    revision === current && specState.kind === 'sound' && minReadySeconds !== (replicaSet?.spec.minReadySeconds ?? 0);
  if (size === revision.size && annotations.length === 0 && template === undefined && !retimed) return undefined;

  const patch = {
    metadata: {
      uid: replicaSet?.metadata.uid,
      annotations: { ...change.incidentalAnnotations, ...Object.fromEntries(annotations) },
    },
    spec: { replicas: size + spare, minReadySeconds: retimed ? minReadySeconds : undefined, template },
  };
  const common = { id: replicaSetWriteId(name), resource: REPLICA_SETS, namespace: rollout.metadata.namespace, name };
  const events = scalingEvents(revision, revision.size + revision.spare, size + spare);
  if (replicaSet !== undefined) return { ...common, verb: 'patch', patch, events };
  if (creation === undefined || revision !== current) return undefined;
  const created = normal('NewReplicaSetCreated', `Created ReplicaSet ${name} (revision ${revision.number})`);
  if (creation.staged !== undefined) {
    const metadata = {
      uid: creation.staged.metadata.uid,
      annotations: { ...patch.metadata.annotations, [STAGED]: null },
    };
    return { ...common, verb: 'patch', patch: { ...patch, metadata }, events: [created, ...events] };
  }
  return { ...common, verb: 'create', body: applyMergePatch(creation.bare, patch), events: [created, ...events] };
}

export function replicaSetWrites(observed: ObservedRollout, changes: readonly ReplicaSetChange[]): Write[] {
  const { current, stable, old, replicas } = observed;
  return [...new Set([current, stable, ...old])].flatMap((revision) => {
    const change = merged(changes, revision.name);
    const write = writeFor(observed, revision, change);
    if (write === undefined) return [];
    // No pod makes way for a ReplicaSet that could not be created. Following `replicas` is not making way.
    const makesWay =
      revision !== current &&
      current.replicaSet === undefined &&
      (change.size ?? revision.size) < Math.min(revision.size, replicas);
    return makesWay ? dependingOn(write, replicaSetWriteId(current.name)) : write;
  });
}
