// The conditions that Helm 4 and Flux wait on, under `outrider/status-convention: kstatus`.
import type { Settings } from '../../api/settings.ts';
import { type Conditions, truth, withoutCondition, withStatement } from './conditions.ts';
import type { PhaseReport } from './phase.ts';

const PHASES: Readonly<Record<string, readonly PhaseReport['phase'][]>> = {
  Ready: ['Healthy'],
  Reconciling: ['Progressing', 'Paused'],
  Stalled: ['Degraded'],
};

export function withConvention(
  conditions: Conditions,
  settings: Settings,
  { phase, message }: PhaseReport,
  now: number,
): Conditions {
  return Object.entries(PHASES).reduce((all, [type, phases]) => {
    const holds = phases.includes(phase);
    if (settings.statusConvention !== 'kstatus' || (!holds && type !== 'Ready')) return withoutCondition(all, type);
    return withStatement(
      all,
      { type, status: truth(holds), reason: phase, message: message ?? 'Rollout is healthy' },
      now,
    );
  }, conditions);
}
