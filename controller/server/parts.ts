// The parts of the controller. To add one, write a function that wires it and list it here.
import { reconcileAnalysisRuns } from '../analysis/controller/controller.ts';
import { reconcileExperiments } from '../experiment/controller.ts';
import type { Replica, Manager } from '../manager/manager.ts';
import { reconcileRollouts } from '../rollout/controller/controller.ts';
import { serveWebhook } from './webhook/webhook.ts';

/** On every replica, a standby too. Each ends its work when `replica.signal` fires. */
// prettier-ignore
export const REPLICA_PARTS: readonly ((replica: Replica) => void | Promise<void>)[] = [
  serveWebhook,
];

/** Also with `--controllers analysis`. These and the next are wired on a standby, and may act only once it leads. */
// prettier-ignore
export const ANALYSIS_PARTS: readonly ((manager: Manager) => void)[] = [
  reconcileAnalysisRuns,
];

/** Not with `--controllers analysis`. */
// prettier-ignore
export const LEADER_PARTS: readonly ((manager: Manager) => void)[] = [
  reconcileRollouts,
  reconcileExperiments,
];
