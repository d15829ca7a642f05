// TypeScript types for the five kinds and for the Kubernetes types inside them.
import { compile, type JSONSchema } from 'json-schema-to-typescript';
import { mapChildren, type Definitions, type Schema } from '../../controller/api/schema.ts';
import { definitionsOfAllReleases } from '../../controller/schema/bundled-schemas.ts';
import { KINDS } from '../../controller/schema/kinds/index.ts';
import { GENERATED_NOTICE, type Generator } from './generator.ts';

type TypedSchema = Schema & { readonly tsType?: string };

const FOLDER = 'controller/api/generated';
const FROM_KUBERNETES = ['JobSpec', 'LabelSelector', 'PodTemplateSpec'];
/** Kubernetes types whose names are taken by types of ours. */
const RENAMED: Readonly<Record<string, string>> = {
  ObjectMeta: 'TemplateMetadata',
  WorkloadReference: 'PodWorkloadReference',
};
/** The CRDs demand next to nothing of a pod template, so its types may not promise more. */
const TRUSTED_REQUIRED = /Status$|^ContainerState|^PodCondition$|^(Ephemeral)?Container$|^Volume$|^JobSpec$/;

/** Leaves only what shapes a type. */
function forTypes(schema: Schema): TypedSchema {
  const { $ref, description, type, properties, required, items, additionalProperties } = schema;
  const named = (tsType: string): TypedSchema => ({ tsType, ...(description !== undefined && { description }) });
  if ($ref !== undefined) return named($ref);
  if (schema['x-kubernetes-int-or-string'] === true || schema.format === 'quantity') return named('number | string');
  if (type === 'array') return named(`readonly ${forTypes(items ?? {}).tsType ?? 'unknown'}[]`);
  if (type !== 'object') return named(type === 'integer' ? 'number' : (type ?? 'unknown'));
  if (properties !== undefined) {
    return mapChildren({ type, description, properties, required, additionalProperties: false }, forTypes);
  }
  const value = typeof additionalProperties === 'object' ? forTypes(additionalProperties).tsType : undefined;
  return named(`Record<string, ${value ?? 'unknown'}>`);
}

async function declarations(definitions: Definitions): Promise<string> {
  const options = { bannerComment: '', style: { printWidth: 120, singleQuote: true } };
  const compiled = Object.entries(definitions).map(([name, schema]) =>
    compile(forTypes(schema) as JSONSchema, name, options),
  );
  return (await Promise.all(compiled)).join('\n');
}

function kubernetesDefinitions(): Definitions {
  const { Pod: _pod, ...rest } = definitionsOfAllReleases();
  const entries = Object.entries(rest).map(([name, schema]) => [
    RENAMED[name] ?? name,
    mapChildren({ ...schema, required: TRUSTED_REQUIRED.test(name) ? schema.required : undefined }, (child) =>
      child.$ref === undefined ? child : { $ref: RENAMED[child.$ref] ?? child.$ref },
    ),
  ]);
  return Object.fromEntries(entries) as Definitions;
}

/** Each titled schema once, with references in place of those inside it. */
function kindDefinitions(): Definitions {
  const definitions: Record<string, Schema> = {};
  const hoist = (schema: Schema): Schema => {
    const { title, description } = schema;
    if (title === undefined) return mapChildren(schema, hoist);
    if (!FROM_KUBERNETES.includes(title)) definitions[title] ??= mapChildren(schema, hoist);
    return { $ref: title, description };
  };
  for (const { schema } of KINDS) {
    const properties = { ...schema.properties, metadata: { $ref: 'ObjectMeta' } };
    hoist({ ...schema, properties, required: ['metadata', 'spec'] });
  }
  return definitions;
}

export const types: Generator = {
  name: 'types',
  folders: [FOLDER],
  generate: async () => [
    {
      path: `${FOLDER}/kubernetes.ts`,
      text: `// ${GENERATED_NOTICE}\n\n${await declarations(kubernetesDefinitions())}`,
    },
    {
      path: `${FOLDER}/kinds.ts`,
      text: [
        `// ${GENERATED_NOTICE}`,
        "import type { ObjectMeta } from '../objects.ts';",
        `import type { ${FROM_KUBERNETES.join(', ')} } from './kubernetes.ts';\n`,
        await declarations(kindDefinitions()),
      ].join('\n'),
    },
  ],
};
