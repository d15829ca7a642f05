// How far a release is: its traffic, steps and events.
import type { VNode } from 'preact';
import type { EventView, RolloutDetail } from '../cli/view/rollout-detail.ts';
import type { Share, TrafficView } from '../cli/view/traffic.ts';
import { STANDINGS, type Tone } from './status.tsx';
import { Ago, TimeLeft } from './time.tsx';

const SOURCES = {
  router: 'As set on the traffic router',
  pods: 'By share of the ready pods',
  service: 'By the active Service',
};

const TONES: Readonly<Record<Share['role'], Tone>> = {
  stable: 'good',
  canary: 'busy',
  new: 'busy',
  superseded: 'warn',
  experiment: 'ask',
};

export function Traffic({ traffic: { shares, by, unknown, services } }: { traffic: TrafficView }): VNode {
  const toneOf = ({ role, unserved }: Share): Tone => (unserved ? 'bad' : TONES[role]);
  return (
    <section class="card" aria-label="Traffic">
      <h2>Traffic</h2>
      <div class="shares">
        {unknown && <strong class="quiet">Unknown</strong>}
        {shares.map((share) => (
          <span class={toneOf(share)}>
            <strong>{Number(share.percent.toFixed(2))}%</strong> {share.role}
            <small>
              {share.revision !== undefined && `Revision ${share.revision}`}
              {share.unserved && ', with no pod available'}
            </small>
          </span>
        ))}
      </div>
      <div class="split">
        {shares.map((share) => (
          <i class={toneOf(share)} style={{ flexGrow: share.percent }} />
        ))}
      </div>
      <small>{unknown ?? SOURCES[by]}</small>
      {services.map(({ role, name, revision }) => (
        <p key={role}>
          {role} Service <code>{name}</code>
          {revision !== undefined && <small>Selects revision {revision}</small>}
        </p>
      ))}
    </section>
  );
}

export function Steps({ detail }: { detail: RolloutDetail }): VNode | null {
  const { steps, seen, aborted, pauseEndsAt, standing } = detail;
  if (steps.length === 0) return null;
  const { tone, label } = STANDINGS[standing];
  return (
    <section class="card" aria-label="Steps">
      <h2>Steps</h2>
      <ol class="steps">
        {steps.map((step, index) => {
          const [done, current] = [!aborted && index < seen.step, !aborted && !detail.stopped && index === seen.step];
          return (
            <li key={index} class={current ? tone : done ? 'good' : 'quiet'} aria-current={current && 'step'}>
              <span class="mark">{done ? '✓' : index + 1}</span>
              <span>
                {step}
                {current && <small>{pauseEndsAt === undefined ? label : <TimeLeft until={pauseEndsAt} />}</small>}
              </span>
            </li>
          );
        })}
      </ol>
    </section>
  );
}

export function Events({ events }: { events: readonly EventView[] }): VNode {
  return (
    <section class="card" aria-label="Events">
      <h2>Events</h2>
      {events.length === 0 && <p class="muted">None lately.</p>}
      <ul class="events" tabIndex={0}>
        {events.map(({ id, at, warning, reason, message, count, about }) => (
          <li key={id} class={warning ? 'warn' : 'quiet'}>
            <Ago at={at} />
            <strong>
              {reason}
              {count > 1 && ` ×${count}`}
            </strong>
            <span>
              {about && `${about}: `}
              {message}
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
