import { devNull } from 'node:os';
import type { Target } from '../../api/plan.ts';
import { describeProblem } from '../../api/problem.ts';
import { JOBS, PODS } from '../../api/resources.ts';
import type { JobMetric, Measurement, Pod } from '../../api/types.ts';
import { ApiError, hasCode, type KubeClient } from '../../kube/client-interface.ts';
import { connect } from '../../kube/client.ts';
import { belongsTo, type Job, jobName, jobOf } from './job-object.ts';
import { pollDelay, SHORTEST_POLL_MS } from './polling.ts';
import type { Provider, ProviderContext, VerdictReading } from './provider.ts';

const LONGEST_POLL_MS = 10_000;
const PULL_FAILURES: ReadonlySet<string> = new Set(['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName']);

interface JobLocation {
  readonly client: KubeClient;
  readonly target: Target & { readonly namespace: string };
  /** Whether the AnalysisRun can own the Job, which takes the same cluster and namespace. */
  readonly owned: boolean;
}

export const job: Provider<JobMetric> = {
  async start(config, context) {
    const { client, target, owned } = locationOf(config, context);
    const metadata = { 'job-name': target.name, 'job-namespace': target.namespace };
    const pending = { kind: 'pending', pollAfterMs: SHORTEST_POLL_MS, metadata } as const;
    // An Error would lead to a second Job under a new name. If this Job may have been created, let the poll find out.
    const mayExist = (): Promise<boolean> =>
      client.find<Job>(target).then(
        (found) => found !== undefined,
        (error: unknown) => isPassing(error),
      );
    if (await mayExist()) return pending;

    const wanted = jobOf(config, context, target.namespace, owned);
    const problems = await context.checkJob(wanted, client);
    const errors = problems.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Error(`the Job was not created: ${errors.map(describeProblem).join('; ')}`);
    context.signal.throwIfAborted();
    try {
      await client.create(JOBS, wanted);
    } catch (error) {
      if (!(await mayExist())) throw error;
    }
    if (problems.length === 0) return pending;
    return { ...pending, metadata: { ...metadata, warnings: problems.map(describeProblem).join('; ') } };
  },

  async poll(config, context, measurement) {
    const { client, target } = locationOf(config, context, measurement);
    const { ttlSecondsAfterFinished: ttl } = config.spec;
    const longestMs = Math.min(LONGEST_POLL_MS, ((ttl ?? Infinity) * 1000) / 2);
    const pending = { kind: 'pending', pollAfterMs: pollDelay(measurement, context.now(), longestMs) } as const;
    let found: Job | undefined;
    try {
      found = await client.find<Job>(target);
    } catch (error) {
      if (isPassing(error)) return pending;
      throw error;
    }
    const described = `the Job ${target.namespace}/${target.name}`;
    if (found === undefined) {
      const hint = ttl === undefined ? '' : `: if it ended, ttlSecondsAfterFinished (${ttl}) removed it too soon`;
      throw new Error(`${described} does not exist, and its end was not seen${hint}`);
    }
    if (!belongsTo(found, context)) throw new Error(`${described} belongs to something else`);
    return endOf(found) ?? (await pullFailureOf(found, client)) ?? pending;
  },

  cancel: (config, context, measurement) => remove(locationOf(config, context, measurement), context, 'Foreground'),
  cleanUp: (config, context, measurement) => remove(locationOf(config, context, measurement), context, 'Background'),
};

const isPassing = (error: unknown): boolean => !(error instanceof ApiError) || error.code === 429 || error.code >= 500;

const otherClusters = new Map<string, KubeClient>();

function otherCluster(kubeconfig: string): KubeClient {
  // With an empty kubeconfig, the pod's own service account is used.
  const client =
    otherClusters.get(kubeconfig) ?? connect({ kubeconfig: kubeconfig === 'in-cluster' ? devNull : kubeconfig });
  otherClusters.set(kubeconfig, client);
  return client;
}

function locationOf(config: JobMetric, context: ProviderContext, measurement?: Measurement): JobLocation {
  const { ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE: moved, ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG: kubeconfig } =
    context.environment;
  const { namespace: home = '', creationTimestamp } = context.run.metadata;
  const namespace = measurement?.metadata?.['job-namespace'] || moved || home;
  return {
    client: kubeconfig ? otherCluster(kubeconfig) : context.kube(),
    target: { resource: JOBS, namespace, name: measurement?.metadata?.['job-name'] || jobName(config, context) },
    // The garbage collector deletes a Job whose owner it cannot find, and `outrider analyze` stores no run.
    owned: !kubeconfig && namespace === home && creationTimestamp !== undefined,
  };
}

function endOf({ metadata, status }: Job): VerdictReading | undefined {
  const holding = status?.conditions?.filter((condition) => condition.status === 'True') ?? [];
  const failure = holding.find(({ type }) => type === 'Failed');
  if (failure !== undefined) {
    const message = [`Job ${metadata.name} failed`, failure.reason, failure.message].filter(Boolean).join(': ');
    return { kind: 'verdict', phase: 'Failed', message };
  }
  return holding.some(({ type }) => type === 'Complete') ? { kind: 'verdict', phase: 'Successful' } : undefined;
}

/** A Job whose image cannot be pulled never fails by itself. */
async function pullFailureOf({ metadata, spec, status }: Job, client: KubeClient): Promise<VerdictReading | undefined> {
  if ((status?.active ?? 0) <= (status?.ready ?? 0)) return undefined;
  const labelSelector = Object.entries(spec.selector?.matchLabels ?? {})
    .map((pair) => pair.join('='))
    .join(',');
  if (labelSelector === '') return undefined;
  // If its pods cannot be listed, the Job's own status still decides.
  const pods = await client.list<Pod>({ resource: PODS, namespace: metadata.namespace, labelSelector }).catch(() => []);
  for (const pod of pods.filter((it) => it.metadata.deletionTimestamp === undefined)) {
    for (const { name, image, state } of [
      ...(pod.status?.initContainerStatuses ?? []),
      ...(pod.status?.containerStatuses ?? []),
    ]) {
      const reason = state?.waiting?.reason ?? '';
      if (!PULL_FAILURES.has(reason)) continue;
      const message = `container "${name}" of pod ${pod.metadata.name} cannot pull ${image}: ${reason}`;
      return { kind: 'verdict', phase: 'Inconclusive', message };
    }
  }
  return undefined;
}

async function remove(
  { client, target }: JobLocation,
  context: ProviderContext,
  propagationPolicy: string,
): Promise<void> {
  const found = await client.find<Job>(target);
  if (found === undefined || !belongsTo(found, context) || found.metadata.deletionTimestamp !== undefined) return;
  await client.delete(target, { propagationPolicy }).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
  });
}
