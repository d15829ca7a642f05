// Makes a field that the controller has just filled in nobody's, as the API server's own defaults are. Otherwise a
// server-side apply that sets it later would conflict.
import { type FieldPath, fieldsOf, isWithin, withFields } from '../api/managed-fields.ts';
import { type KubeObject, managedFieldsOf } from '../api/objects.ts';
import type { Target } from '../api/plan.ts';
import { hasCode, type KubeClient } from '../kube/client-interface.ts';

const MOST_ATTEMPTS = 3;

/** The result is never newer than someone else's write, so that a later write of the plan still conflicts with that. */
export async function disown(
  client: KubeClient,
  target: Target,
  written: KubeObject,
  field: FieldPath,
): Promise<KubeObject> {
  const isField = (path: FieldPath): boolean => isWithin(path, field);
  const manager = managedFieldsOf(written).find((entry) => fieldsOf(entry).some(isField))?.manager;
  for (let attempt = 1; manager !== undefined && attempt <= MOST_ATTEMPTS; attempt++) {
    const live = attempt === 1 ? written : await client.get(target);
    const managedFields = managedFieldsOf(live).map((entry) => {
      const kept = fieldsOf(entry).filter((path) => !isField(path));
      return entry.manager === manager ? withFields(entry, kept) : entry;
    });
    try {
      const { resourceVersion } = live.metadata;
      const reply = await client.patch(target, { metadata: { resourceVersion, managedFields } });
      return live === written ? reply : written;
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
    }
  }
  return written;
}
