// Reconciles AnalysisRuns. Measurements run in the background as `Question`s, so a slow provider blocks no worker.
import { ANALYSIS_RUNS } from '../../api/resources.ts';
import { settingsFor } from '../../api/settings.ts';
import type { AnalysisRun } from '../../api/types.ts';
import type { Asker } from '../../engine/reconciler.ts';
import type { Manager } from '../../manager/manager.ts';
import { planAnalysisRun } from '../plan.ts';
import { measure, release } from '../providers/measure.ts';
import type { MeasureDependencies } from '../providers/provider.ts';
import type { MeasurementRequest, MeasureQuestion, ReleaseQuestion } from '../questions.ts';
import { jobChecker } from './job-check.ts';

export function reconcileAnalysisRuns(manager: Manager): void {
  const { settings, options, clock, namespace, client } = manager.replica;
  const checkJob = jobChecker(settings);
  const dependenciesOf = (request: MeasurementRequest, { signal }: Asker): MeasureDependencies => ({
    now: () => clock.now(),
    signal,
    kube: () => client,
    controllerNamespace: namespace,
    environment: process.env,
    plugins: manager.plugins,
    checkJob: checkJob(request),
  });

  // Cancelling waits for the measurement to finish starting. Otherwise a Job still being created would be left running.
  const underWay = new Map<string, Promise<unknown>>();
  const laneOf = ({ run, metricIndex }: MeasurementRequest): string => `${run.metadata.uid ?? ''}/${metricIndex}`;

  manager.reconcile<AnalysisRun>({
    resource: ANALYSIS_RUNS,
    store: manager.caches.analysisRuns.store,
    workers: options.analysisThreads,
    plan: (run, { previous, now }) =>
      planAnalysisRun({ ...previous, run, settings: settingsFor(run.metadata.annotations, settings) }, now),
    // AnalysisRuns have no status subresource, so status writes raise the generation. Compare the spec to spot an edit.
    priorityOf: (before, after) => (before.spec.terminate === after.spec.terminate ? 'change' : 'edit'),
    priorityAtStart: (run) => (run.status?.completedAt === undefined ? 'change' : 'routine'),
    answerers: {
      async measure(question: MeasureQuestion, asker: Asker) {
        const lane = laneOf(question);
        const answer = measure(question, dependenciesOf(question, asker));
        underWay.set(lane, answer);
        return answer.finally(() => underWay.get(lane) === answer && underWay.delete(lane));
      },
      async release(question: ReleaseQuestion, asker: Asker) {
        await Promise.allSettled([underWay.get(laneOf(question))]);
        return release(question, dependenciesOf(question, asker));
      },
    },
  });
}
