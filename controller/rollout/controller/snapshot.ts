// Gathers from the caches all that one pass over a Rollout may read.
import type { Service, Workload } from '../../api/objects.ts';
import type { Problem } from '../../api/problem.ts';
import { lookUp, missingReference, type References } from '../../api/references.ts';
import {
  ANALYSIS_TEMPLATES,
  CLUSTER_ANALYSIS_TEMPLATES,
  type Resource,
  SERVICES,
  workloadResource,
} from '../../api/resources.ts';
import { type HashDialect, type Settings, settingsFor } from '../../api/settings.ts';
import type { AnalysisTemplate, Rollout } from '../../api/types.ts';
import type { Pass } from '../../engine/reconciler.ts';
import { keyOf } from '../../kube/store.ts';
import type { Caches } from '../../manager/caches/caches.ts';
import { lossesOf } from '../../manager/caches/ingest-rollout.ts';
import { explainGaps, pathsOf } from '../../pods/template/manifest-gaps.ts';
import type { RouterCache } from '../../traffic/cache/router-cache.ts';
import { applyCompat } from '../../validation/compat.ts';
import type { RolloutSnapshot } from '../observe/snapshot.ts';
import { namedServices, validateReferences } from '../validation/references.ts';
import { validateRollout } from '../validation/rollout.ts';
import { frozenReason } from './frozen.ts';
import type { ServedCrds } from './served-crds.ts';

export interface SnapshotSources {
  readonly caches: Caches;
  readonly settings: Settings;
  readonly crds: ServedCrds;
  readonly routers: RouterCache;
  readonly fleetDialect: () => HashDialect;
}

const validated = new WeakMap<
  object,
  { readonly annotations?: object; readonly labels?: object; readonly problems: readonly Problem[] }
>();

/** Ingest keeps these three parts the same objects for as long as they are equal. */
function ownProblems(rollout: Rollout): readonly Problem[] {
  const { annotations, labels } = rollout.metadata;
  const known = validated.get(rollout.spec);
  if (known !== undefined && known.annotations === annotations && known.labels === labels) return known.problems;
  const problems = validateRollout(rollout);
  validated.set(rollout.spec, { annotations, labels, problems });
  return problems;
}

/** Undefined until the watch of its workload has listed. */
export function snapshotOf(rollout: Rollout, pass: Pass, sources: SnapshotSources): RolloutSnapshot | undefined {
  const { caches } = sources;
  const { namespace = '', uid = '', annotations } = rollout.metadata;
  const settings = settingsFor(annotations, sources.settings);
  const references: References = {
    // A namespaced controller has no cluster templates, and its role may not ask for them.
    find: (resource, ...rest) =>
      resource.clusterScoped && caches.scope.namespace !== undefined
        ? { kind: 'absent' }
        : pass.references.find(resource, ...rest),
  };
  const find = <Item extends Service | Workload | AnalysisTemplate>(
    resource: Resource,
    name: string,
  ): Item | undefined => {
    const lookup = lookUp<Item>(references, resource, name);
    return lookup.kind === 'found' ? lookup.object : undefined;
  };

  const problems = [...ownProblems(rollout), ...validateReferences(rollout, references)];
  const reference = rollout.spec.workloadRef;
  const workloadKind = reference && workloadResource(reference);
  if (workloadKind && reference.name && references.find(workloadKind, reference.name).kind === 'unknown') {
    const refusal = pass.refusal(workloadKind, reference.name);
    if (refusal === undefined) return undefined;
    problems.push(missingReference(['spec', 'workloadRef'], refusal, "let the controller's role get and watch it"));
  }

  const owned = caches.replicaSetsOf(uid);
  const replicaSets = [...owned, ...caches.orphanReplicaSetsIn(namespace)];
  const named = namedServices(rollout).flatMap(({ name }) => find<Service>(SERVICES, name) ?? []);
  const { sinceApply } = lossesOf(rollout);
  const causes = sinceApply && explainGaps(sinceApply, sources.crds.rollouts, owned);
  return {
    rollout,
    ...pass.previous,
    settings,
    fleetDialect: sources.fleetDialect(),
    problems: applyCompat(problems, settings),
    frozen: frozenReason(rollout, owned, sources.crds),
    prunedPaths: pathsOf(causes?.pruned ?? []),
    unexplainedPaths: pathsOf(causes?.unexplained ?? []),
    workload: workloadKind && reference.name ? find<Workload>(workloadKind, reference.name) : undefined,
    replicaSets,
    pods: new Map(replicaSets.map(({ metadata }) => [metadata.uid ?? '', caches.podsOf(metadata.uid ?? '')])),
    services: new Map([...named, ...caches.servicesManagedBy(keyOf(rollout))].map((it) => [it.metadata.name, it])),
    analysisRuns: caches.analysisRunsOf(uid),
    experiments: caches.experimentsOf(uid),
    findTemplate: (name, clusterScope) =>
      find<AnalysisTemplate>(clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES, name),
    routers: sources.routers.worldFor(rollout),
  };
}
