// Changes a pod template without becoming its owner. The API server gives each field to whoever changed it last, and
// the next `helm upgrade` would then fail with a conflict. So the fields go back to those who had them.
import { type FieldPath, fieldsOf, isWithin, withFields } from '../../controller/api/managed-fields.ts';
import {
  type KubeObject,
  type ManagedFields,
  managedFieldsOf,
  type StringMap,
  type Workload,
} from '../../controller/api/objects.ts';
import type { Target } from '../../controller/api/plan.ts';
import { POD_TEMPLATES } from '../../controller/api/resources.ts';
import { CLI_MANAGER } from '../../controller/api/signature.ts';
import type { PodTemplateSpec } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { retryOnConflict } from './guarded-write.ts';

type Entries = readonly ManagedFields[];

const templatePath = ({ resource }: Target): string[] =>
  resource === POD_TEMPLATES ? ['template'] : ['spec', 'template'];

const isOurs = ({ manager, subresource }: ManagedFields): boolean => manager === CLI_MANAGER && !subresource;
const isSameManager = (a: ManagedFields, b: ManagedFields): boolean =>
  a.manager === b.manager && a.operation === b.operation && a.subresource === b.subresource;

/**
 * A field that nobody had goes to the template's main owner, so that its next apply removes what Git does not have.
 * Undefined if there is nothing to give back.
 */
export function withTemplateGivenBack(before: Entries, now: Entries, template: FieldPath): Entries | undefined {
  const inTemplate = (entry: ManagedFields): FieldPath[] => fieldsOf(entry).filter((it) => isWithin(it, template));
  const taken = now.filter(isOurs).flatMap(inTemplate);
  const owners = before
    .filter((entry) => !isOurs(entry))
    .map((entry) => ({ entry, had: new Set(inTemplate(entry).map(String)) }))
    .filter(({ had }) => had.size > 0)
    .sort((a, b) => b.had.size - a.had.size);
  if (taken.length === 0 || owners.length === 0) return undefined;

  const main = owners.find(({ entry }) => entry.operation === 'Apply') ?? owners[0];
  const isNew = (field: FieldPath): boolean => owners.every(({ had }) => !had.has(String(field)));
  const heirs = owners.map((owner) => {
    const present = now.find((entry) => isSameManager(entry, owner.entry));
    const due = taken.filter((field) => owner.had.has(String(field)) || (owner === main && isNew(field)));
    return withFields(present ?? owner.entry, [...fieldsOf(present ?? {}), ...due]);
  });
  const others = now
    .filter((entry) => !heirs.some((heir) => isSameManager(heir, entry)))
    .map((entry) => {
      const kept = fieldsOf(entry).filter((field) => !isWithin(field, template));
      return isOurs(entry) ? withFields(entry, kept) : entry;
    });
  return [...heirs, ...others].filter((entry) => fieldsOf(entry).length > 0);
}

/** `before` is the object as it was read for the change. The result is what to tell the user. */
export async function giveTemplateBack(client: KubeClient, target: Target, before: KubeObject): Promise<string[]> {
  const template = templatePath(target).map((name) => `f:${name}`);
  try {
    await retryOnConflict(async () => {
      const live = await client.get(target);
      const { resourceVersion } = live.metadata;
      const managedFields = withTemplateGivenBack(managedFieldsOf(before), managedFieldsOf(live), template);
      if (managedFields !== undefined) await client.patch(target, { metadata: { resourceVersion, managedFields } });
    });
    return [];
  } catch (error) {
    return [`The next server-side apply may need --force-conflicts: ${messageOf(error)}`];
  }
}

/** Fails with a conflict if `holder` has changed since it was read. The annotations go in the same write. */
export function replaceTemplate(
  client: KubeClient,
  target: Target,
  { metadata }: KubeObject,
  template: PodTemplateSpec,
  annotations?: StringMap,
): Promise<Workload> {
  return client.patch(
    target,
    [
      { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
      { op: 'add', path: `/${templatePath(target).join('/')}`, value: template },
      ...(annotations
        ? [{ op: 'add', path: '/metadata/annotations', value: { ...metadata.annotations, ...annotations } }]
        : []),
    ],
    { type: 'json' },
  );
}
