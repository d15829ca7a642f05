import type { AnalysisRun } from '../api/types.ts';

export type Phase = 'Pending' | 'Running' | FinalPhase;
export type FinalPhase = 'Successful' | 'Failed' | 'Error' | 'Inconclusive';
type BadPhase = Exclude<FinalPhase, 'Successful'>;

const BEST_TO_WORST: readonly string[] = ['Successful', 'Running', 'Pending', 'Inconclusive', 'Error', 'Failed'];

export function isBad(phase: string | undefined): phase is BadPhase {
  return phase === 'Failed' || phase === 'Error' || phase === 'Inconclusive';
}

export function isFinal(phase: string | undefined): phase is FinalPhase {
  return phase === 'Successful' || isBad(phase);
}

/** Successful if there are none. */
export function worst<Given extends string>(...phases: readonly Given[]): Given | 'Successful' {
  return phases.reduce<Given | 'Successful'>(
    (a, b) => (BEST_TO_WORST.indexOf(b) > BEST_TO_WORST.indexOf(a) ? b : a),
    'Successful',
  );
}

/** Successful is not enough: a run that is cancelled before it fails also ends Successful, without proving anything. */
export function passesGate(run: AnalysisRun): boolean {
  return run.status?.phase === 'Successful' && run.spec.terminate !== true;
}
