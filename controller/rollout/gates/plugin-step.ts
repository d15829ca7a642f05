// The gate of a `plugin` step, and the calls that end a plugin's work after an abort or a full promotion.
//
// Each operation of a step has one entry in status. The entry is stored before the first call, and a result is stored
// before it counts. So a call never overtakes an abort, and a controller that dies repeats a call and never skips one.
import { jsonEqual } from '../../api/json.ts';
import { answerTo, normal, type PlannedEvent, type Question, warning } from '../../api/plan.ts';
import type { Release } from '../../api/release/release.ts';
import { formatDuration, formatTime, parseDuration, parseTime } from '../../api/time.ts';
import type { PluginStep, StepPluginStatus } from '../../api/types.ts';
import type { StepCall, StepOutcome } from '../../clients/plugins/step-calls.ts';
import type { Effects } from '../observe/effects.ts';
import { rolloutForPlugins } from '../observe/for-plugins.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { isHalted } from '../release/state.ts';
import { blocked, failed, type Gate, passed, waiting, withEffects } from './gate.ts';

export interface StepPluginQuestion extends Question, StepCall {
  readonly kind: 'stepPlugin';
}

type Entry = StepPluginStatus;

const SHORTEST_BACKOFF_MS = 10_000;
const DEFAULT_BACKOFF_MS = 30_000;
/** An abort or a termination that gets no reply is given up after this long. */
const ENDING_PATIENCE_MS = 600_000;

const titleOf = ({ index, name }: Entry): string => `Step Plugin ${index + 1} (${name})`;
const isOver = ({ phase, disabled }: Entry): boolean =>
  disabled === true || phase === 'Successful' || phase === 'Failed';
const isOwed = ({ operation, phase }: Entry): boolean => operation !== 'Run' && phase === 'Running';

function withEntry<State extends Release>(release: State, entry: Entry): State {
  const entries = release.pluginSteps ?? [];
  const at = entries.findIndex((it) => it.index === entry.index && it.operation === entry.operation);
  return { ...release, pluginSteps: at < 0 ? [...entries, entry] : entries.with(at, entry) };
}

function isStored({ stored }: ObservedRollout, entry: Entry): boolean {
  return stored.canary?.stepPluginStatuses?.some((it) => jsonEqual(it, entry)) ?? false;
}

function afterCall(before: Entry, outcome: StepOutcome, now: number): Entry {
  const { index, name, operation, startedAt, status } = before;
  const call = { index, name, operation, startedAt, updatedAt: formatTime(now) };
  if (outcome.kind === 'disabled') return { ...call, disabled: true };

  const isRun = operation === 'Run';
  const executions = (before.executions ?? 0) + 1;
  const finishedAt = formatTime(now);
  const after = (ms: number): Partial<Entry> => (isRun ? { backoff: formatDuration(ms) } : { finishedAt });
  const error = (message: string): Entry => ({
    ...{ ...call, executions, status, phase: 'Error', message },
    ...after(DEFAULT_BACKOFF_MS),
  });
  if (outcome.kind === 'error') return error(outcome.message);

  const { phase = isRun ? before.phase : 'Successful', message, requeueMs } = outcome;
  const result = { ...call, executions, phase, message, status: isRun ? outcome.status : undefined };
  if (phase === 'Successful' || phase === 'Failed') return { ...result, finishedAt };
  if (phase !== 'Running') return error(message ?? `it returned the phase "${phase}"`);
  if (!isRun) return { ...result, phase: 'Failed', message: `${operation} may not return Running`, finishedAt };
  return { ...result, ...after(requeueMs > SHORTEST_BACKOFF_MS ? requeueMs : DEFAULT_BACKOFF_MS) };
}

function transitionEvents(before: Entry, after: Entry): PlannedEvent[] {
  if (after.phase === undefined || (after.phase === before.phase && before.executions)) return [];
  const event = after.phase === 'Failed' || after.phase === 'Error' ? warning : normal;
  const detail = after.message ? `: ${after.message}` : '';
  return [event('StepPluginTransition', `${titleOf(after)} ${after.operation} is ${after.phase}${detail}`)];
}

interface Turn {
  readonly entry: Entry;
  readonly effects: Effects;
  /** Why the plugin gave no reply. It is asked again. */
  readonly silence?: string;
}

/** Makes the entry's next call when that is due, and takes in the reply. */
function takeTurn(observed: ObservedRollout, entry: Entry, step: PluginStep): Turn {
  const { snapshot, now } = observed;
  const { index, operation, startedAt, updatedAt, backoff = '', executions = 0, status } = entry;
  const due = (parseTime(updatedAt) ?? 0) + (parseDuration(backoff) ?? 0);
  if (backoff !== '' && now < due) return { entry, effects: { wakeAt: due } };

  const question: StepPluginQuestion = {
    kind: 'stepPlugin',
    key: `stepPlugin/${index}/${operation}/${startedAt}/${executions}`,
    operation: operation as StepCall['operation'],
    rollout: rolloutForPlugins(observed),
    step,
    status,
  };
  const effects = { questions: [question] };
  const answer = answerTo<StepOutcome>(snapshot, question);
  if (answer?.ok !== true) return { entry, effects, silence: answer?.message };
  const next = afterCall(entry, answer.value, answer.at);
  return { entry: next, effects: { ...effects, events: transitionEvents(entry, next) } };
}

export function pluginStepGate(observed: ObservedRollout, step: PluginStep | undefined): Gate {
  const { stored, current, now } = observed;
  return {
    check(release) {
      if (step === undefined) return passed(release);
      const entries = release.pluginSteps ?? [];
      // The work of an earlier attempt is undone first, or its Abort would hit this one's.
      const owed = entries.find(isOwed);
      if (owed) return waiting(release, 'measuring', { obstacle: `${titleOf(owed)} has yet to end its earlier work` });

      const index = release.stepIndex ?? 0;
      const entry = entries.find((it) => it.operation === 'Run' && it.index === index && it.name === step.name);
      if (entry !== undefined && isOver(entry)) {
        if (entry.phase !== 'Failed') return passed(release);
        return failed(release, { kind: 'plugin', detail: `${titleOf(entry)} failed: ${entry.message ?? ''}` });
      }
      if (isHalted(observed, release)) return waiting(release, 'paused');
      if (entry === undefined) {
        const first = { index, name: step.name, operation: 'Run', phase: 'Running', startedAt: formatTime(now) };
        const pluginSteps = entries.filter(({ operation }) => operation === 'Run');
        return waiting(withEntry({ ...release, pluginSteps }, first), 'measuring');
      }

      const isStoredStep = stored.currentPodHash === current.hash && stored.currentStepIndex === index;
      if (!isStoredStep || !isStored(observed, entry)) return waiting(release, 'measuring');
      const turn = takeTurn(observed, entry, step);
      const next = withEntry(release, turn.entry);
      const said = `${titleOf(entry)}: ${turn.entry.message ?? turn.entry.phase}`;
      const obstacle = turn.silence ?? (turn.entry.phase === 'Error' ? said : undefined);
      const result = obstacle === undefined ? waiting(next, 'measuring') : blocked(next, 'StepPluginError', obstacle);
      return withEffects(result, turn.effects);
    },
  };
}

/** An abort owes `Abort` to each step that runs or has succeeded, and a promotion `Terminate` to each that runs. */
function withOwedCalls({ settings, now }: ObservedRollout, release: Release): Release {
  if (release.kind === 'progressing') return release;
  const entries = release.pluginSteps ?? [];
  const operation = release.kind === 'aborted' ? 'Abort' : 'Terminate';
  const isEnded = ({ index }: Entry): boolean =>
    entries.some((it) => it.index === index && (it.operation === operation || it.operation === 'Abort'));
  const runs = ({ phase }: Entry): boolean =>
    phase === 'Running' || (phase === 'Error' && settings.policy.endsErroredPluginSteps);
  return entries
    .filter((it) => it.operation === 'Run' && !isEnded(it))
    .filter((it) => runs(it) || (it.phase === 'Successful' && operation === 'Abort'))
    .sort((a, b) => b.index - a.index)
    .map(({ index, name, status }) => ({
      index,
      name,
      operation,
      phase: 'Running',
      startedAt: formatTime(now),
      status,
    }))
    .reduce<Release>(withEntry, release);
}

/** Makes those calls one at a time, the last step first. Neither the abort nor the promotion waits for them. */
export function endPluginSteps(observed: ObservedRollout, before: Release): { release: Release; effects?: Effects } {
  const { rollout, now } = observed;
  const release = withOwedCalls(observed, before);
  const entry = release.pluginSteps?.find(isOwed);
  if (entry === undefined || !isStored(observed, entry)) return { release };

  const giveUp = (message: string): Turn => {
    const next = afterCall(entry, { kind: 'error', message }, now);
    return { entry: next, effects: { events: transitionEvents(entry, next) } };
  };
  const step = rollout.spec.strategy?.canary?.steps?.[entry.index]?.plugin;
  const tried = step?.name === entry.name ? takeTurn(observed, entry, step) : giveUp('the step has been removed');
  const isLate = now > (parseTime(entry.startedAt) ?? 0) + ENDING_PATIENCE_MS;
  const turn = tried.silence !== undefined && isLate ? giveUp(tried.silence) : tried;
  const notices = turn.silence === undefined ? [] : [warning('StepPluginError', turn.silence)];
  return { release: withEntry(release, turn.entry), effects: { ...turn.effects, notices } };
}
