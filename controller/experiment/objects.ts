// The ReplicaSets, Services and AnalysisRuns that an Experiment makes.
import { deadlineAnnotation } from '../analysis/evidence.ts';
import { HASH_LABEL, INSTANCE_ID_LABEL } from '../api/keys.ts';
import {
  controllerReference,
  type ObjectMeta,
  type ReplicaSet,
  type Service,
  type ServicePort,
  type StringMap,
} from '../api/objects.ts';
import { API_VERSION } from '../api/resources.ts';
import { type HashDialect, SETTING_PREFIX } from '../api/settings.ts';
import { formatTime, parseDuration } from '../api/time.ts';
import type { AnalysisRun, AnalysisRunSpec, Experiment, ExperimentTemplate } from '../api/types.ts';
import { podTemplateHash } from '../pods/identity/hashes.ts';
import { asServiceName } from '../validation/derived-names.ts';

const EXPERIMENT_NAME = 'experiment.argoproj.io/name';
export const TEMPLATE_NAME = 'experiment.argoproj.io/template-name';
export const DEFAULT_DEADLINE_SECONDS = 600;

export const childName = (experiment: Experiment, name: string): string => `${experiment.metadata.name}-${name}`;

export function serviceNameOf(experiment: Experiment, template: ExperimentTemplate): string {
  return template.service?.name || asServiceName(childName(experiment, template.name));
}

function ownedBy(experiment: Experiment, name: string): ObjectMeta {
  const { namespace } = experiment.metadata;
  return { name, namespace, ownerReferences: [controllerReference(experiment, 'Experiment')] };
}

function annotationsFor(experiment: Experiment, template: ExperimentTemplate): StringMap {
  return { [EXPERIMENT_NAME]: experiment.metadata.name, [TEMPLATE_NAME]: template.name };
}

/**
 * A hash for each template. It differs from that of the ReplicaSet which the template was copied from, and from those
 * of the other templates, or one Service would select the pods of both.
 */
export function freshHashes(templates: readonly ExperimentTemplate[], dialect: HashDialect): string[] {
  const taken = new Set(templates.map(({ template }) => template.metadata?.labels?.[HASH_LABEL]));
  return templates.map(({ template }) => {
    const labels = Object.entries(template.metadata?.labels ?? {}).filter(([key]) => key !== HASH_LABEL);
    const bare = { ...template, metadata: { ...template.metadata, labels: Object.fromEntries(labels) } };
    let hash = podTemplateHash(bare, dialect);
    for (let collisions = 1; taken.has(hash); collisions++) hash = podTemplateHash(bare, dialect, collisions);
    taken.add(hash);
    return hash;
  });
}

/** The pod template passes through whole: only the hash label is set. */
export function replicaSetFor(experiment: Experiment, spec: ExperimentTemplate, hash: string): ReplicaSet {
  const { selector, template, replicas = 1, minReadySeconds } = spec;
  const labels = { ...template.metadata?.labels, [HASH_LABEL]: hash };
  return {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: {
      ...ownedBy(experiment, childName(experiment, spec.name)),
      labels,
      annotations: annotationsFor(experiment, spec),
    },
    spec: {
      replicas,
      ...(minReadySeconds && { minReadySeconds }),
      selector: { ...selector, matchLabels: { ...selector.matchLabels, [HASH_LABEL]: hash } },
      template: { ...template, metadata: { ...template.metadata, labels } },
    },
  };
}

/** The ports of the containers and of the native sidecars. A Service with several ports needs a distinct name for each. */
export function servicePorts({ template }: ExperimentTemplate): ServicePort[] {
  const sidecars = template?.spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  const ports = new Map<string, ServicePort>();
  for (const container of [...(template?.spec?.containers ?? []), ...sidecars]) {
    for (const { name, protocol = 'TCP', containerPort: port = 0 } of container.ports ?? []) {
      const key = `${protocol.toLowerCase()}-${port}`;
      const isFree = name !== undefined && ![...ports.values()].some((other) => other.name === name);
      if (!ports.has(key)) ports.set(key, { ...(isFree && { name }), protocol, port, targetPort: port });
    }
  }
  return [...ports].map(([key, port]) => (ports.size > 1 ? { name: key, ...port } : port));
}

export function serviceFor(experiment: Experiment, template: ExperimentTemplate, selector: StringMap): Service {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      ...ownedBy(experiment, serviceNameOf(experiment, template)),
      annotations: annotationsFor(experiment, template),
    },
    spec: { selector, ports: servicePorts(template) },
  };
}

/** The run takes the Experiment's instance id and `outrider/` settings. */
export function runFor(experiment: Experiment, name: string, spec: AnalysisRunSpec): AnalysisRun {
  const { labels = {}, annotations = {} } = experiment.metadata;
  const extra = experiment.spec.analysisRunMetadata;
  const instanceId = labels[INSTANCE_ID_LABEL];
  const settings = Object.entries(annotations).filter(([key]) => key.startsWith(SETTING_PREFIX));
  const metadata = {
    ...ownedBy(experiment, name),
    labels: { ...extra?.labels, ...(instanceId !== undefined && { [INSTANCE_ID_LABEL]: instanceId }) },
    annotations: {
      ...Object.fromEntries(settings),
      ...deadlineAnnotation(experiment.spec.progressDeadlineSeconds),
      ...extra?.annotations,
    },
  };
  return { apiVersion: API_VERSION, kind: 'AnalysisRun', metadata, spec };
}

export function endOf(experiment: Experiment, availableAt: number): number | undefined {
  const duration = parseDuration(experiment.spec.duration ?? '');
  return duration === undefined ? undefined : availableAt + duration;
}

/** What the values of `analyses[].args` may refer to. */
export function argumentTags(
  experiment: Experiment,
  availableAt: number,
  hashOf: (template: string) => string,
): Map<string, string> {
  const tags = new Map([['experiment.availableAt', formatTime(availableAt)]]);
  const end = endOf(experiment, availableAt);
  if (end !== undefined) tags.set('experiment.finishedAt', formatTime(end));
  for (const { name } of experiment.spec.templates ?? []) {
    tags.set(`templates.${name}.podTemplateHash`, hashOf(name));
    tags.set(`templates.${name}.replicaset.name`, childName(experiment, name));
  }
  return tags;
}
