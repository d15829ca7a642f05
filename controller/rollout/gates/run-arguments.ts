// The arguments of a Rollout's runs, and what a background run does when one of them changes.
import { resolveRolloutArgs, type RolloutArgument, withWorkload } from '../../analysis/rollout-args.ts';
import { ROLLOUT_TYPE_LABEL } from '../../api/keys.ts';
import { byCreation } from '../../api/objects.ts';
import type { AnalysisRun, AnalysisRunStatus, RolloutAnalysis } from '../../api/types.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { isForCurrentRevision } from './children.ts';

/** Other fields, such as `replicas` and status, change all the time without changing what is released. */
const WATCHED_PATH = /\b(labels|annotations)[.[]|\.image$/;

export function argumentsOf(
  { rollout, snapshot, settings, current, stable }: ObservedRollout,
  given: readonly RolloutArgument[] | undefined,
): ReturnType<typeof resolveRolloutArgs> {
  return resolveRolloutArgs(given, {
    rollout: withWorkload(rollout, snapshot.workload),
    stableHash: stable.hash,
    latestHash: current.hash,
    lenient: !settings.policy.checksArguments,
  });
}

/** The name of a label's, an annotation's or an image's argument that has changed since the run was made. */
export function changedArgument(
  observed: ObservedRollout,
  block: RolloutAnalysis,
  run: AnalysisRun,
): string | undefined {
  const watched = block.args?.filter(({ valueFrom }) => WATCHED_PATH.test(valueFrom?.fieldRef?.fieldPath ?? ''));
  const resolved = argumentsOf(observed, watched);
  const changed = (resolved.ok ? resolved.args : []).find(({ name, value }) =>
    run.spec.args?.some((given) => given.name === name && (given.value ?? '') !== value),
  );
  return changed?.name;
}

/**
 * The status that a background run starts with if it replaces one whose argument has changed. It is read from that
 * run, which is still there if the first attempt at the creation fails.
 */
export function inheritedStatus(observed: ObservedRollout, block: RolloutAnalysis): AnalysisRunStatus | undefined {
  const previous = observed.snapshot.analysisRuns
    .filter((run) => run.metadata.labels?.[ROLLOUT_TYPE_LABEL] === 'Background' && isForCurrentRevision(observed, run))
    .sort(byCreation)
    .at(-1);
  if (previous === undefined || changedArgument(observed, block, previous) === undefined) return undefined;
  const metricResults = (previous.status?.metricResults ?? [])
    .filter(({ failed, phase }) => failed && (phase === 'Running' || phase === 'Successful'))
    .map(({ name, failed }) => ({ name, phase: 'Running', failed }));
  return metricResults.length === 0 ? undefined : { phase: 'Running', metricResults };
}
