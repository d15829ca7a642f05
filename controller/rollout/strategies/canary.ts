// A canary's way through its steps.
import { normal } from '../../api/plan.ts';
import { parsePauseDuration, parseTime } from '../../api/time.ts';
import type { CanaryStep, CanaryStrategy, PauseStep } from '../../api/types.ts';
import { analysisGate, type Gate, hasTemplates } from '../gates/analysis.ts';
import { experimentGate, withoutItsTraffic } from '../gates/experiment.ts';
import { assessHold, type Hold } from '../gates/hold.ts';
import { combine, type Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import {
  type Control,
  isPromoted,
  pauseOf,
  promoted,
  whyGatesWereSkipped,
  withEvents,
  withoutPause,
  withPause,
  withRun,
} from '../release/control.ts';
import { recordPause, resumeIsForThisStep, withoutStalePause } from '../release/pause-record.ts';
import { describeStep } from '../spec/steps.ts';
import { type CanaryMove, moveBasicCanary } from './basic-canary.ts';
import { moveRoutedCanary, type RoutedMove } from './routed-canary.ts';
import type { RoutingStatus } from './routed-traffic.ts';

export interface Decision {
  readonly control: Control;
  readonly hold: Hold;
  readonly effects: Effects;
  readonly routing?: RoutingStatus;
}

function move(
  observed: ObservedRollout,
  canary: CanaryStrategy,
  control: Control,
  hold: Hold,
): CanaryMove & Partial<RoutedMove> {
  // A spec that cannot be trusted may have lost its router while the weights are still in force.
  const wasRouted = observed.specState.kind !== 'sound' && observed.stored.canary?.weights !== undefined;
  const routed = canary.trafficRouting !== undefined || wasRouted;
  return (routed ? moveRoutedCanary : moveBasicCanary)(observed, canary, control, hold);
}

const open = (control: Control): Gate => ({ control, outcome: 'passed', effects: {} });

function pauseGate(observed: ObservedRollout, control: Control, pause: PauseStep, hold: Hold): Gate {
  const { now } = observed;
  if (resumeIsForThisStep(observed, control)) return open(control);
  const raised = pauseOf(control, 'CanaryPauseStep');
  const paused = withPause(control, 'CanaryPauseStep', now);
  const duration = pause.duration === undefined ? undefined : parsePauseDuration(pause.duration);
  if (duration === undefined) return { control: paused, outcome: 'waiting', effects: {} };
  // Counted from the stored start, so that a restart 40 s into a 60 s pause leaves 20 s to wait.
  const until = (parseTime(raised?.startTime) ?? now) + duration;
  if (now < until) return { control: paused, outcome: 'waiting', effects: { wakeAt: until } };
  return { control: paused, outcome: hold.since === undefined ? 'passed' : 'waiting', effects: {} };
}

function stepGate(observed: ObservedRollout, control: Control, step: CanaryStep, hold: Hold): Gate {
  const runless = hasTemplates(step.analysis) ? control : withRun(control, 'Step', undefined);
  const tidy = step.experiment === undefined ? { ...runless, experiment: undefined } : runless;
  if (step.pause !== undefined) return pauseGate(observed, tidy, step.pause, hold);
  if (step.experiment !== undefined) return experimentGate(observed, { ...tidy, resuming: false }, step.experiment);
  const gate = hasTemplates(step.analysis) ? analysisGate(observed, tidy, 'Step', step.analysis) : open(tidy);
  return { ...gate, control: { ...gate.control, resuming: false } };
}

function backgroundGate(observed: ObservedRollout, canary: CanaryStrategy, control: Control): Gate {
  const { analysis } = canary;
  const applies = hasTemplates(analysis) && (control.stepIndex ?? 0) >= (analysis.startingStep ?? 0);
  if (!applies) return open(withRun(control, 'Background', undefined));
  // It gates nothing by running, but a release must not go on without it.
  const gate = analysisGate(observed, control, 'Background', analysis);
  return gate.outcome === 'waiting' ? { ...gate, outcome: 'passed' } : gate;
}

function advanced(control: Control, canary: CanaryStrategy, step: CanaryStep): Control {
  const stepIndex = (control.stepIndex ?? 0) + 1;
  const message = `Rollout step ${stepIndex}/${canary.steps?.length} completed (${describeStep(step)})`;
  const next = {
    ...withRun(control, 'Step', undefined),
    stepIndex,
    pauses: [],
    resuming: false,
    experiment: undefined,
  };
  return withEvents(next, normal('RolloutStepCompleted', message));
}

/** Passes every step that is complete, and stops at the first that is not. */
function runSteps(observed: ObservedRollout, canary: CanaryStrategy, before: Control, hold: Hold): Gate {
  const step = canary.steps?.[before.stepIndex ?? 0];
  const background = backgroundGate(observed, canary, before);
  if (background.outcome === 'aborted') return background;
  const past = { ...withRun(background.control, 'Step', undefined), resuming: false, experiment: undefined };
  const gate = step === undefined ? open(past) : stepGate(observed, background.control, step, hold);
  if (gate.outcome === 'aborted') return gate;

  const inconclusive = Object.values(gate.control.runs).some((run) => run?.status === 'Inconclusive');
  const control = inconclusive ? gate.control : withoutPause(gate.control, 'InconclusiveAnalysisRun');
  const effects = combine(background.effects, gate.effects);
  const stopped: Gate = { control, outcome: 'waiting', effects };
  if (background.outcome !== 'passed' || gate.outcome !== 'passed' || observed.rollout.spec.paused === true)
    return stopped;
  if (step === undefined) return { control, outcome: 'passed', effects };

  const movesPods = [step.setWeight, step.setCanaryScale, step.setHeaderRoute, step.setMirrorRoute].some(
    (it) => it !== undefined,
  );
  if (step.pause === undefined && hold.since !== undefined) return stopped;
  if (step.pause === undefined && movesPods && !move(observed, canary, control, hold).reached) return stopped;
  return runSteps(observed, canary, advanced(control, canary, step), hold);
}

export function decideCanary(observed: ObservedRollout, canary: CanaryStrategy, before: Control): Decision {
  const underway = observed.specState.kind === 'sound' && !isPromoted(observed, before) && before.abort === undefined;
  const steps: Gate =
    underway && !before.promoteFull
      ? runSteps(observed, canary, withoutStalePause(observed, canary, before), assessHold(observed, before))
      : open(before);
  const hold = assessHold(observed, steps.control);
  const { effects, complete, routing, experimentRefusal } = move(observed, canary, steps.control, hold);
  const starved =
    experimentRefusal === undefined ? undefined : withoutItsTraffic(observed, steps.control, experimentRefusal);
  const { control } = starved ?? steps;

  // Fewer replicas may leave enough steady pods beside those that are held.
  const whole = complete && hold.since === undefined;
  if (underway && steps.outcome === 'passed' && whole && observed.rollout.spec.paused !== true) {
    const why = control.promoteFull
      ? whyGatesWereSkipped(observed)
      : `Completed all ${canary.steps?.length ?? 0} canary steps`;
    return { control: promoted(observed, control, why), hold, effects, routing };
  }
  const record = underway ? recordPause(observed, canary, control) : undefined;
  return { control, hold, effects: combine(steps.effects, effects, starved?.effects, record), routing };
}
