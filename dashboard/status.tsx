// A Rollout's state in words and colours.
import type { ComponentChildren, VNode } from 'preact';
import type { RolloutRow, Standing } from '../cli/view/rollout-row.ts';
import { TimeLeft } from './time.tsx';

export type Tone = 'bad' | 'warn' | 'ask' | 'busy' | 'good' | 'quiet';

/** The most urgent first. */
export const STANDINGS: Readonly<Record<Standing, { readonly label: string; readonly tone: Tone }>> = {
  degraded: { label: 'Degraded', tone: 'bad' },
  held: { label: 'Held', tone: 'warn' },
  approval: { label: 'Needs approval', tone: 'ask' },
  frozen: { label: 'Frozen', tone: 'busy' },
  progressing: { label: 'Progressing', tone: 'busy' },
  group: { label: 'Waits for group', tone: 'busy' },
  paused: { label: 'Timed pause', tone: 'quiet' },
  atZero: { label: 'Scaled to zero', tone: 'quiet' },
  healthy: { label: 'Healthy', tone: 'good' },
};

const PHASES = new Map<string, Tone>([
  ['Successful', 'good'],
  ['Failed', 'bad'],
  ['Error', 'bad'],
  ['Inconclusive', 'warn'],
]);
export const toneOfPhase = (phase: string): Tone => PHASES.get(phase) ?? 'busy';

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StandingBadge({ standing }: { standing: Standing }): VNode {
  return <Badge tone={STANDINGS[standing].tone}>{STANDINGS[standing].label}</Badge>;
}

export const strategyOf = ({ strategy }: RolloutRow): string =>
  strategy === 'BlueGreen' ? 'Blue-green' : (strategy ?? '');

export function Why({ row: { why, pauseEndsAt } }: { row: RolloutRow }): VNode {
  return (
    <>
      {why}
      {pauseEndsAt !== undefined && (
        <>
          , <TimeLeft until={pauseEndsAt} />
        </>
      )}
    </>
  );
}
