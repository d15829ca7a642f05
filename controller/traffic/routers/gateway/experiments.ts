// An Experiment's Services as extra backends of one HTTPRoute rule.
import type { Service } from '../../../api/objects.ts';
import { answerTo, type ReadQuestion } from '../../../api/plan.ts';
import { SERVICES } from '../../../api/resources.ts';
import type { RouteRequest } from '../../core/definition.ts';
import { experimentServices } from '../../core/routed-rollout.ts';
import { backendNamed, type BackendRef, type Rule } from './route.ts';

interface ExperimentBackends {
  readonly backends: readonly BackendRef[];
  readonly questions: readonly ReadQuestion[];
  /** Services whose port is not known yet. */
  readonly awaited: readonly string[];
}

const SERVICE_RETRY_MS = 2000;

export function experimentBackends(request: RouteRequest, rule: Rule): ExperimentBackends {
  const { namespace, previous } = request;
  const backends: BackendRef[] = [];
  const questions: ReadQuestion[] = [];
  const awaited: string[] = [];
  for (const { serviceName: name, weight } of experimentServices(request)) {
    const present = backendNamed(rule, name);
    if (present) {
      backends.push({ ...present, weight });
      continue;
    }
    const key = `router/service/${namespace}/${name}`;
    const question = { kind: 'read', key, resource: SERVICES, namespace, name, refreshMs: SERVICE_RETRY_MS } as const;
    const answer = answerTo<Service | undefined>(previous, question);
    const ports = (answer?.ok ? answer.value?.spec?.ports : undefined) ?? [];
    const port = (ports.find((it) => it.name === 'http') ?? ports[0])?.port;
    questions.push(question);
    if (port === undefined) awaited.push(name);
    else backends.push({ name, namespace, port, weight });
  }
  return { backends, questions, awaited };
}
