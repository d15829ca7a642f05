import type { JsonObject } from '../../controller/api/json.ts';
import { abortStands, readRelease } from '../../controller/api/release/read.ts';
import type { RunSlot } from '../../controller/api/release/release.ts';
import type { Rollout } from '../../controller/api/types.ts';

/**
 * The change of status that has an inconclusive run or Experiment made again, if there is one. It forgets the run in
 * place of resuming, since a resume would also approve a pause step or the cutover.
 */
export function retryPatch(rollout: Rollout): JsonObject | undefined {
  const stored = readRelease(rollout);
  const { release } = stored;
  if (release.kind !== 'progressing' || abortStands(stored)) return undefined;
  const others = release.pauses.filter(({ reason }) => !reason.startsWith('Inconclusive'));
  if (others.length === release.pauses.length) return undefined;

  const forget = (slot: RunSlot, field: string): JsonObject =>
    release.runs[slot]?.status === 'Inconclusive' ? { [field]: null } : {};
  return {
    pauseConditions: others.length === 0 ? null : others.map((pause) => ({ ...pause })),
    controllerPause: others.length > 0,
    canary: {
      ...forget('Step', 'currentStepAnalysisRunStatus'),
      ...forget('Background', 'currentBackgroundAnalysisRunStatus'),
    },
    blueGreen: {
      ...forget('PrePromotion', 'prePromotionAnalysisRunStatus'),
      ...forget('PostPromotion', 'postPromotionAnalysisRunStatus'),
    },
  };
}
