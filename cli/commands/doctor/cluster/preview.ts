// The snapshot that the controller would plan from, made of facts in place of caches.
import { controllerOf, type KubeObject, type Workload } from '../../../../controller/api/objects.ts';
import { withValueAt } from '../../../../controller/api/paths.ts';
import type { Answer } from '../../../../controller/api/plan.ts';
import { foundOrAbsent, lookUp, type References } from '../../../../controller/api/references.ts';
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES, SERVICES } from '../../../../controller/api/resources.ts';
import { DEFAULT_SETTINGS, settingsFor } from '../../../../controller/api/settings.ts';
import type { AnalysisTemplate, Rollout } from '../../../../controller/api/types.ts';
import { trimObject } from '../../../../controller/engine/trim.ts';
import {
  observeRollout,
  type ObservedRollout,
  trustedSelector,
} from '../../../../controller/rollout/observe/observed-rollout.ts';
import { claimReplicaSets } from '../../../../controller/rollout/observe/ownership.ts';
import type { RolloutSnapshot } from '../../../../controller/rollout/observe/snapshot.ts';
import { validateReferences } from '../../../../controller/rollout/validation/references.ts';
import { validateRollout } from '../../../../controller/rollout/validation/rollout.ts';
import { DEFAULT_ROUTER_OPTIONS } from '../../../../controller/traffic/core/router.ts';
import { applyCompat } from '../../../../controller/validation/compat.ts';
import { type Facts, need, type Objects, orNone, type Read } from './facts.ts';
import { isOutrider, serves } from './installations.ts';
import { beside, cached, lossesFrom, ownedBy, sourceOf } from './sources.ts';

export function workloadOf(facts: Objects, { metadata }: Rollout): Workload | undefined {
  const read = facts.workloads.get(metadata.uid ?? '');
  const workload = read && need(read);
  return workload && trimObject(workload, undefined);
}

function referencesOf(facts: Objects, rollout: Rollout): References {
  const lists = new Map<string, Read<readonly KubeObject[]>>([
    [SERVICES.kind, facts.services],
    [ANALYSIS_TEMPLATES.kind, facts.templates],
    [CLUSTER_ANALYSIS_TEMPLATES.kind, facts.clusterTemplates],
  ]);
  return {
    find({ kind, clusterScoped }, name) {
      if (kind === rollout.spec.workloadRef?.kind) return foundOrAbsent(workloadOf(facts, rollout));
      const list = lists.get(kind);
      if (list === undefined) return { kind: 'unknown' };
      const candidates = clusterScoped ? need(list) : beside(rollout, need(list));
      const found = candidates.find(({ metadata }) => metadata.name === name);
      return foundOrAbsent(found && trimObject(found, undefined));
    },
  };
}

const NO_ANSWERS = new Map<string, Answer>();

/** Routers' objects are not read, so the plan moves no traffic. */
function snapshotOf(facts: Objects & Partial<Facts>, stored: Rollout): RolloutSnapshot {
  const rollout = trimObject({ ...stored, spec: stored.spec ?? {} }, undefined);
  const ours = orNone(facts.installations).filter(isOutrider);
  const flags = (ours.find((it) => serves(it, rollout)) ?? ours[0])?.settings ?? DEFAULT_SETTINGS;
  const settings = settingsFor(rollout.metadata.annotations, flags);
  const references = referencesOf(facts, rollout);
  const replicaSets = beside(rollout, need(facts.replicaSets))
    .filter((it) => [undefined, rollout.metadata.uid].includes(controllerOf(it)?.uid))
    .map(cached);
  return {
    rollout,
    settings,
    replicaSets,
    answers: facts.dryRuns?.get(rollout.metadata.uid ?? '') ?? NO_ANSWERS,
    failures: [],
    fleetDialect: 'v1.9',
    prunedPaths: [],
    problems: applyCompat([...validateRollout(rollout), ...validateReferences(rollout, references)], settings),
    workload: workloadOf(facts, rollout),
    pods: new Map(replicaSets.map((it) => [it.metadata.uid ?? '', ownedBy(it, need(facts.pods))])),
    services: new Map(beside(rollout, need(facts.services)).map((it) => [it.metadata.name, it])),
    analysisRuns: ownedBy(rollout, need(facts.runs)),
    experiments: ownedBy(rollout, need(facts.experiments)),
    findTemplate(name, clusterScope) {
      const resource = clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES;
      const lookup = lookUp<AnalysisTemplate>(references, resource, name);
      return lookup.kind === 'found' ? lookup.object : undefined;
    },
    routers: rollout.spec.strategy?.canary?.trafficRouting && {
      synced: false,
      options: DEFAULT_ROUTER_OPTIONS,
      objects: [],
    },
  };
}

export function observedRolloutOf(facts: Objects, rollout: Rollout): ObservedRollout {
  const snapshot = snapshotOf(facts, rollout);
  return observeRollout(snapshot, claimReplicaSets(snapshot, trustedSelector(snapshot)).owned, facts.now);
}

/** The Rollout once its lost fields are back. Undefined if it has lost none. */
export function restoredRollout(facts: Objects, rollout: Rollout): Rollout | undefined {
  const source = sourceOf(facts, rollout);
  const causes = source && lossesFrom(facts, rollout, source);
  const lost = causes ? [...causes.pruned, ...causes.unexplained] : [];
  if (lost.length === 0) return undefined;
  const next = withValueAt(rollout, ['metadata', 'generation'], (rollout.metadata.generation ?? 0) + 1);
  return lost.reduce((object, { storedPath, value }) => withValueAt(object, storedPath, value), next);
}

/** The pods that a new revision would replace. */
export function podsOf({ revisions }: ObservedRollout): string[] {
  return revisions.flatMap(({ pods }) => pods.filter(({ leaving }) => !leaving).map(({ metadata }) => metadata.name));
}
