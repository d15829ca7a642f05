// Holds a measurement to its run's budget. It may have to wait, but the controller's own overload is never its Error.
import { BUDGET, withinBudget } from '../../api/budget.ts';
import type { Task } from '../../engine/shares.ts';
import { assess, type Assessing, type Assessment } from '../providers/assess.ts';
import { type Helpers, measure, release } from '../providers/measure.ts';
import type { MeasureDependencies } from '../providers/provider.ts';
import type { MeasureAnswer, MeasurementRequest, ReleaseQuestion } from '../questions.ts';

/** A reading that needs more is judged again in the worker thread, so little is lost by trying. */
const QUICK_STEPS = BUDGET.steps / 10;

async function assessInTurn(job: Assessing, task: Task): Promise<Assessment> {
  await task.turn();
  const quick = withinBudget<Assessment | undefined>(
    () => assess(job),
    () => undefined,
    QUICK_STEPS,
  );
  if (quick !== undefined) return quick;
  const { assessInWorker } = await import('./worker.ts');
  return task.inTurnForWorker(() => assessInWorker(job));
}

async function during<Result>(task: Task, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  const cancel = (): void => task.cancel();
  signal.addEventListener('abort', cancel);
  try {
    return await work();
  } finally {
    signal.removeEventListener('abort', cancel);
    task.end();
  }
}

/** What it throws is tried again, and counts as no measurement. */
export function measureInTurn(
  request: MeasurementRequest,
  dependencies: MeasureDependencies & Helpers,
  task: Task,
): Promise<MeasureAnswer> {
  return during(task, dependencies.signal, async () => {
    await task.hold('measurements');
    const answer = await measure(request, {
      ...dependencies,
      allowance: task,
      assess: (job) => assessInTurn(job, task),
    });
    const isError = answer.kind === 'measured' && answer.measurement.phase === 'Error';
    if (isError && task.overload !== undefined) throw new Error(task.overload);
    return answer;
  });
}

export function releaseInTurn(
  request: ReleaseQuestion,
  dependencies: MeasureDependencies & Helpers,
  task: Task,
): Promise<void> {
  return during(task, dependencies.signal, async () => {
    await task.hold('cancellations');
    return release(request, { ...dependencies, allowance: task });
  });
}
