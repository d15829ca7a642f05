import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Action, DetailMessage } from '../cli/dashboard-server/protocol.ts';
import type { OperationResult } from '../cli/operations/operation.ts';
import type { RolloutDetail } from '../cli/view/rollout-detail.ts';
import { Confirm, LABELS, type Proposal } from './confirm.tsx';
import { Frame } from './frame.tsx';
import { isCurrent, useStream } from './live.ts';
import { PageLink } from './navigation.tsx';
import { Events, Steps, Traffic } from './progress.tsx';
import { Revision } from './revision.tsx';
import { StandingBadge, STANDINGS, Why } from './status.tsx';

/** The actions that would have an effect in the Rollout's current state. */
function actionsFor(detail: RolloutDetail): Action[] {
  const { standing, updating, aborted, pausedByUser, seen, steps } = detail;
  const [first] = detail.containers;
  const running = updating && !aborted;
  const offered: (Action | false | undefined)[] = [
    (pausedByUser || (running && standing !== 'atZero' && (seen.paused || seen.step < steps.length))) && {
      verb: 'promote',
    },
    aborted && { verb: 'retry' },
    running && { verb: 'promoteFull' },
    running && !pausedByUser && { verb: 'pause' },
    running && { verb: 'abort' },
    { verb: 'restart' },
    first && { verb: 'setImage', container: first.name, image: first.image },
  ];
  return offered.filter((action) => typeof action === 'object');
}

function Reason({ detail }: { detail: RolloutDetail }): VNode | null {
  const { holds, standing, message } = detail;
  if (holds.length > 0 && standing !== 'degraded') {
    const held = standing === 'held';
    return (
      <p class={`note ${held ? 'warn' : 'busy'}`}>
        <strong>{held ? 'Held:' : 'Waiting for pods:'}</strong> {holds.join('; ')}
      </p>
    );
  }
  return message ? (
    <p class={`note ${STANDINGS[standing].tone}`}>
      <Why row={detail} />
    </p>
  ) : null;
}

export function DetailPage({ rolloutKey }: { rolloutKey: string }): VNode {
  const [{ detail, problem }, setMessage] = useState<DetailMessage>({ type: 'detail' });
  const [proposal, setProposal] = useState<Proposal>();
  const [result, setResult] = useState<OperationResult>();
  const link = useStream(`rollouts/${rolloutKey}`, setMessage);
  const [namespace, name = ''] = rolloutKey.split('/');

  const button = (action: Action): VNode | null => {
    if (detail === undefined || link.pulse?.readOnly) return null;
    const leads = action.verb === 'retry' || (action.verb === 'promote' && detail.seen.paused);
    const propose = (): void => {
      setResult(undefined);
      setProposal({ action, detail });
    };
    return (
      <button
        key={action.verb}
        class={leads ? 'primary' : action.verb === 'abort' ? 'danger' : ''}
        disabled={!isCurrent(link)}
        onClick={propose}
      >
        {LABELS[action.verb]}
      </button>
    );
  };
  return (
    <Frame link={link} title={name}>
      <nav class="muted" aria-label="Breadcrumb">
        <PageLink to="">Rollouts</PageLink> / <PageLink to={`?namespace=${namespace}`}>{namespace}</PageLink>
      </nav>
      <div class="heading">
        <div>
          <h1>
            {name} {detail && <StandingBadge standing={detail.standing} />}
          </h1>
          {detail && (
            <p class="muted">
              {detail.strategy === 'BlueGreen' ? 'Blue-green' : detail.strategy} · revision {detail.seen.revision} ·{' '}
              {detail.replicas.available} of {detail.replicas.desired} pods available, {detail.replicas.updated} updated
            </p>
          )}
        </div>
        <div class="controls">{detail && actionsFor(detail).map(button)}</div>
      </div>
      {problem && <p class="note warn">{problem}</p>}
      {!detail && !problem && <p class="empty">Loading…</p>}
      {detail && <Reason detail={detail} />}
      {detail && (
        <div class="columns">
          <div>
            <Traffic detail={detail} />
            <Steps detail={detail} />
          </div>
          <div>
            {detail.revisions.map((revision) => {
              const present = revision.revision === detail.seen.revision;
              const canReturn =
                revision.replicaSets.length > 0 &&
                revision.revision > 0 &&
                (!present || detail.seen.invalidGeneration !== undefined);
              return (
                <Revision key={revision.revision} revision={revision} present={present}>
                  {canReturn && button({ verb: 'undo', toRevision: revision.revision })}
                </Revision>
              );
            })}
            <Events events={detail.events} />
          </div>
        </div>
      )}
      {proposal && <Confirm proposal={proposal} onClose={() => setProposal(undefined)} onDone={setResult} />}
      <div role="status">
        {result && (
          <p class="toast">
            {[result.message, ...(result.notes ?? [])].join('. ')}
            <button class="plain" aria-label="Dismiss" onClick={() => setResult(undefined)}>
              ×
            </button>
          </p>
        )}
      </div>
    </Frame>
  );
}
