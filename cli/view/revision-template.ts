// A ReplicaSet's template as its Rollout had it.
import { isJsonObject, withoutNulls, type JsonObject } from '../../controller/api/json.ts';
import { COVERED_METADATA, EPHEMERAL_METADATA, HASH_LABEL, TEMPLATE_DIGEST } from '../../controller/api/keys.ts';
import type { ReplicaSet, StringMap } from '../../controller/api/objects.ts';
import type { PodTemplateSpec, Rollout } from '../../controller/api/types.ts';
import { onSources } from '../../controller/pods/config-references.ts';
import { withoutInjectedTerm } from '../../controller/pods/identity/anti-affinity.ts';
import { cacheReplicaSet } from '../../controller/pods/identity/cached-replica-set.ts';
import { templateDigest } from '../../controller/pods/identity/hashes.ts';
import { templatesEqual } from '../../controller/pods/identity/template-equality.ts';

type Part = 'labels' | 'annotations';

function recorded(replicaSet: ReplicaSet, annotation: string, part: Part): JsonObject {
  try {
    const entries = (JSON.parse(replicaSet.metadata.annotations?.[annotation] ?? '{}') as JsonObject)[part];
    return isJsonObject(entries) ? entries : {};
  } catch {
    return {};
  }
}

/**
 * Without the hash label, ephemeral metadata, the injected anti-affinity term and the names of copies. The template's own
 * value of an ephemeral key comes from Outrider's record of it. Argo Rollouts keeps none, and then the present one is used.
 */
export function authoredTemplate(replicaSet: ReplicaSet, present?: PodTemplateSpec): PodTemplateSpec {
  const template = onSources(replicaSet.spec.template, replicaSet.metadata.name);
  const ownEntries = (part: Part): StringMap | undefined => {
    const ephemeral = recorded(replicaSet, EPHEMERAL_METADATA, part);
    const covered = new Map(
      Object.entries({ ...present?.metadata?.[part], ...recorded(replicaSet, COVERED_METADATA, part) }),
    );
    const entries = Object.entries(template.metadata?.[part] ?? {})
      .map(([key, value]) => [key, Object.hasOwn(ephemeral, key) ? covered.get(key) : value] as const)
      .filter(([key, value]) => typeof value === 'string' && !(part === 'labels' && key === HASH_LABEL));
    return entries.length === 0 ? undefined : (Object.fromEntries(entries) as StringMap);
  };
  return withoutNulls({
    ...template,
    metadata: { ...template.metadata, labels: ownEntries('labels'), annotations: ownEntries('annotations') },
    spec: { ...template.spec, affinity: withoutInjectedTerm(template.spec?.affinity) },
  });
}

export function standsFor(rollout: Rollout, replicaSet: ReplicaSet, template: PodTemplateSpec): boolean {
  const digest = replicaSet.metadata.annotations?.[TEMPLATE_DIGEST];
  if (digest === templateDigest(template)) return true;
  const spec = { ...replicaSet.spec, template: onSources(replicaSet.spec.template, replicaSet.metadata.name) };
  return templatesEqual(
    rollout,
    withoutNulls(template),
    cacheReplicaSet({ ...replicaSet, spec }),
    digest ? 'otherDigest' : 'none',
  );
}
