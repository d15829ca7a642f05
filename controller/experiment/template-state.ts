// The state of one template of an Experiment: its pods, and the status that follows from them.
import { isFinal } from '../analysis/phase.ts';
import { HASH_LABEL } from '../api/keys.ts';
import { controllerOf, isControlledBy, type Service } from '../api/objects.ts';
import { answerTo, earliest, type ReadQuestion, targetOf } from '../api/plan.ts';
import { REPLICA_SETS } from '../api/resources.ts';
import { formatTime, parseTime } from '../api/time.ts';
import type { Experiment, ExperimentTemplate, ExperimentTemplateStatus } from '../api/types.ts';
import { crashLoopOf } from '../pods/crash-loop.ts';
import { explainPods } from '../pods/explain-pods.ts';
import type { CachedReplicaSet } from '../pods/identity/cached-replica-set.ts';
import { childName, DEFAULT_DEADLINE_SECONDS, serviceNameOf, servicePorts, TEMPLATE_NAME } from './objects.ts';
import { type ExperimentSnapshot, isRefusal } from './snapshot.ts';

export interface TemplateState {
  readonly index: number;
  readonly template: ExperimentTemplate;
  readonly replicaSet?: CachedReplicaSet;
  /** Absent unless the Experiment owns it. */
  readonly service?: Service;
  readonly wantsService: boolean;
  /** An older Service of the same name has not been deleted yet. */
  readonly awaitsName: boolean;
  /** One of its pods is crash-looping, so the Experiment cannot succeed yet. */
  readonly held: boolean;
  readonly status: ExperimentTemplateStatus;
  readonly question?: ReadQuestion;
  readonly wakeAt?: number;
}

export const replicaSetWriteId = ({ name }: ExperimentTemplate): string => `replicaset/${name}`;
export const serviceWriteId = ({ name }: ExperimentTemplate): string => `service/${name}`;

export function replicaSetOf(
  { experiment, replicaSets }: ExperimentSnapshot,
  template: string,
): CachedReplicaSet | undefined {
  return replicaSets.find(({ metadata }) => {
    const named = metadata.annotations?.[TEMPLATE_NAME];
    return named === undefined ? metadata.name === childName(experiment, template) : named === template;
  });
}

/** `timeIsUp` once the Experiment's duration has passed. */
export function templateState(
  snapshot: ExperimentSnapshot,
  template: ExperimentTemplate,
  index: number,
  timeIsUp: boolean,
  now: number,
): TemplateState {
  const { experiment, settings, failures } = snapshot;
  const before = experiment.status?.templateStatuses?.find(({ name }) => name === template.name);
  const replicaSet = replicaSetOf(snapshot, template.name);
  const wantsService = template.service !== undefined && servicePorts(template).length > 0;
  const named = template.service && snapshot.findService(serviceNameOf(experiment, template));
  const service = named && isControlledBy(named, experiment) ? named : undefined;
  const taken = wantsService && service === undefined ? named : undefined;

  const pods = replicaSet === undefined ? [] : snapshot.podsOf(replicaSet.metadata.uid ?? '');
  const holds = settings.crashLoop === 'hold' && settings.policy.holdsCrashLoops;
  const loops = holds ? pods.flatMap((pod) => crashLoopOf(pod, now) ?? []) : [];
  const held = loops.length > 0;
  const { replicas = 0, readyReplicas = 0, availableReplicas = 0 } = replicaSet?.status ?? {};
  const counts = { replicas, updatedReplicas: replicas, readyReplicas, availableReplicas };
  const observed: ExperimentTemplateStatus = {
    ...before,
    name: template.name,
    ...counts,
    serviceName: service?.metadata.name,
    podTemplateHash: service && replicaSet?.metadata.labels?.[HASH_LABEL],
  };
  const state = { index, template, replicaSet, service, wantsService, awaitsName: taken !== undefined, held };
  if (isFinal(before?.status)) return { ...state, held: false, status: observed };
  const become = (status: string, message?: string): TemplateState => ({
    ...state,
    status: withStatus(observed, status, now, message),
  });

  const failure = failures.find(({ id }) => id === replicaSetWriteId(template) || id === serviceWriteId(template));
  if (failure !== undefined && isRefusal(failure))
    return become('Error', `Template '${template.name}': ${failure.message}`);
  if (taken !== undefined && !isLeftOver(taken, experiment)) {
    return become(
      'Error',
      `Service '${taken.metadata.name}' of template '${template.name}' exists, and belongs to something else`,
    );
  }
  if (timeIsUp && !held) return become('Successful');

  // The ReplicaSet and pod caches can lag each other, so use the lower count.
  const readyPods = pods.filter(({ ready, leaving }) => ready && !leaving).length;
  const available = Math.min(replicaSet?.spec.replicas ?? -1, availableReplicas, readyPods);
  if (available >= (template.replicas ?? 1) && !held && (service !== undefined || !wantsService))
    return become('Running');

  // A crash-looping pod's counts go up and down, which is no progress.
  const moved = !held && Object.entries(counts).some(([key, count]) => before?.[key as keyof typeof counts] !== count);
  const since = before?.status === 'Progressing' && !moved ? (parseTime(before.lastTransitionTime) ?? now) : now;
  const seconds = experiment.spec.progressDeadlineSeconds ?? DEFAULT_DEADLINE_SECONDS;
  // The stored time is rounded down, so one more second makes sure that the whole time has passed.
  const deadline = Math.floor(since / 1000 + seconds + 1) * 1000;
  const explanation = explainPods(pods, now);
  const awaited = taken && `Service '${taken.metadata.name}' still belongs to an earlier Experiment`;
  const cause = failure?.message ?? awaited ?? explanation.text ?? replicaFailure(replicaSet);
  const status = { ...observed, status: 'Progressing', message: cause, lastTransitionTime: formatTime(since) };
  if (now < deadline) {
    return { ...state, status, wakeAt: earliest(deadline, explanation.wakeAt, ...loops.map(({ until }) => until)) };
  }

  // Before failing on the deadline, read from the API server in case the cache missed the progress.
  const key = `deadline/${template.name}/${deadline}`;
  const question: ReadQuestion | undefined = replicaSet && { kind: 'read', key, ...targetOf(REPLICA_SETS, replicaSet) };
  if (question !== undefined && answerTo(snapshot, question)?.ok !== true) return { ...state, status, question };
  const message = `Template '${template.name}' exceeded its progressDeadlineSeconds (${seconds})`;
  return { ...become('Failed', cause === undefined ? message : `${message}: ${cause}`), question };
}

/**
 * Whether the Service is about to be deleted: its owner is a deleted Experiment of the same name, or an earlier
 * Experiment of the same Rollout.
 */
function isLeftOver({ metadata }: Service, experiment: Experiment): boolean {
  const owner = controllerOf(experiment);
  const isEarlier = (name: string): boolean =>
    name === experiment.metadata.name || (owner?.kind === 'Rollout' && name.startsWith(`${owner.name}-`));
  return metadata.ownerReferences?.some(({ kind, name }) => kind === 'Experiment' && isEarlier(name)) ?? false;
}

function replicaFailure(replicaSet: CachedReplicaSet | undefined): string | undefined {
  return replicaSet?.status?.conditions?.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True')
    ?.message;
}

export function withStatus(
  before: ExperimentTemplateStatus,
  status: string,
  now: number,
  message?: string,
): ExperimentTemplateStatus {
  return {
    ...before,
    status,
    message,
    lastTransitionTime: before.status === status ? before.lastTransitionTime : formatTime(now),
  };
}
