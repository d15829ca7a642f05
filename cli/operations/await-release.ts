// Follows one release of a Rollout, for `status`.
import { nameSource } from '../../controller/api/config-records.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { blamesPods, waitsAtZero } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { Client } from '../../controller/kube/client.ts';
import {
  type AwaitedRelease,
  describeAwaited,
  fateOf,
  isPresent,
  presentRelease,
  unknownContainerNote,
} from '../view/awaited-release.ts';
import { byRevision } from '../view/history.ts';
import { holdsOf } from '../view/holds.ts';
import { type Related, templateOf } from '../view/related.ts';
import { hashOf } from '../view/replica-set-view.ts';
import { revisionOf } from '../view/rollout-health.ts';
import { rolloutSummary, type RolloutSummary } from '../view/rollout-summary.ts';
import { followObject, type FollowOptions } from './follow.ts';
import type { Named } from './operation.ts';
import { readRelated, readWorkload, type RelatedKind, rolloutTarget } from './read.ts';
import { unseenSource } from './unseen-config.ts';

export type Outcome = 'healthy' | 'degraded' | 'awaitingApproval' | 'underWay' | 'atZero' | 'superseded' | 'timedOut';

/** `status`, `message` and `revision` speak of the awaited release, and the rest of the Rollout as it is. */
export interface ReleaseReport extends RolloutSummary {
  readonly outcome: Outcome;
  /** The release that was named has not been applied. */
  readonly notBegun?: true;
}

export interface AwaitOptions extends FollowOptions {
  /** By default, the one that is there at the start. */
  readonly awaited?: AwaitedRelease;
  /** Also looks at the pods, which an approval must not pass while they are unready. */
  readonly checksPods?: boolean;
  readonly once?: boolean;
  /** Once a release is healthy, the next one is awaited. */
  readonly followsOn?: boolean;
}

function reportOnPresent(rollout: Rollout, related: Related): ReleaseReport {
  const summary = rolloutSummary(rollout, related.workload);
  const { status, message } = summary;
  if (status === 'Healthy') return { ...summary, outcome: 'healthy' };
  if (status === 'Degraded') return { ...summary, outcome: 'degraded' };
  if (waitsAtZero(rollout.status) && status === 'Paused') return { ...summary, outcome: 'atZero' };
  if (!summary.awaitsApproval) return { ...summary, outcome: 'underWay' };

  // Whoever ran `pause` wants it to stay, and a pipeline that was told to approve would lift that.
  const held = { ...summary, awaitsApproval: false, outcome: 'underWay' } as const;
  if (rollout.spec.paused === true || blamesPods({ message })) return held;
  const [hold] = holdsOf(rollout, related, Date.now());
  return hold === undefined ? { ...summary, outcome: 'awaitingApproval' } : { ...held, message: `${message}: ${hold}` };
}

/** A report for each change. Once the release has been superseded, the Rollout's health no longer counts for it. */
export async function* followRelease(
  client: Client,
  named: Named,
  options: AwaitOptions,
): AsyncGenerator<ReleaseReport> {
  let { awaited } = options;
  let wasSeen = false;
  let isCaughtUp = false;

  const judge = async (rollout: Rollout, related: Related): Promise<ReleaseReport> => {
    const { workload } = related;
    if (!isCaughtUp && isObserved(rollout, workload)) {
      const unseen = await unseenSource(client, rollout);
      const message = unseen && `waiting for the edit of ${nameSource(unseen)} to be observed`;
      const summary = { ...rolloutSummary(rollout, workload), revision: undefined, awaitsApproval: false };
      if (message !== undefined) return { ...summary, outcome: 'underWay', status: 'Progressing', message };
      isCaughtUp = true;
    }
    awaited ??= presentRelease(rollout, workload);
    if (awaited === undefined) return reportOnPresent(rollout, related);
    const present = isPresent(awaited, rollout, workload);
    const { replicaSets } = await readRelated(client, named.namespace, present ? [] : ['replicaSets']);
    const fate = present ? 'present' : fateOf(awaited, rollout, workload, replicaSets, wasSeen);
    wasSeen ||= fate === 'present';
    if (fate === 'present') return reportOnPresent(rollout, related);

    const summary = { ...rolloutSummary(rollout, workload), awaitsApproval: false };
    const [ours, other] = [describeAwaited(awaited), `revision ${summary.revision}`];
    // A pipeline passes this to `--if-revision`, so it must never be the number of another's release.
    const stable = byRevision(rollout, replicaSets).find((it) => hashOf(it) === rollout.status?.stableRS);
    const revision = fate === 'shipped' && stable ? revisionOf(stable) : undefined;
    const say = (outcome: Outcome, status: string, message: string): ReleaseReport => ({
      ...summary,
      revision,
      outcome,
      status,
      message,
    });
    if (fate === 'shipped') return say('healthy', 'Healthy', `${ours} is stable, and ${other} has come after it`);
    if (fate === 'superseded') return say('superseded', 'Superseded', `${ours} was replaced or undone by ${other}`);
    if (fate === 'undecided') return say('underWay', 'Progressing', 'waiting for a newer template to be observed');
    const note = unknownContainerNote(awaited, templateOf(rollout, workload));
    return { ...say('underWay', 'Progressing', `waiting for ${ours}${note}`), notBegun: true };
  };

  const kinds: RelatedKind[] = options.checksPods ? ['replicaSets', 'pods'] : [];
  if (options.once) {
    const rollout = await client.get<Rollout>(rolloutTarget(named));
    const related = await readRelated(client, named.namespace, kinds);
    yield judge(rollout, { ...related, workload: await readWorkload(client, rollout) });
    return;
  }
  for await (const { object, related } of followObject<Rollout>(client, rolloutTarget(named), kinds, options)) {
    const report = await judge(object, related);
    if (options.followsOn && report.outcome === 'healthy') [awaited, wasSeen] = [undefined, false];
    yield report;
  }
}
