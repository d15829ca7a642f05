// The places where a pod template names a ConfigMap or a Secret for its containers to read.
import { type ConfigKind, type ConfigSource, copyName, isSameSource } from '../api/config-records.ts';
import { isJsonObject } from '../api/json.ts';
import { memoize } from '../api/memoize.ts';
import { type Path, valueAt, withValueAt } from '../api/paths.ts';
import type { PodTemplateSpec } from '../api/types.ts';

export interface ConfigReference extends ConfigSource {
  /** Of the name, from the template's root. */
  readonly path: Path;
  readonly optional: boolean;
}

const CONTAINER_PLACES: readonly (readonly [ConfigKind, string])[] = [
  ['ConfigMap', 'env.*.valueFrom.configMapKeyRef.name'],
  ['ConfigMap', 'envFrom.*.configMapRef.name'],
  ['Secret', 'env.*.valueFrom.secretKeyRef.name'],
  ['Secret', 'envFrom.*.secretRef.name'],
];
const PLACES: readonly (readonly [ConfigKind, string])[] = [
  ['ConfigMap', 'volumes.*.configMap.name'],
  ['ConfigMap', 'volumes.*.projected.sources.*.configMap.name'],
  ['Secret', 'volumes.*.secret.secretName'],
  ['Secret', 'volumes.*.projected.sources.*.secret.name'],
  ...['initContainers', 'containers'].flatMap((list) =>
    CONTAINER_PLACES.map(([kind, place]) => [kind, `${list}.*.${place}`] as const),
  ),
];

/** Templates reach this file unchecked, so it assumes nothing about their shape. */
function pathsTo(value: unknown, [step, ...rest]: readonly string[], path: Path): Path[] {
  if (step === undefined) return typeof value === 'string' && value !== '' ? [path] : [];
  if (step !== '*') return isJsonObject(value) ? pathsTo(value[step], rest, [...path, step]) : [];
  return Array.isArray(value) ? value.flatMap((item, index) => pathsTo(item, rest, [...path, index])) : [];
}

const referencesIn = memoize((template: PodTemplateSpec): readonly ConfigReference[] =>
  PLACES.flatMap(([kind, place]) =>
    pathsTo(template.spec, place.split('.'), ['spec']).map((path) => ({
      kind,
      name: valueAt(template, path) as string,
      path,
      optional: valueAt(template, [...path.slice(0, -1), 'optional']) === true,
    })),
  ),
);

/** Each object once. It is optional only if every use of it is. */
export const configUsedBy: (template: PodTemplateSpec) => readonly ConfigReference[] = memoize((template) => {
  const used = new Map<string, ConfigReference>();
  for (const reference of referencesIn(template)) {
    const key = `${reference.kind}/${reference.name}`;
    if (used.get(key)?.optional !== false) used.set(key, reference);
  }
  return [...used.keys()].sort().flatMap((key) => used.get(key) ?? []);
});

function renamed(template: PodTemplateSpec, rename: (source: ConfigSource) => string): PodTemplateSpec {
  return referencesIn(template).reduce(
    (result, it) => (rename(it) === it.name ? result : withValueAt(result, it.path, rename(it))),
    template,
  );
}

/** The template as the named ReplicaSet has it. */
export function onCopies(
  template: PodTemplateSpec,
  replicaSet: string,
  sources: readonly ConfigSource[],
): PodTemplateSpec {
  return renamed(template, (it) =>
    sources.some((source) => isSameSource(source, it)) ? copyName(replicaSet, it.name) : it.name,
  );
}

/** The reverse. Nothing but a copy has a name that starts with that of the ReplicaSet, which is a hash of the names. */
export function onSources(template: PodTemplateSpec, replicaSet: string): PodTemplateSpec {
  const prefix = copyName(replicaSet, '');
  return renamed(template, ({ name }) => (name.startsWith(prefix) ? name.slice(prefix.length) : name));
}

/** The sources of which the named ReplicaSet, with this template, has copies. */
export function copiedSources(template: PodTemplateSpec, replicaSet: string): ConfigSource[] {
  const prefix = copyName(replicaSet, '');
  return configUsedBy(template).flatMap(({ kind, name }) =>
    name.startsWith(prefix) ? [{ kind, name: name.slice(prefix.length) }] : [],
  );
}
