// Asks before an action, and sends it for the state that was on screen when the user chose it.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Action, ActionRequest } from '../cli/dashboard-server/protocol.ts';
import type { OperationResult } from '../cli/operations/operation.ts';
import type { RolloutDetail } from '../cli/view/rollout-detail.ts';
import { Refused, requestJson, Unauthorized } from './api.ts';
import { RollBack } from './roll-back.tsx';
import { showToast } from './toasts.tsx';
import { sentence } from './words.ts';

export const LABELS: Readonly<Record<Action['verb'], string>> = {
  promote: 'Promote',
  promoteFull: 'Promote fully',
  skipStep: 'Skip step',
  ignoreFreeze: 'Ignore freeze',
  pause: 'Pause',
  resume: 'Resume',
  abort: 'Abort',
  retry: 'Retry',
  restart: 'Restart',
  undo: 'Roll back',
  rollback: 'Roll back',
  setImage: 'Set image',
};

const OUTCOMES: Readonly<Record<Action['verb'], string>> = {
  promote: 'was promoted',
  promoteFull: 'was fully promoted',
  skipStep: 'skips the step',
  ignoreFreeze: 'goes on despite the freeze',
  pause: 'was paused',
  resume: 'was resumed',
  abort: 'was aborted',
  retry: 'is being retried',
  restart: 'restarts its pods',
  undo: 'has the template of revision',
  rollback: 'was rolled back to revision',
  setImage: 'has the new image',
};

export interface Proposal {
  readonly action: Action;
  readonly detail: RolloutDetail;
}

function promotionEffect({ steps, seen, strategy }: RolloutDetail): string {
  const [step, next = 'the full release'] = steps.slice(seen.step);
  if (strategy === 'BlueGreen') return 'Lifts the pause, so that the active Service can switch to this revision.';
  return `${seen.paused ? 'Ends' : 'Skips'} step ${seen.step + 1} (${step}). Next: ${next}.`;
}

function effectOf({ action, detail }: Proposal): string {
  switch (action.verb) {
    case 'promote':
    case 'skipStep':
      return promotionEffect(detail);
    case 'promoteFull':
      return 'Skips every remaining step, pause and analysis, and sends all traffic to this revision.';
    case 'pause':
      return 'Holds the release where it is, until it is resumed.';
    case 'resume':
      return 'Lifts the pause that was set by hand. It approves no step.';
    case 'ignoreFreeze':
      return 'Lets this revision take its steps during the freeze. It approves no step.';
    case 'abort':
      return 'Sends all traffic back to the stable revision. The template stays as it is.';
    case 'retry':
      return detail.seen.inconclusive
        ? 'Runs the inconclusive analysis or experiment again. It approves no step.'
        : 'Starts the aborted release again from its beginning.';
    case 'restart':
      return 'Replaces every pod, a few at a time, without a new revision.';
    case 'undo':
    case 'rollback':
      return `Puts back the whole pod template of revision ${action.toRevision}, with these images:`;
    case 'setImage':
      return `Changes the image of “${action.container}”, which starts a new release.`;
  }
}

/** The server's own message is in the words that scripts expect. */
function outcomeOf(action: Action, name: string, { unchanged, notes = [] }: OperationResult): string {
  if (unchanged)
    return `Nothing changed: ${name} already has that ${action.verb === 'setImage' ? 'image' : 'template'}.`;
  const revision = 'toRevision' in action ? ` ${action.toRevision}` : '';
  return [`${name} ${OUTCOMES[action.verb]}${revision}.`, ...notes.map(sentence)].join(' ');
}

function failureOf(error: Error): string {
  const refused = error instanceof Unauthorized || (error instanceof Refused && error.status < 500);
  if (refused) return `Refused: ${error.message}`;
  const cause = error instanceof Refused ? ` (${error.message})` : '';
  return `No answer came${cause}. See whether it was done before you try again.`;
}

export function Confirm({ proposal, onClose }: { proposal: Proposal; onClose: () => void }): VNode {
  const { detail } = proposal;
  const dialog = useRef<HTMLDialogElement>(null);
  const [action, setAction] = useState(proposal.action);
  const [reason, setReason] = useState('');
  const [sending, setSending] = useState(false);
  const [failure, setFailure] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = (event: Event): void => {
    event.preventDefault();
    setSending(true);
    setFailure(undefined);
    // A request cannot be called back, so its outcome must reach the user even if the dialog is gone by then.
    const [id, title] = [Symbol(), `${LABELS[action.verb]}: ${detail.name}.`];
    showToast(id, { state: 'sending', text: `${title} Sending…` });
    const body = JSON.stringify({ ...action, reason, seen: detail.seen } satisfies ActionRequest);
    requestJson<OperationResult>(`rollouts/${detail.key}`, { method: 'POST', body }).then(
      (result) => {
        dialog.current?.close();
        showToast(id, { state: 'done', text: outcomeOf(action, detail.name, result) });
      },
      (error: Error) => {
        setSending(false);
        setFailure(failureOf(error));
        showToast(id, dialog.current?.open ? undefined : { state: 'failed', text: `${title} ${failureOf(error)}` });
      },
    );
  };
  const choose = (name: string): void =>
    setAction({
      verb: 'setImage',
      container: name,
      image: detail.containers.find((it) => it.name === name)?.image ?? '',
    });
  const grave = ['abort', 'skipStep', 'promoteFull', 'ignoreFreeze'].includes(action.verb);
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
        {['promote', 'skipStep', 'promoteFull'].includes(action.verb) &&
          detail.holds.map((hold) => (
            <p key={hold} class="note warn">
              Still held: {hold}
            </p>
          ))}
        {'toRevision' in action && <RollBack action={action} detail={detail} onChange={setAction} />}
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
        <label>
          Reason, for the timeline
          <input
            maxLength={1000}
            required={action.verb === 'ignoreFreeze'}
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
        </label>
        {sending && <p class="note busy">It has been sent, and closing this does not call it back.</p>}
        {failure && (
          <p class="note bad" role="alert">
            {failure}
          </p>
        )}
        <div class="controls">
          <button type="button" onClick={() => dialog.current?.close()}>
            {sending ? 'Close' : 'Cancel'}
          </button>
          <button class={grave ? 'primary danger' : 'primary'} disabled={sending}>
            {sending ? 'Sending…' : LABELS[action.verb]}
          </button>
        </div>
      </form>
    </dialog>
  );
}
