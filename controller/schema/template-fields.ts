// Finds the pod templates and Job specs in an object, and the fields in those.
import { isJsonObject } from '../api/json.ts';
import type { Path } from '../api/paths.ts';
import { childSchema, resolveSchema, type Definitions, type Schema } from '../api/schema.ts';

/** The parts of an object that are passed on to Kubernetes unchanged. */
export const TEMPLATE_KINDS = { PodTemplateSpec: { $ref: 'PodTemplateSpec' }, JobSpec: { $ref: 'JobSpec' } } as const;
export type TemplateKind = keyof typeof TEMPLATE_KINDS;

interface TemplateSite {
  readonly templateKind: TemplateKind;
  readonly path: Path;
  readonly value: unknown;
}

export interface Field {
  readonly path: Path;
  readonly value: unknown;
  /** The name of the type that holds it. Absent for an entry of a map. */
  readonly definition?: string;
  readonly known: boolean;
}

export function membersOf(value: unknown): [segment: string | number, member: unknown][] {
  if (Array.isArray(value)) return [...(value as unknown[]).entries()];
  return isJsonObject(value) ? Object.entries(value) : [];
}

export function templateSites(value: unknown, schema: Schema | undefined, path: Path = []): TemplateSite[] {
  if (schema === undefined || value == null) return [];
  if (schema.$ref === 'PodTemplateSpec' || schema.$ref === 'JobSpec')
    return [{ templateKind: schema.$ref, path, value }];
  return membersOf(value).flatMap(([segment, member]) =>
    templateSites(member, childSchema(schema, segment), [...path, segment]),
  );
}

/** Every field at any depth, parents first. An unknown field is not entered. */
export function fieldsOf(root: unknown, rootSchema: Schema, definitions: Definitions): Field[] {
  const fields: Field[] = [];
  const visit = (parent: unknown, declared: Schema, parentPath: Path): void => {
    const schema = resolveSchema(declared, definitions);
    for (const [segment, value] of membersOf(parent)) {
      const child = childSchema(schema, segment);
      const path = [...parentPath, segment];
      const known = child !== undefined;
      if (typeof segment === 'string' && (known || schema.properties !== undefined)) {
        fields.push({ path, value, definition: declared.$ref, known });
      }
      if (known) visit(value, child, path);
    }
  };
  visit(root, rootSchema, []);
  return fields;
}

const HARMLESS =
  /^(kind|apiVersion|metadata\.(clusterName|creationTimestamp|annotations\.pod\.(alpha|beta)\.kubernetes\.io\/init-container(s|-statuses)))$/;

/** Left-overs of old tools, which the API server drops and which never meant anything in a template. */
export function isHarmless(templateKind: TemplateKind, path: Path): boolean {
  if (templateKind === 'JobSpec') return path[0] === 'template' && isHarmless('PodTemplateSpec', path.slice(1));
  return path.length <= 3 && HARMLESS.test(path.join('.'));
}
