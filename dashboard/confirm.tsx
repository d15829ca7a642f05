// Asks before an action, and sends it for the state that was on screen when the user chose it.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Action } from '../cli/dashboard-server/protocol.ts';
import type { OperationResult } from '../cli/operations/operation.ts';
import type { RolloutDetail } from '../cli/view/rollout-detail.ts';
import { sendAction } from './api.ts';

export const LABELS: Readonly<Record<Action['verb'], string>> = {
  promote: 'Promote',
  promoteFull: 'Promote fully',
  pause: 'Pause',
  abort: 'Abort',
  retry: 'Retry',
  restart: 'Restart',
  undo: 'Roll back',
  setImage: 'Set image',
};

export interface Proposal {
  readonly action: Action;
  readonly detail: RolloutDetail;
}

function promotionEffect({ steps, seen, pausedByUser, strategy }: RolloutDetail): string {
  const [step, next = 'the full release'] = steps.slice(seen.step);
  if (pausedByUser) return 'Lifts the manual pause, and any pause that the release itself is in.';
  if (strategy === 'BlueGreen') return 'Lifts the pause, so that the active Service can switch to this revision.';
  return `${seen.paused ? 'Ends' : 'Skips'} step ${seen.step + 1} (${step}). Next: ${next}.`;
}

function effectOf({ action, detail }: Proposal): string {
  switch (action.verb) {
    case 'promote':
      return promotionEffect(detail);
    case 'promoteFull':
      return 'Skips every remaining step, pause and analysis, and sends all traffic to this revision.';
    case 'pause':
      return 'Holds the release where it is, until it is promoted.';
    case 'abort':
      return 'Sends all traffic back to the stable revision. The template stays as it is.';
    case 'retry':
      return 'Starts the aborted release again from its beginning.';
    case 'restart':
      return 'Replaces every pod, a few at a time, without a new revision.';
    case 'undo':
      return `Puts back the pod template of revision ${action.toRevision}, as a new revision.`;
    case 'setImage':
      return `Changes the image of “${action.container}”, which starts a new release.`;
  }
}

interface Props {
  readonly proposal: Proposal;
  readonly onClose: () => void;
  readonly onDone: (result: OperationResult) => void;
}

export function Confirm({ proposal, onClose, onDone }: Props): VNode {
  const { detail } = proposal;
  const dialog = useRef<HTMLDialogElement>(null);
  const [action, setAction] = useState(proposal.action);
  const [sending, setSending] = useState(false);
  const [failure, setFailure] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = (event: Event): void => {
    event.preventDefault();
    setSending(true);
    sendAction(detail.key, { ...action, seen: detail.seen }).then(
      (result) => {
        dialog.current?.close();
        onDone(result);
      },
      (error: Error) => {
        setSending(false);
        setFailure(
          error instanceof TypeError
            ? 'No answer came. See whether it was done before you try again.'
            : `Refused: ${error.message}`,
        );
      },
    );
  };
  const choose = (name: string): void =>
    setAction({
      verb: 'setImage',
      container: name,
      image: detail.containers.find((it) => it.name === name)?.image ?? '',
    });
  const grave = action.verb === 'abort' || action.verb === 'promoteFull';
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="question">
      <form onSubmit={submit}>
        <h2 id="question">
          {LABELS[action.verb]}: {detail.name}
        </h2>
        <p class="muted">
          {detail.namespace} · applies only while it is at revision {detail.seen.revision}
        </p>
        <p>{effectOf({ action, detail })}</p>
        {action.verb.startsWith('promote') &&
          detail.holds.map((hold) => (
            <p key={hold} class="note warn">
              Still held: {hold}
            </p>
          ))}
        {action.verb === 'setImage' && (
          <>
            <label>
              Container
              <select value={action.container} onChange={(event) => choose(event.currentTarget.value)}>
                {detail.containers.map(({ name, role }) => (
                  <option key={name} value={name}>
                    {name} ({role})
                  </option>
                ))}
              </select>
            </label>
            <label>
              Image
              <input
                required
                spellcheck={false}
                value={action.image}
                onInput={(event) => setAction({ ...action, image: event.currentTarget.value.trim() })}
              />
            </label>
          </>
        )}
        {failure && (
          <p class="note bad" role="alert">
            {failure}
          </p>
        )}
        <div class="controls">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button class={grave ? 'primary danger' : 'primary'} disabled={sending}>
            {LABELS[action.verb]}
          </button>
        </div>
      </form>
    </dialog>
  );
}
