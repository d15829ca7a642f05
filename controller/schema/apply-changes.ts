// Makes the schema of a Kubernetes minor from the one before it and a list of changes.
import type { ReleaseChanges } from '../../schemas/release-changes.ts';
import type { Schema } from '../api/schema.ts';
import { podSchemaFrom, sortedByKey, type PodSchema } from './pod-schema.ts';

export function applyChanges(previous: PodSchema, changes: ReleaseChanges): Required<PodSchema> {
  const { kubernetes, fields, removed = {}, required = {}, atomic = [] } = changes;
  const definitions: Record<string, Schema> = { ...previous.definitions };
  for (const name of new Set([...Object.keys({ ...fields, ...removed, ...required }), ...atomic])) {
    const before = definitions[name];
    const kept = Object.entries({ ...before?.properties, ...fields[name] }).filter(
      ([field]) => !removed[name]?.includes(field),
    );
    definitions[name] = {
      ...before,
      type: 'object',
      required: required[name] ?? before?.required,
      properties: kept.length === 0 ? undefined : sortedByKey(kept),
      ...(atomic.includes(name) && { 'x-kubernetes-map-type': 'atomic' }),
    };
  }
  // Read like a server's document, which also drops the types that nothing uses any more.
  return { ...podSchemaFrom([{ definitions }]), kubernetes };
}
