// A run that addresses the canary would measure stable, or nothing, if it started before the canary serves.
import { aimAt } from '../../analysis/addresses.ts';
import type { Progressing, RunSlot } from '../../api/release/release.ts';
import type { AnalysisRunSpec } from '../../api/types.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { selectedHash } from '../revisions/services.ts';

function canaryServices({ rollout }: ObservedRollout, { stablePingPong }: Progressing): (string | undefined)[] {
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const ofPair = stablePingPong === 'ping' ? canary?.pingPong?.pongService : canary?.pingPong?.pingService;
  return [canary?.canaryService, ofPair, blueGreen?.previewService];
}

/** Why a run with this spec cannot measure the canary yet. Undefined if it can. */
export function tooEarly(
  observed: ObservedRollout,
  release: Progressing,
  slot: RunSlot | 'Experiment',
  spec: AnalysisRunSpec,
): string | undefined {
  const { current, snapshot, replicas } = observed;
  if (replicas === 0 || slot === 'PostPromotion') return undefined;
  const hasPods = current.available > 0;
  const serves = (name = ''): boolean => hasPods && selectedHash(snapshot.services.get(name)) === current.hash;
  const services = canaryServices(observed, release).filter((name): name is string => !!name && !serves(name));
  // An Experiment has pods of its own, with their own hashes.
  const aim = aimAt(spec, { services, hash: hasPods || slot === 'Experiment' ? undefined : current.hash });
  return aim && `${aim}, where no new pod serves`;
}
