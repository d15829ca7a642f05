// Guesses why a field is unknown: another Kubernetes release, a typo, or the wrong indentation.
import { schemaAt, type Path } from '../api/paths.ts';
import { formatPath } from '../api/problem.ts';
import { resolveSchema, type Definitions, type Schema } from '../api/schema.ts';
import { didYouMean } from '../validation/suggest.ts';
import { BUNDLED_SCHEMAS } from './bundled-schemas.ts';
import { compareMinors } from './pod-schema.ts';

/** The schema of a whole object, so that a hint can point outside the part being checked. */
export interface SchemaContext {
  readonly root: Schema;
  readonly definitions: Definitions;
  readonly kubernetes?: string;
}

/** How many steps up and down a field may be from where it belongs. */
const MOST_STEPS_AWAY = 3;

/** The schema of an object of which only this part, at this path, is known. */
export function schemaAround(path: Path, part: Schema): Schema {
  return path.reduceRight<Schema>(
    (inner, segment) => (typeof segment === 'number' ? { items: inner } : { properties: { [segment]: inner } }),
    part,
  );
}

export function unknownFieldHint(path: Path, context: SchemaContext): string | undefined {
  const { root, definitions } = context;
  const parent = resolveSchema(schemaAt(root, definitions, path.slice(0, -1)) ?? {}, definitions);
  return (
    releaseHint(path, context) ??
    didYouMean(String(path.at(-1)), Object.keys(parent.properties ?? {})) ??
    placeHint(path, context)
  );
}

/** For a value that is not among a field's choices yet. */
export function newerValueHint(path: Path, value: unknown, { root, kubernetes }: SchemaContext): string | undefined {
  const first = BUNDLED_SCHEMAS.find(({ definitions }) =>
    schemaAt(root, definitions, path)?.enum?.includes(String(value)),
  )?.kubernetes;
  const isNewer = first !== undefined && kubernetes !== undefined && compareMinors(first, kubernetes) > 0;
  return isNewer ? `needs Kubernetes ${first}` : undefined;
}

function releaseHint(path: Path, { root, kubernetes }: SchemaContext): string | undefined {
  const having = BUNDLED_SCHEMAS.filter(({ definitions }) => schemaAt(root, definitions, path) !== undefined);
  const [first, last] = [having[0]?.kubernetes, having.at(-1)?.kubernetes];
  if (first === undefined || last === undefined) return undefined;
  const removed = compareMinors(last, kubernetes ?? BUNDLED_SCHEMAS.at(-1)?.kubernetes ?? last) < 0;
  return removed ? `removed after Kubernetes ${last}` : `needs Kubernetes ${first}`;
}

function placeHint(path: Path, { root, definitions }: SchemaContext): string | undefined {
  const field = String(path.at(-1));
  const fieldsAt = (place: Path): Schema['properties'] =>
    resolveSchema(schemaAt(root, definitions, place) ?? {}, definitions).properties;
  const neighbours = (place: Path): Path[] => [
    ...(place.length === 0 ? [] : [place.slice(0, typeof place.at(-1) === 'number' ? -2 : -1)]),
    ...Object.entries(fieldsAt(place) ?? {})
      .filter(([key]) => key !== 'status' && key !== 'ephemeralContainers')
      .map(([key, child]) => (child.items === undefined ? [...place, key] : [...place, key, 0])),
  ];

  let places: Path[] = [path.slice(0, -1)];
  const seen = new Set(places.map(formatPath));
  for (let step = 0; step < MOST_STEPS_AWAY; step++) {
    places = places.flatMap(neighbours).filter((place) => !seen.has(formatPath(place)) && seen.add(formatPath(place)));
    const home = places.find((place) => Object.hasOwn(fieldsAt(place) ?? {}, field));
    if (home !== undefined)
      return home.length === 0 ? 'belongs at the top level' : `belongs under \`${formatPath(home)}\``;
  }
  return undefined;
}
