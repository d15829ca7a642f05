// A short notation for the schemas of the five kinds.
import type { Schema } from '../../api/schema.ts';

type Describe = (description: string) => Schema;
const described =
  (schema: Schema): Describe =>
  (description) => ({ description, ...schema });

export const text = described({ type: 'string' });
export const flag = described({ type: 'boolean' });
export const int32 = described({ type: 'integer', format: 'int32' });
export const int64 = described({ type: 'integer', format: 'int64' });
export const time = described({ type: 'string', format: 'date-time' });
export const texts = described({ type: 'array', items: { type: 'string' } });
export const textMap = described({ type: 'object', additionalProperties: { type: 'string' } });
export const freeForm = described({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
export const intOrText = described({
  anyOf: [{ type: 'integer' }, { type: 'string' }],
  'x-kubernetes-int-or-string': true,
});

/** These two stand for Kubernetes' own schemas, which each generator fills in as it needs them. */
export const podTemplate = described({ $ref: 'PodTemplateSpec' });
export const jobSpec = described({ $ref: 'JobSpec' });

/** A closed object. A key that ends in `!` is required. `title` names its TypeScript type. */
export function object(title: string, description: string, fields: Readonly<Record<string, Schema>>): Schema {
  const bare = (key: string): string => key.replace(/!$/, '');
  const required = Object.keys(fields).filter((key) => key.endsWith('!'));
  return {
    title,
    description,
    type: 'object',
    properties: Object.fromEntries(Object.entries(fields).map(([key, field]) => [bare(key), field])),
    ...(required.length > 0 && { required: required.map(bare) }),
  };
}

export function list(description: string, items: Schema): Schema {
  return { description, type: 'array', items };
}

/** A shared schema, described for one of its uses. */
export function use(schema: Schema, description: string): Schema {
  return { ...schema, description };
}
