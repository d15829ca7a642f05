// Who did what to each revision, the latest first.
import type { VNode } from 'preact';
import type { TimelineEntry, TimelineEvent } from '../controller/api/release/timeline.ts';
import type { Tone } from './status.tsx';
import { Ago } from './time.tsx';

const EVENTS: Readonly<Record<TimelineEvent, readonly [label: string, tone: Tone]>> = {
  started: ['Started', 'busy'],
  stepsChanged: ['Steps edited', 'busy'],
  stepCompleted: ['Step completed', 'quiet'],
  stepSkipped: ['Step skipped', 'warn'],
  paused: ['Paused', 'quiet'],
  approved: ['Approved', 'ask'],
  cutoverApproved: ['Ready to switch', 'quiet'],
  gatesSkipped: ['All steps skipped', 'warn'],
  promoted: ['Became stable', 'good'],
  aborted: ['Aborted', 'bad'],
  retried: ['Retried', 'busy'],
  analysisRetried: ['Analysis retried', 'busy'],
  freezeIgnored: ['Freeze ignored', 'warn'],
  superseded: ['Superseded', 'quiet'],
  rolledBack: ['Rolled back', 'bad'],
  restored: ['Restored', 'good'],
  pausedByUser: ['Paused by hand', 'ask'],
  resumed: ['Resumed', 'ask'],
  podsRestarted: ['Pods restarted', 'quiet'],
};

export function Timeline({ entries }: { entries: readonly TimelineEntry[] }): VNode {
  return (
    <section class="card" aria-label="Timeline">
      <h2>Timeline</h2>
      {entries.length === 0 && <p class="muted">Nothing is on record yet.</p>}
      <ol class="timeline" tabIndex={0}>
        {entries.toReversed().map(({ sequence, hash, at, revision, event, step, by, why }) => {
          // The record can be edited by hand, or come from a newer controller.
          const [label, tone] = Object.hasOwn(EVENTS, event) ? EVENTS[event] : [event, 'quiet'];
          return (
            <li key={`${hash}/${sequence}`} class={tone}>
              <strong>{label}</strong>
              {by && ` by ${by}`}
              {why && !/^(CanaryPauseStep|BlueGreenPause)$/.test(why) && <p>{why}</p>}
              <small>
                Revision {revision}
                {step !== undefined && `, step ${step + 1}`} · <Ago at={at} />
              </small>
            </li>
          );
        })}
      </ol>
    </section>
  );
}
