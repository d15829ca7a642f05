// `promote --ignore-freeze` lets one revision through, by an annotation of the Rollout. The controller removes it when
// that release is over.
import { IGNORE_FREEZE, REVISION } from '../keys.ts';
import type { StringMap } from '../objects.ts';
import type { Rollout } from '../types.ts';
import { stringMembers } from './revision-record.ts';

export interface FreezeExemption {
  readonly by?: string;
  readonly reason?: string;
}

/** Names one release of one Rollout, so that a copy of the annotation, as in Git, exempts no other. */
function releaseId({ metadata, status }: Rollout): string {
  return `${metadata.uid}/${status?.currentPodHash}/${metadata.annotations?.[REVISION]}`;
}

export function exemptionAnnotation(rollout: Rollout, exemption: FreezeExemption): StringMap {
  return { [IGNORE_FREEZE]: JSON.stringify({ release: releaseId(rollout), ...exemption }) };
}

/** The exemption of the release that status shows, if it has one. */
export function readFreezeExemption(rollout: Rollout): FreezeExemption | undefined {
  const text = rollout.metadata.annotations?.[IGNORE_FREEZE];
  if (text === undefined) return undefined;
  const { release, by, reason } = stringMembers(text);
  return release === releaseId(rollout) ? { by, reason } : undefined;
}
