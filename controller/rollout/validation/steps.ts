import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { parseDuration, parsePauseDuration } from '../../api/time.ts';
import type { CanaryStep, CanaryStrategy, RolloutSpec } from '../../api/types.ts';
import { pluginNameProblems } from '../../validation/plugin-name.ts';
import { CANARY, caution, negatives, refusal, repeatedAt, stricter } from '../../validation/rule.ts';
import { showValue } from '../../validation/suggest.ts';
import { STEP_KINDS } from '../spec/steps.ts';
import { routersOffer, routeStepProblems } from './routing.ts';

export const MAX_STEPS = 1000;

const EXCLUSIVE_KINDS: readonly string[] = ['setWeight', 'pause', 'experiment', 'analysis'];
const ONE_KIND = 'Step must have one of the following set: experiment, setWeight, setCanaryScale, plugin or pause';

interface StepContext {
  readonly routing: CanaryStrategy['trafficRouting'];
  readonly maxWeight: number;
  /** What the canary has at this step. */
  readonly weight: number;
}

export function* stepProblems({ steps, trafficRouting: routing }: CanaryStrategy): Generator<Problem> {
  if (steps == null) return;
  if (steps.length > MAX_STEPS) {
    const message = `there are ${steps.length} steps, and the limit is ${MAX_STEPS}`;
    yield stricter('TooManySteps', [...CANARY, 'steps'], message, 'use fewer, larger steps');
  }
  const maxWeight = routing?.maxTrafficWeight ?? 100;
  let weight = 0;
  for (const [index, step] of steps.entries()) {
    const path = [...CANARY, 'steps', index];
    weight = step.setWeight ?? weight;
    const context = { routing, maxWeight, weight };
    yield* kindProblems(step, path);
    if (step.setWeight != null && (weight < 0 || weight > maxWeight)) {
      const message = `SetWeight needs to be between 0 and ${maxWeight}, found ${weight}`;
      const hint = `write the canary's share of the traffic, out of ${maxWeight}`;
      yield refusal('OutOfRange', [...path, 'setWeight'], message, hint);
    }
    yield* pauseProblems(step.pause?.duration, [...path, 'pause', 'duration']);
    yield* scaleProblems(step.setCanaryScale, [...path, 'setCanaryScale'], context);
    yield* experimentProblems(step.experiment, [...path, 'experiment'], context);
    yield* routeStepProblems(step, path, routing);
    if (step.plugin != null) yield* pluginNameProblems(step.plugin.name, [...path, 'plugin', 'name']);
  }
}

function* kindProblems(step: CanaryStep, path: Path): Generator<Problem> {
  const kinds = STEP_KINDS.filter((kind) => step[kind] != null);
  const apart = 'start each with its own "- "';
  if (kinds.length === 0) {
    yield refusal('InvalidStep', path, ONE_KIND, 'a pause without a duration is written `pause: {}`');
  } else if (kinds.filter((kind) => EXCLUSIVE_KINDS.includes(kind)).length > 1) {
    yield refusal('InvalidStep', path, `${ONE_KIND}; found ${kinds.join(' and ')}`, apart);
  } else if (kinds.length > 1) {
    const deciding = step.plugin == null ? `only ${kinds[0]} decides when it is complete` : 'the plugin runs first';
    const message = `this step has ${kinds.join(' and ')}, and ${deciding}`;
    yield caution('Ambiguous', path, message, apart);
  }
}

function* pauseProblems(duration: number | string | undefined, path: Path): Generator<Problem> {
  if (duration == null) return;
  const ms = parsePauseDuration(duration);
  const hint = 'write seconds (300) or add a unit (90s, 5m, 1h30m); to wait for a promotion, write `pause: {}`';
  if (ms === undefined) yield refusal('InvalidDuration', path, `${showValue(duration)} is not a duration`, hint);
  else if (ms < 0) {
    yield refusal('InvalidDuration', path, `Duration needs to be greater than 0, found ${showValue(duration)}`, hint);
  }
}

function* scaleProblems(scale: CanaryStep['setCanaryScale'], path: Path, context: StepContext): Generator<Problem> {
  if (scale == null) return;
  if (context.routing == null) {
    const hint = 'without a router the pod count is the weight, so use `setWeight`';
    yield refusal('NeedsRouter', path, 'SetCanaryScale requires TrafficRouting to be set', hint);
  }
  yield* negatives(scale, path, ['weight', 'replicas'], stricter);
  if (scale.weight == null && scale.replicas == null && !scale.matchTrafficWeight) {
    yield caution('NoEffect', path, 'this step sets no size', 'add `weight`, `replicas` or `matchTrafficWeight: true`');
  }
}

function* experimentProblems(
  experiment: CanaryStep['experiment'],
  path: Path,
  context: StepContext,
): Generator<Problem> {
  if (experiment == null) return;
  const { duration } = experiment;
  const [templates, analyses] = [experiment.templates ?? [], experiment.analyses ?? []];
  if (duration && (parseDuration(duration) ?? -1) < 0) {
    const hint = 'write a number with a unit, such as 90s, 5m or 1h30m';
    yield stricter('InvalidDuration', [...path, 'duration'], `${showValue(duration)} is not a duration`, hint);
  }
  yield* negatives(experiment, path, ['scaleDownDelaySeconds'], stricter);

  for (const [list, items] of Object.entries({ templates, analyses })) {
    for (const index of repeatedAt(items.map((item) => item.name))) {
      const message = `the name ${showValue(items[index]?.name)} is used twice`;
      yield stricter('Duplicate', [...path, list, index, 'name'], message, 'give each a name of its own');
    }
  }

  let total = context.weight;
  for (const [index, template] of templates.entries()) {
    const at = [...path, 'templates', index];
    if (template.specRef !== 'stable' && template.specRef !== 'canary') {
      const message = `${showValue(template.specRef)} is not a side of the release`;
      yield stricter('InvalidValue', [...at, 'specRef'], message, 'write stable or canary');
    }
    yield* negatives(template, at, ['replicas', 'weight'], stricter);
    if (template.weight == null) continue;
    total += template.weight;
    yield* experimentWeightProblems(total, [...at, 'weight'], context);
  }
}

/** An Experiment's pods have the Rollout's labels, and only a router's Services select by hash as well. */
export function* unroutedExperiments({ strategy, selector }: RolloutSpec): Generator<Problem> {
  if (strategy?.canary?.trafficRouting != null) return;
  const selected = selector?.matchLabels ?? {};
  for (const [index, step] of (strategy?.canary?.steps ?? []).entries()) {
    const joins = step.experiment?.templates?.some(({ metadata }) =>
      Object.entries(selected).every(([key, value]) => (metadata?.labels?.[key] ?? value) === value),
    );
    if (joins !== true) continue;
    const message =
      "without a router, the Experiment's pods join every Service that selects the Rollout's labels, and get users' requests";
    const hint = "to keep them out, give a label of the selector another value in each template's `metadata.labels`";
    yield caution('ExperimentJoinsService', [...CANARY, 'steps', index, 'experiment'], message, hint);
  }
}

function* experimentWeightProblems(total: number, path: Path, { routing, maxWeight }: StepContext): Generator<Problem> {
  if (routing == null) {
    const message = 'Experiment template weight cannot be set unless TrafficRouting is enabled';
    yield refusal('NeedsRouter', path, message, 'remove it, or add `trafficRouting`');
  } else if (!routersOffer(routing, 'experimentWeight')) {
    const message =
      'Experiment template weight is only available for TrafficRouting with SMI, ALB, Istio and Plugins at this time';
    yield refusal('RouterLacksFeature', path, message, 'remove it, or use one of these routers');
  } else if (total > maxWeight) {
    const message = `the canary and the experiment together would get ${total} out of ${maxWeight}`;
    yield stricter('OutOfRange', path, message, 'lower this weight, or the `setWeight` before it');
  }
}
