// One revision: what changed, its pods, and what was measured.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type ConfigChange, nameConfigChange } from '../cli/view/config-changes.ts';
import type { Change } from '../cli/view/history.ts';
import type { PodDetail, RevisionDetail } from '../cli/view/rollout-detail.ts';
import { Run } from './analysis.tsx';
import { Badge, toneOfPhase, type Tone } from './status.tsx';
import { Ago, TimeLeft } from './time.tsx';

const POD_TONES: Readonly<Record<PodDetail['health'], Tone>> = {
  failing: 'bad',
  progressing: 'warn',
  leaving: 'quiet',
  ready: 'good',
};
const POD_ORDER = Object.keys(POD_TONES);
const FIRST_PODS = 8;

function Container({ container }: { container: PodDetail['containers'][number] }): VNode {
  const { name, role, ready, state, reason, exitCode, restarts } = container;
  const done = role === 'init' && exitCode === 0;
  const starting = ['PodInitializing', 'ContainerCreating', undefined].includes(reason);
  const unready = state === 'running' ? (role === 'init' ? 'running' : 'not ready') : starting ? 'waiting' : reason;
  const tone = done ? 'quiet' : ready ? 'good' : state === 'running' ? 'warn' : starting ? 'quiet' : 'bad';
  return (
    <li class={`chip ${tone}`}>
      <small>{role}</small> <strong>{name}</strong> {done ? 'done' : ready ? 'ready' : unready}
      {restarts > 0 && ` ↻${restarts}`}
    </li>
  );
}

function Pods({ pods }: { pods: readonly PodDetail[] }): VNode {
  const [all, setAll] = useState(false);
  const sorted = pods.toSorted((a, b) => POD_ORDER.indexOf(a.health) - POD_ORDER.indexOf(b.health));
  return (
    <ul class="pods">
      {sorted.slice(0, all ? undefined : FIRST_PODS).map((pod) => (
        <li key={pod.name} class={POD_TONES[pod.health]}>
          <span>
            <code>{pod.name}</code>
            <small>
              {pod.status} · {pod.ready} ready · <Ago at={pod.createdAt} />
            </small>
          </span>
          <ul class="chips">
            {pod.containers.map((it) => (
              <Container key={it.name} container={it} />
            ))}
          </ul>
          {pod.problem && <p class="problem">{pod.problem}</p>}
        </li>
      ))}
      {!all && pods.length > FIRST_PODS && (
        <li>
          <button onClick={() => setAll(true)}>Show all {pods.length} pods</button>
        </li>
      )}
    </ul>
  );
}

const show = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));

function Diff({ changes, config }: { changes: readonly Change[]; config: readonly ConfigChange[] }): VNode {
  return (
    <div class="diff">
      {changes.map(({ path, from, to }) => (
        <div key={path}>
          <span>{path}</span>
          {from != null && <del class="bad">{show(from)}</del>}
          {to != null && <ins class="good">{show(to)}</ins>}
        </div>
      ))}
      {config.map((it) => (
        <div key={nameConfigChange(it)}>
          <span>{nameConfigChange(it)}</span>
          {it.change === 'removed' ? <del class="bad">removed</del> : <ins class="good">{it.change}</ins>}
        </div>
      ))}
    </div>
  );
}

interface Props {
  readonly revision: RevisionDetail;
  readonly present: boolean;
  /** Its buttons. */
  readonly children: ComponentChildren;
}

export function Revision({ revision, present, children }: Props): VNode {
  const { replicaSets, changes = [], changeCause, previous, experiments, runs, proven, rejection } = revision;
  const { configChanges = [] } = revision;
  const count = changes.length + configChanges.length;
  const [own] = replicaSets;
  return (
    <section class="card revision" aria-label={`Revision ${revision.revision}`}>
      <header>
        <h2>Revision {revision.revision}</h2>
        {own?.tags.map((tag) => (
          <Badge key={tag} tone={tag === 'stable' || tag === 'active' ? 'good' : 'busy'}>
            {tag}
          </Badge>
        ))}
        {rejection && <Badge tone="bad">rejected</Badge>}
        {proven && !own?.tags.includes('stable') && <Badge tone="quiet">was stable</Badge>}
        <span class="muted">
          {own && (own.desired === 0 ? 'scaled down' : `${own.available} of ${own.desired} available`)}
          {own?.scaleDownAt && own.desired > 0 && (
            <>
              {' '}
              · scales down, <TimeLeft until={Date.parse(own.scaleDownAt)} />
            </>
          )}
        </span>
        {children}
      </header>
      <p class="muted">
        <code>
          {own?.containers
            .filter(({ role }) => role === 'app')
            .map(({ image }) => image)
            .join(', ')}
        </code>
        {changeCause && ` · ${changeCause}`}
      </p>
      {rejection && (rejection.by ?? rejection.why) && (
        <p class="muted">
          Rejected{rejection.by && ` by ${rejection.by}`}
          {rejection.why && `: ${rejection.why}`}
        </p>
      )}
      {own?.message && <p class="note bad">{own.message}</p>}
      {count > 0 && (
        <details open={present}>
          <summary>
            {count} {count === 1 ? 'change' : 'changes'} from revision {previous}
          </summary>
          <Diff changes={changes} config={configChanges} />
        </details>
      )}
      <Pods pods={replicaSets.flatMap(({ pods }) => pods)} />
      {experiments.map(({ name, status, message, endsAt }) => (
        <p key={name}>
          Experiment <code>{name}</code> <Badge tone={toneOfPhase(status)}>{status}</Badge>{' '}
          {endsAt && <TimeLeft until={Date.parse(endsAt)} />} {message}
        </p>
      ))}
      {runs.map((run) => (
        <Run key={run.name} run={run} open={present} />
      ))}
    </section>
  );
}
