import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Action, DetailMessage } from '../cli/dashboard-server/protocol.ts';
import type { RolloutDetail } from '../cli/view/rollout-detail.ts';
import { Confirm, LABELS, type Proposal } from './confirm.tsx';
import { Frame } from './frame.tsx';
import { Group } from './group.tsx';
import { isCurrent, useStream } from './live.ts';
import { Log } from './log.tsx';
import { listPlace, PageLink } from './navigation.tsx';
import { Events, Steps, Traffic } from './progress.tsx';
import { Revision } from './revision.tsx';
import { StandingBadge, STANDINGS, strategyOf, Why } from './status.tsx';
import { Timeline } from './timeline.tsx';

const isSuspended = ({ standing }: RolloutDetail): boolean => ['atZero', 'frozen', 'group'].includes(standing);

/** The actions that would have an effect in the Rollout's current state. */
function actionsFor(detail: RolloutDetail): Action[] {
  const { standing, updating, aborted, stopped, seen, steps, lastGoodRevision } = detail;
  const { pausedByUser, inconclusive } = seen;
  const [first] = detail.containers;
  const running = updating && !aborted && !stopped;
  const offered: (Action | false | undefined)[] = [
    pausedByUser && { verb: 'resume' },
    running && !pausedByUser && seen.paused && { verb: 'promote' },
    running && !isSuspended(detail) && !seen.paused && seen.step < steps.length && { verb: 'skipStep' },
    standing === 'frozen' && { verb: 'ignoreFreeze' },
    (aborted || stopped || inconclusive) && { verb: 'retry' },
    running && { verb: 'promoteFull' },
    running && !pausedByUser && { verb: 'pause' },
    updating && !aborted && { verb: 'abort' },
    lastGoodRevision !== undefined && { verb: 'rollback', toRevision: lastGoodRevision },
    { verb: 'restart' },
    first && { verb: 'setImage', container: first.name, image: first.image },
  ];
  return offered.filter((action) => typeof action === 'object');
}

/** Pods that are merely starting hold a release too, but only for a moment. */
const isStuck = ({ holds, standing }: RolloutDetail): boolean =>
  holds.length > 0 && (standing === 'held' || standing === 'degraded');

function Reason({ detail }: { detail: RolloutDetail }): VNode | null {
  const { holds, standing, why } = detail;
  const untold = holds.filter((hold) => !isSuspended(detail) && !why.toLowerCase().includes(hold.toLowerCase()));
  if (why === '' && untold.length === 0) return null;
  return (
    <div class={`note ${STANDINGS[standing].tone}`}>
      {untold.length > 0 && (
        <p>
          <strong>{standing === 'progressing' ? 'Waiting for pods:' : 'Held:'}</strong> {untold.join('; ')}
        </p>
      )}
      <Why row={detail} />
    </div>
  );
}

export function DetailPage({ rolloutKey }: { rolloutKey: string }): VNode {
  const [{ detail, problem, forbidden }, setMessage] = useState<DetailMessage>({ type: 'detail' });
  const [proposal, setProposal] = useState<Proposal>();
  const link = useStream(`rollouts/${rolloutKey}`, setMessage);
  const [namespace, name = ''] = rolloutKey.split('/');

  const button = (action: Action): VNode | null => {
    if (detail === undefined || link.pulse?.readOnly) return null;
    const leads = ['promote', 'resume', 'retry'].includes(action.verb);
    const lacks = forbidden?.[action.verb];
    return (
      <button
        key={action.verb}
        class={leads ? 'primary' : action.verb === 'abort' ? 'danger' : ''}
        disabled={!isCurrent(link) || forbidden === undefined || lacks !== undefined}
        title={lacks && `This needs the right to ${lacks}`}
        onClick={() => setProposal({ action, detail })}
      >
        {LABELS[action.verb]}
      </button>
    );
  };
  return (
    <Frame link={link} title={name}>
      <nav class="muted" aria-label="Breadcrumb">
        <PageLink to={listPlace.search}>Rollouts</PageLink> /{' '}
        <PageLink to={`?namespace=${namespace}`}>{namespace}</PageLink>
      </nav>
      <div class="heading">
        <div>
          <h1>
            {name} {detail && <StandingBadge standing={detail.standing} />}
          </h1>
          {detail && (
            <p class="muted">
              {strategyOf(detail)} · revision {detail.seen.revision} · pods: {detail.replicas.desired} desired,{' '}
              {detail.replicas.available} available, {detail.replicas.updated} on this revision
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
            {detail.group !== undefined && <Group namespace={namespace ?? ''} group={detail.group} />}
            <Traffic traffic={detail.traffic} />
            <Steps detail={detail} />
            <Timeline entries={detail.timeline} />
          </div>
          <div>
            {isStuck(detail) && <Log rolloutKey={rolloutKey} hold={detail.holds.join()} />}
            {detail.revisions.map((revision) => {
              const present = revision.revision === detail.seen.revision;
              const canReturn =
                revision.replicaSets.length > 0 &&
                revision.revision > 0 &&
                (!present || detail.seen.invalidGeneration !== undefined);
              return (
                <Revision key={revision.revision} revision={revision} present={present}>
                  {canReturn &&
                    button({ verb: revision.proven && !present ? 'rollback' : 'undo', toRevision: revision.revision })}
                </Revision>
              );
            })}
            <Events events={detail.events} />
          </div>
        </div>
      )}
      {proposal && <Confirm proposal={proposal} onClose={() => setProposal(undefined)} />}
    </Frame>
  );
}
