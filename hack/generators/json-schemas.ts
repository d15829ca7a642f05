// JSON Schemas for editors and kubeconform. Unlike the CRDs they are closed everywhere, so that a typo shows.
import { QUANTITY_PATTERN } from '../../controller/api/quantity.ts';
import { apiVersionOf } from '../../controller/api/resources.ts';
import { definitionsOfAllReleases } from '../../controller/schema/bundled-schemas.ts';
import { toJsonSchema } from '../../controller/schema/json-schema.ts';
import { KINDS, type KindDefinition } from '../../controller/schema/kinds/index.ts';
import { withObjectMeta } from '../../controller/schema/object-structure.ts';
import { GENERATED_NOTICE, type Generator } from './generator.ts';

const FOLDER = 'schemas/json';

/** Other tools do not know the format `quantity`. */
function withPattern(_key: string, value: { format?: unknown } | null): unknown {
  return value?.format === 'quantity' ? { ...value, format: undefined, pattern: QUANTITY_PATTERN.source } : value;
}

function jsonSchema(kind: KindDefinition): string {
  const source = withObjectMeta(kind);
  const root = {
    ...source,
    required: ['apiVersion', 'kind', 'spec'],
    properties: {
      ...source.properties,
      apiVersion: { type: 'string', enum: [apiVersionOf(kind.resource)] },
      kind: { type: 'string', enum: [kind.resource.kind] },
    },
  } as const;
  const header = { $schema: 'http://json-schema.org/draft-07/schema#', $comment: GENERATED_NOTICE };
  return `${JSON.stringify({ ...header, ...toJsonSchema(root, definitionsOfAllReleases()) }, withPattern)}\n`;
}

export const jsonSchemas: Generator = {
  name: 'json-schemas',
  folders: [FOLDER],
  generate: () =>
    KINDS.map((kind) => ({
      // The name that kubeconform makes of {{.ResourceKind}}_{{.ResourceAPIVersion}}.json.
      path: `${FOLDER}/${kind.resource.kind.toLowerCase()}_${kind.resource.version}.json`,
      text: jsonSchema(kind),
    })),
};
