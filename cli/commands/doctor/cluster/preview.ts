// How the controller would see a Rollout, worked out from what `doctor` has read.
import { MANAGED_BY } from '../../../../controller/api/keys.ts';
import { controllerOf, type KubeObject, type Workload } from '../../../../controller/api/objects.ts';
import { withValueAt } from '../../../../controller/api/paths.ts';
import type { Answer } from '../../../../controller/api/plan.ts';
import { foundOrAbsent } from '../../../../controller/api/references.ts';
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  CLUSTER_ANALYSIS_TEMPLATES,
  EXPERIMENTS,
  PODS,
  REPLICA_SETS,
  SERVICES,
} from '../../../../controller/api/resources.ts';
import { DEFAULT_SETTINGS } from '../../../../controller/api/settings.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { trimObject } from '../../../../controller/engine/trim.ts';
import { buildSnapshot, type ClusterView } from '../../../../controller/rollout/build-snapshot.ts';
import {
  observeRollout,
  type ObservedRollout,
  trustedSelector,
} from '../../../../controller/rollout/observe/observed-rollout.ts';
import { claimReplicaSets } from '../../../../controller/rollout/observe/ownership.ts';
import { DEFAULT_ROUTER_OPTIONS } from '../../../../controller/traffic/core/router.ts';
import { type Facts, need, type Objects, orNone, type Read } from './facts.ts';
import { isOutrider, serves } from './installations.ts';
import { beside, cached, lossesFrom, ownedBy, sourceOf } from './sources.ts';

export function workloadOf(facts: Objects, { metadata }: Rollout): Workload | undefined {
  const read = facts.workloads.get(metadata.uid ?? '');
  const workload = read && need(read);
  return workload && trimObject(workload, undefined);
}

const NO_ANSWERS = new Map<string, Answer>();

function factsView(facts: Objects & Partial<Facts>, rollout: Rollout): ClusterView {
  const lists = new Map<string, Read<readonly KubeObject[]>>([
    [SERVICES.kind, facts.services],
    [ANALYSIS_TEMPLATES.kind, facts.templates],
    [CLUSTER_ANALYSIS_TEMPLATES.kind, facts.clusterTemplates],
    [PODS.kind, facts.pods],
    [ANALYSIS_RUNS.kind, facts.runs],
    [EXPERIMENTS.kind, facts.experiments],
  ]);
  const ours = orNone(facts.installations).filter(isOutrider);
  return {
    flags: (ours.find((it) => serves(it, rollout)) ?? ours[0])?.settings ?? DEFAULT_SETTINGS,
    fleetDialect: 'v1.9',
    // Routers' objects are not read, so the plan moves no traffic.
    routers: rollout.spec.strategy?.canary?.trafficRouting && {
      synced: false,
      options: DEFAULT_ROUTER_OPTIONS,
      objects: [],
    },
    find({ kind, clusterScoped }, name) {
      if (kind === rollout.spec.workloadRef?.kind) return foundOrAbsent(workloadOf(facts, rollout));
      const list = lists.get(kind);
      if (list === undefined) return { kind: 'unknown' };
      const candidates = clusterScoped ? need(list) : beside(rollout, need(list));
      const found = candidates.find(({ metadata }) => metadata.name === name);
      return foundOrAbsent(found && trimObject(found, undefined));
    },
    controlledBy(owner, { kind }) {
      if (kind === REPLICA_SETS.kind) return ownedBy(owner, need(facts.replicaSets)).map(cached);
      const list = lists.get(kind);
      if (list === undefined) throw new Error(`doctor does not read ${kind}`);
      return ownedBy(owner, need(list));
    },
    groupMembers: () => beside(rollout, need(facts.rollouts)),
    orphanReplicaSets: () =>
      beside(rollout, need(facts.replicaSets))
        .filter((it) => controllerOf(it) === undefined)
        .map(cached),
    managedServices: () =>
      beside(rollout, need(facts.services)).filter(
        (it) => it.metadata.annotations?.[MANAGED_BY] === rollout.metadata.name,
      ),
  };
}

export function observedRolloutOf(facts: Objects & Partial<Facts>, stored: Rollout): ObservedRollout {
  const rollout = trimObject({ ...stored, spec: stored.spec ?? {} }, undefined);
  const answers = facts.dryRuns?.get(rollout.metadata.uid ?? '') ?? NO_ANSWERS;
  const snapshot = buildSnapshot(rollout, factsView(facts, rollout), { answers, failures: [] });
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
