// Reconciles AnalysisRuns. Measurements run in the background as `Question`s, so a slow provider blocks no worker.
import { ANALYSIS_RUNS } from '../../api/resources.ts';
import { settingsFor } from '../../api/settings.ts';
import type { AnalysisRun } from '../../api/types.ts';
import { addressRules } from '../../clients/http/addresses.ts';
import type { Loop } from '../../engine/loop.ts';
import type { Asker } from '../../engine/reconciler.ts';
import { keyOf } from '../../kube/store.ts';
import type { Manager } from '../../manager/manager.ts';
import { planAnalysisRun } from '../plan.ts';
import type { MeasureDependencies } from '../providers/provider.ts';
import { readSecretArguments } from '../providers/secrets.ts';
import type { MeasurementRequest, MeasureQuestion, ReleaseQuestion } from '../questions.ts';
import { measureInTurn, releaseInTurn } from './in-turn.ts';
import { jobChecker } from './job-check.ts';
import { sharingSecrets } from './shared-secrets.ts';

export function reconcileAnalysisRuns(manager: Manager): void {
  const { settings, options, clock, namespace, client } = manager.replica;
  const addresses = addressRules(options);
  const checkJob = jobChecker(settings);
  const dependenciesOf = (request: MeasurementRequest, { signal }: Asker): MeasureDependencies => ({
    now: () => clock.now(),
    signal,
    kube: () => client,
    controllerNamespace: namespace,
    environment: process.env,
    plugins: manager.plugins,
    checkJob: checkJob(request),
    addresses,
  });
  const readSecrets = sharingSecrets(clock, (run) => readSecretArguments(run, () => client));

  // Cancelling waits for the measurement to finish starting. Otherwise a Job still being created would be left running.
  const underWay = new Map<string, Promise<unknown>>();
  const laneOf = ({ run, metricIndex }: Pick<MeasurementRequest, 'run' | 'metricIndex'>): string =>
    `${run.metadata.uid ?? ''}/${metricIndex}`;

  /** By lane: the measurements that have long been waiting for their budget. */
  const slowed = new Set<string>();

  const loop: Loop<AnalysisRun> = manager.reconcile<AnalysisRun>({
    resource: ANALYSIS_RUNS,
    store: manager.caches.analysisRuns.store,
    workers: options.analysisThreads,
    plan: (run, { previous, now }) =>
      planAnalysisRun(
        {
          ...previous,
          run,
          settings: settingsFor(run.metadata.annotations, settings),
          isSlowed: (metricIndex) => slowed.has(laneOf({ run, metricIndex })),
        },
        now,
      ),
    // AnalysisRuns have no status subresource, so status writes raise the generation. Compare the spec to spot an edit.
    priorityOf: (before, after) => (before.spec.terminate === after.spec.terminate ? 'change' : 'edit'),
    priorityAtStart: (run) => (run.status?.completedAt === undefined ? 'change' : 'routine'),
    answerers: {
      async measure(question: MeasureQuestion, asker: Asker) {
        const lane = laneOf(question);
        const task = manager.taskFor(question.run, () => {
          slowed.add(lane);
          loop.wake(keyOf(question.run));
        });
        const answer = measureInTurn(question, { ...dependenciesOf(question, asker), readSecrets }, task);
        underWay.set(lane, answer);
        return answer.finally(() => underWay.get(lane) === answer && underWay.delete(lane) && slowed.delete(lane));
      },
      async release(question: ReleaseQuestion, asker: Asker) {
        await Promise.allSettled([underWay.get(laneOf(question))]);
        return releaseInTurn(
          question,
          { ...dependenciesOf(question, asker), readSecrets },
          manager.taskFor(question.run),
        );
      },
    },
  });
}
