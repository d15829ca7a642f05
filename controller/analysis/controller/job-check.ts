import { type Settings, settingsFor } from '../../api/settings.ts';
import type { KubeClient } from '../../kube/client-interface.ts';
import { TemplateChecker } from '../../pods/template/template-checker.ts';
import { judgeTemplate } from '../../pods/template/verdict.ts';
import type { MeasureDependencies } from '../providers/provider.ts';
import type { MeasurementRequest } from '../questions.ts';

type JobOwner = Pick<MeasurementRequest, 'run' | 'metricIndex'>;

/** Checks the Jobs of metrics as a pod template is checked. Jobs may go to another cluster, which has its own schema. */
export function jobChecker(defaults: Settings): (owner: JobOwner) => MeasureDependencies['checkJob'] {
  const checkers = new WeakMap<KubeClient, TemplateChecker>();
  return ({ run: { metadata }, metricIndex }) =>
    async (job, client) => {
      const checker = checkers.get(client) ?? new TemplateChecker(client);
      checkers.set(client, checker);
      return judgeTemplate(await checker.checkJob(job), {
        settings: settingsFor(metadata.annotations, defaults),
        alreadyLost: [],
        rolloutName: metadata.name,
        namespace: metadata.namespace,
        kind: 'analysisrun',
        path: ['spec', 'metrics', metricIndex, 'provider', 'job', 'spec'],
      }).problems;
    };
}
