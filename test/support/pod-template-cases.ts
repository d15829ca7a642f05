// Varied pod templates, good and bad: written ones, and small mutations of a rich one.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { applyMergePatch } from '../../controller/api/json.ts';
import { valueAt, withValueAt, type Path } from '../../controller/api/paths.ts';
import { formatPath } from '../../controller/api/problem.ts';
import { membersOf } from '../../controller/schema/template-fields.ts';

export interface TemplateCase {
  readonly name: string;
  readonly template: object;
  /** The path under the template that the newest release's error names. Absent if it is valid there. */
  readonly error?: string;
}

interface WrittenCase {
  readonly app?: object;
  readonly init?: object;
  readonly pod?: object;
  readonly metadata?: object;
  readonly error?: string;
}

const fixture = (name: string): unknown =>
  parse(readFileSync(new URL(`../fixtures/pod-templates/${name}.yaml`, import.meta.url), 'utf8'));

export const richTemplate = (): object => fixture('rich') as object;

export function writtenCases(file = 'cases'): TemplateCase[] {
  return Object.entries(fixture(file) as Record<string, WrittenCase>).map(([name, written]) => {
    const { app, init, pod, metadata = {}, error } = written;
    const spec = {
      ...(init && { initContainers: [{ name: 'init', image: 'init', ...init }] }),
      containers: [{ name: 'app', image: 'app', ...app }],
      ...pod,
    };
    return { name, error, template: { metadata: applyMergePatch({ labels: { app: 'web' } }, metadata), spec } };
  });
}

/** Each field of a template in turn: left out, blank, and with a bad value of its own type. */
export function mutatedCases(rich = richTemplate()): TemplateCase[] {
  const pathsUnder = (path: Path): Path[] =>
    membersOf(valueAt(rich, path)).flatMap(([segment]) => [[...path, segment], ...pathsUnder([...path, segment])]);

  return pathsUnder(['spec']).flatMap((path) => {
    const value = valueAt(rich, path);
    const changes: unknown[] = typeof path.at(-1) === 'string' ? [undefined] : [];
    if (typeof value === 'string') changes.push('', '../Bad value=');
    else if (typeof value === 'number') changes.push(0, -1);
    else if (typeof value === 'boolean') changes.push(!value);
    else changes.push(Array.isArray(value) ? [] : {});
    return changes.map((change) => ({
      name: `${formatPath(path)} = ${JSON.stringify(change)}`,
      template: withValueAt(rich, path, change),
    }));
  });
}
