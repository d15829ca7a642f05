// The part of the dialog that says what a return to an earlier revision changes, and how fast.
import type { VNode } from 'preact';
import type { Action } from '../cli/dashboard-server/protocol.ts';
import type { AfterUndo } from '../cli/view/going-back.ts';
import type { RolloutDetail } from '../cli/view/rollout-detail.ts';

type Return = Extract<Action, { toRevision: number }>;

const AFTER_UNDO: Readonly<Record<AfterUndo, string>> = {
  gates: 'It is released like a new revision: every step, pause and analysis will run.',
  isStable: 'No step will run, since it is the stable revision.',
  inRollbackWindow: 'No step will run, since it is inside the rollback window.',
  stillUp: 'No step will run, since its pods are still up from when it was active.',
  staysAborted: 'It was rejected, so it stays aborted until you retry. Then every step will run.',
  dependsOnWindow: 'Every step will run, unless it is inside the rollback window.',
};

interface Props {
  readonly action: Return;
  readonly detail: RolloutDetail;
  readonly onChange: (action: Return) => void;
}

export function RollBack({ action, detail, onChange }: Props): VNode {
  const { toRevision, verb } = action;
  const target = detail.revisions.find(({ revision }) => revision === toRevision);
  const [now, then] = [detail.containers, target?.replicaSets[0]?.containers ?? []];
  const containers = new Map([...now, ...then].map((it) => [it.name, it.role]));
  return (
    <>
      <div class="diff" role="group" aria-label="Images">
        {[...containers].map(([name, role]) => {
          const [from, to] = [now, then].map((list) => list.find((it) => it.name === name)?.image);
          return (
            <div key={name}>
              <span>
                {name} ({role}){from === to && `: ${to}, unchanged`}
              </span>
              {from !== to && from && <del class="bad">{from}</del>}
              {from !== to && to && <ins class="good">{to}</ins>}
            </div>
          );
        })}
      </div>
      {!target?.rejection && !target?.isUntried && toRevision !== detail.seen.revision && (
        <label class="check">
          <input
            type="checkbox"
            checked={verb === 'rollback'}
            onChange={(event) => onChange({ toRevision, verb: event.currentTarget.checked ? 'rollback' : 'undo' })}
          />
          Go back at once, and reject revision {detail.seen.revision}
        </label>
      )}
      <p>
        {verb === 'rollback' ? 'No step, pause or analysis will run.' : AFTER_UNDO[target?.afterUndo ?? 'gates']}
        {verb === 'rollback' && !target?.proven && ` Revision ${toRevision} is not known to have been stable.`}
      </p>
    </>
  );
}
