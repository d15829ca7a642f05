// The pod template and Job spec as the CRDs hold them: typed where Kubernetes is, but open at every object, and
// never stricter than a Deployment. What is wrong inside is for the controller and lint to explain.
import { mapChildren, type Definitions, type Schema } from '../api/schema.ts';

const OPEN = { 'x-kubernetes-preserve-unknown-fields': true } as const;

/** A Deployment takes these with repeated keys, which a keyed list in a CRD would refuse. */
const ATOMIC_LISTS = ['env', 'ports', 'imagePullSecrets', 'hostAliases'];

/**
 * The defaults of Argo Rollouts' CRDs, which has none under `volumes`. They end up in the stored template and so in
 * its hash: adding or removing one would start a new revision of existing Rollouts.
 */
const DEFAULTS: Readonly<Record<string, unknown>> = {
  'ConfigMapEnvSource.name': '',
  'ConfigMapKeySelector.name': '',
  'ContainerPort.protocol': 'TCP',
  'FileKeySelector.optional': false,
  'GRPCAction.service': '',
  'LocalObjectReference.name': '',
  'SecretEnvSource.name': '',
  'SecretKeySelector.name': '',
};

const STRING_MAP: Schema = { type: 'object', additionalProperties: { type: 'string' } };
const METADATA: Schema = { type: 'object', properties: { labels: STRING_MAP, annotations: STRING_MAP } };

interface Place {
  readonly definitions: Definitions;
  readonly inVolumes: boolean;
  /** The property that holds this schema. */
  readonly key?: string;
  /** The fields by which the list around this schema is merged. */
  readonly listKeys?: readonly string[];
}

export function openSchema(name: string, definitions: Definitions): Schema {
  return open({ $ref: name }, { definitions, inVolumes: false });
}

function open(source: Schema, place: Place): Schema {
  const name = source.$ref;
  const schema = name === 'ObjectMeta' ? METADATA : name === undefined ? source : (place.definitions[name] ?? {});
  if (schema['x-kubernetes-int-or-string'] === true) return { 'x-kubernetes-int-or-string': true };
  // Quantities have no type: `cpu: 0.5` is neither an integer nor a string.
  if (schema.type === undefined) return OPEN;
  if (schema.type === 'array') return openList(schema, place);
  if (schema.type === 'object') return openObject(name, schema, place);
  return { type: schema.type, ...(schema.format !== undefined && { format: schema.format }) };
}

function openList(schema: Schema, { definitions, inVolumes, key = '' }: Place): Schema {
  const listType = ATOMIC_LISTS.includes(key) ? 'atomic' : schema['x-kubernetes-list-type'];
  const listKeys = listType === 'map' ? schema['x-kubernetes-list-map-keys'] : undefined;
  return {
    type: 'array',
    items: open(schema.items ?? {}, { definitions, inVolumes: inVolumes || key === 'volumes', listKeys }),
    ...(listType !== undefined && { 'x-kubernetes-list-type': listType }),
    ...(listKeys && { 'x-kubernetes-list-map-keys': listKeys }),
  };
}

function openObject(name: string | undefined, schema: Schema, { definitions, inVolumes, listKeys }: Place): Schema {
  const { properties, additionalProperties, 'x-kubernetes-map-type': mapType } = schema;
  // A type without fields has neither.
  const children = properties ? { properties } : additionalProperties === undefined ? {} : { additionalProperties };
  const members = mapChildren(children, (child, key = '') => {
    const opened = open(child, { definitions, inVolumes, key });
    const fallback = inVolumes ? undefined : DEFAULTS[`${name}.${key}`];
    if (fallback !== undefined) return { ...opened, default: fallback };
    return listKeys?.includes(key) ? opened : { ...opened, nullable: true };
  });
  return {
    type: 'object',
    ...members,
    ...(listKeys && { required: listKeys }),
    ...(additionalProperties === undefined && OPEN),
    ...(mapType !== undefined && { 'x-kubernetes-map-type': mapType }),
  };
}
