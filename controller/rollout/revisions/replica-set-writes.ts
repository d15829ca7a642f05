// Turns the wishes for each ReplicaSet into at most one write.
import { applyMergePatch } from '../../api/json.ts';
import { DESIRED_REPLICAS } from '../../api/keys.ts';
import { normal, type PlannedEvent, type Write } from '../../api/plan.ts';
import { REPLICA_SETS } from '../../api/resources.ts';
import { dependingOn, type ReplicaSetChange, replicaSetWriteId } from '../observe/effects.ts';
import type { Situation } from '../observe/observed-rollout.ts';
import { annotationOf, type Side } from '../observe/revision.ts';

/** Of two wishes for one thing, the later wins. */
function merged(changes: readonly ReplicaSetChange[], name: string): ReplicaSetChange {
  return changes
    .filter((change) => change.name === name)
    .reduce(
      (all, change) => ({
        name,
        size: change.size ?? all.size,
        annotations: { ...all.annotations, ...change.annotations },
        incidentalAnnotations: { ...all.incidentalAnnotations, ...change.incidentalAnnotations },
        template: change.template === undefined ? all.template : { ...all.template, ...change.template },
      }),
      { name },
    );
}

export function plannedSize(changes: readonly ReplicaSetChange[], side: Side): number {
  return changes.findLast(({ name, size }) => name === side.name && size !== undefined)?.size ?? side.size;
}

function scalingEvents({ name, revision, size }: Side, to: number): PlannedEvent[] {
  const message = `Scaled ${to > size ? 'up' : 'down'} ReplicaSet ${name} (revision ${revision}) from ${size} to ${to}`;
  return to === size ? [] : [normal('ScalingReplicaSet', message)];
}

function writeFor(situation: Situation, side: Side, change: ReplicaSetChange): Write | undefined {
  const { rollout, current, stable, replicas, creation, specState } = situation;
  const { name, replicaSet } = side;
  const { size = side.size, template } = change;
  const tracksReplicas = size !== side.size || side === current || side === stable;
  const wishes = { ...change.annotations, ...(tracksReplicas && { [DESIRED_REPLICAS]: String(replicas) }) };
  const annotations = Object.entries(wishes).filter(([key, value]) => (annotationOf(side, key) ?? null) !== value);
  const minReadySeconds = rollout.spec.minReadySeconds ?? 0;
  const retimed =
    side === current && specState.kind === 'sound' && minReadySeconds !== (replicaSet?.spec.minReadySeconds ?? 0);
  if (size === side.size && annotations.length === 0 && template === undefined && !retimed) return undefined;

  const patch = {
    metadata: {
      uid: replicaSet?.metadata.uid,
      annotations: { ...change.incidentalAnnotations, ...Object.fromEntries(annotations) },
    },
    spec: { replicas: size, minReadySeconds: retimed ? minReadySeconds : undefined, template },
  };
  const common = { id: replicaSetWriteId(name), resource: REPLICA_SETS, namespace: rollout.metadata.namespace, name };
  const events = scalingEvents(side, size);
  if (replicaSet !== undefined) return { ...common, verb: 'patch', patch, events };
  if (creation === undefined) return undefined;
  const created = normal('NewReplicaSetCreated', `Created ReplicaSet ${name} (revision ${side.revision})`);
  return { ...common, verb: 'create', body: applyMergePatch(creation.bare, patch), events: [created, ...events] };
}

export function replicaSetWrites(situation: Situation, changes: readonly ReplicaSetChange[]): Write[] {
  const { current, stable, old, replicas } = situation;
  return [...new Set([current, stable, ...old])].flatMap((side) => {
    const change = merged(changes, side.name);
    const write = writeFor(situation, side, change);
    if (write === undefined) return [];
    // No pod makes way for a ReplicaSet that could not be created. Following `replicas` is not making way.
    const makesWay =
      side !== current &&
      current.replicaSet === undefined &&
      (change.size ?? side.size) < Math.min(side.size, replicas);
    return makesWay ? dependingOn(write, replicaSetWriteId(current.name)) : write;
  });
}
