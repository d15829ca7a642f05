// Freezes: while the controller's cache shows one, no unproven revision goes forward.
import { hashOf, replicaSetOf } from './pods.ts';
import { demand } from './violation.ts';

export function freeze(world, data = {}) {
  const metadata = { name: 'freeze', labels: { 'outrider/freeze': 'true' } };
  world.api.put({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { reason: 'an incident', ...data } });
}

export function thaw(world) {
  if (world.api.one('ConfigMap', 'freeze') !== undefined) world.api.remove('ConfigMap', 'freeze');
}

/** `before` is the object as the cache had it. */
export function demandStandstill(world, kind, before, after) {
  const { view, guarantees } = world;
  const data = view.one('ConfigMap', 'freeze')?.data;
  if (data === undefined || Date.parse(data.until) <= world.api.now || after === undefined) return;
  const { status = {}, spec } = kind === 'Rollout' ? after : view.one('Rollout', 'web');
  const isExempt = (hash) => guarantees.gates.wasStable(hash) || hash === guarantees.rejections.rollback?.to;
  if (isExempt(status.currentPodHash) || status.stableRS === undefined) return;

  if (kind === 'Rollout') {
    const was = world.rolloutBeforeWrite.status ?? {};
    const hadStable = replicaSetOf(world.api, was.stableRS) !== undefined;
    demand(
      'freeze',
      !hadStable || was.stableRS === status.stableRS || status.stableRS !== status.currentPodHash,
      'a promotion',
    );
    const from = was.currentPodHash === status.currentPodHash ? Math.max(was.currentStepIndex ?? 0, 0) : 0;
    const isUnderway = !status.promoteFull && status.stableRS !== status.currentPodHash;
    demand('freeze', !isUnderway || !(status.currentStepIndex > from), 'a step was taken');
  }
  if (status.stableRS === status.currentPodHash) return;
  if (kind === 'AnalysisRun' || kind === 'Experiment') demand('freeze', before !== undefined, `an ${kind} was started`);
  // A restart may add a spare pod.
  if (kind === 'ReplicaSet' && spec.restartAt === status.restartedAt && hashOf(after) === status.currentPodHash) {
    const sizedFor = Number(before?.metadata.annotations['rollout.argoproj.io/desired-replicas']);
    const rescaled = view
      .all('ReplicaSet')
      .some((it) => Number(it.metadata.annotations['rollout.argoproj.io/desired-replicas']) !== spec.replicas);
    // Past the cutover, its pods are the ones that serve.
    const active = view.one('Service', spec.strategy.blueGreen?.activeService);
    if (active?.spec.selector['rollouts-pod-template-hash'] === status.currentPodHash) return;
    const grew = after.spec.replicas > (before?.spec.replicas ?? 0);
    demand(
      'freeze',
      !grew || (before !== undefined && (sizedFor !== spec.replicas || rescaled)),
      'the new revision got more pods',
    );
  }
}
