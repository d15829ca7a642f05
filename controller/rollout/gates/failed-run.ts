// What was already measuring can fail while a release stands still and its gates are not asked. That aborts it too.
import type { AbortCause, Progressing, RunSlot } from '../../api/release/release.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { failed, type Gate } from './gate.ts';

/** Of the runs and the Experiment that status names. */
export function failureOf({ snapshot }: ObservedRollout, release: Progressing): AbortCause | undefined {
  const hasFailed = (phase: string | undefined): boolean => phase === 'Failed' || phase === 'Error';
  for (const [slot, named] of Object.entries(release.runs)) {
    const status = snapshot.analysisRuns.find(({ metadata }) => metadata.name === named?.name)?.status;
    if (hasFailed(status?.phase)) return { kind: 'analysis', slot: slot as RunSlot, detail: status?.message };
  }
  const status = snapshot.experiments.find(({ metadata }) => metadata.name === release.experiment)?.status;
  return hasFailed(status?.phase) ? { kind: 'experiment', detail: status?.message } : undefined;
}

/** For a gate that stands before those that measure, so that its wait does not hide their failure. */
export function unlessARunFailed(observed: ObservedRollout, gate: Gate): Gate {
  return {
    check(release) {
      const result = gate.check(release);
      const cause = result.answer.kind === 'waiting' ? failureOf(observed, release) : undefined;
      return cause === undefined ? result : failed(release, cause);
    },
  };
}
