// Finds the Kubernetes objects in one file, Lists included, and remembers where each field is written.
import { isJsonObject, type JsonObject } from '../../controller/api/json.ts';
import type { PathSegment, Problem } from '../../controller/api/problem.ts';
import { type ParsedDocument, parseDocuments } from '../../controller/languages/yaml/documents.ts';
import type { Manifest, Manifests } from './manifest.ts';

/** Where an object is within Lists. It links to its parent, so that items do not each copy the path. */
interface Item {
  readonly index: number;
  readonly of?: Item;
}

function pathTo(item: Item | undefined): PathSegment[] {
  const backwards: PathSegment[] = [];
  for (let at = item; at !== undefined; at = at.of) backwards.push(at.index, 'items');
  return backwards.reverse();
}

export function parseManifests(text: string, file: string): Manifests {
  const parsed = parseDocuments(text, file);
  const manifests: Manifest[] = [];
  const problems = [...parsed.problems];

  const collect = (document: ParsedDocument, value: unknown, at?: Item, implied?: JsonObject): void => {
    const locate: Manifest['locate'] = (path, part) => document.locate([...pathTo(at), ...path], part);
    const object = isJsonObject(value) && value.kind == null && implied ? { ...implied, ...value } : value;
    const problem = typeProblem(object);
    if (problem !== undefined) {
      problems.push({ ...problem, file, position: locate(problem.path) });
      return;
    }
    const typed = object as Manifest['object'];
    const { apiVersion, kind, items } = typed;
    if (kind.endsWith('List') && Array.isArray(items)) {
      // The items of a RolloutList, as the API server returns it, need not repeat their type.
      const itemType = kind === 'List' ? undefined : { apiVersion, kind: kind.replace(/List$/, '') };
      items.forEach((item, index) => collect(document, item, { index, of: at }, itemType));
    } else if (kind !== 'List') manifests.push({ object: typed, file, locate });
    else if (items != null) {
      const message = 'the items of a List must be a list';
      const problem = { severity: 'error', code: 'WrongType', path: ['items'], message } as const;
      problems.push({ ...problem, hint: 'start each object with "- "', file, position: locate(['items'], 'key') });
    }
  };
  for (const document of parsed.documents) collect(document, document.value);
  return { manifests, problems };
}

function typeProblem(value: unknown): Problem | undefined {
  const fields = isJsonObject(value) ? value : {};
  const [missing, also] = ['apiVersion', 'kind'].filter((key) => typeof fields[key] !== 'string' || fields[key] === '');
  if (missing === undefined) return undefined;
  if (also !== undefined) {
    const message = 'not a Kubernetes object: apiVersion and kind are not set';
    return { severity: 'error', code: 'NotAnObject', path: [], message, hint: 'start it with apiVersion: and kind:' };
  }
  const example = missing === 'kind' ? 'Rollout' : 'argoproj.io/v1alpha1';
  const hint = `add it, for example ${missing}: ${example}`;
  return { severity: 'error', code: 'MissingType', path: [missing], message: `${missing} is not set`, hint };
}
