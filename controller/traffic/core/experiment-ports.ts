// Where a route reaches an Experiment's pods. Its Service has the containers' ports, and a route names the ports of the
// user's Service, so both Services are read.
import type { Service, ServicePort } from '../../api/objects.ts';
import { answerTo, type ReadQuestion } from '../../api/plan.ts';
import { SERVICES } from '../../api/resources.ts';
import type { RouteRequest } from './definition.ts';
import { experimentServices, type ExperimentService } from './routed-rollout.ts';
import type { RouterVerdict } from './router.ts';
import { IN_FORCE, pending } from './verdicts.ts';

export interface ReachedExperiment extends ExperimentService {
  /** Of the Experiment's Service. Absent until the Services have been read. */
  readonly port?: number;
  /** The user's Service selects the Experiment's pods too. */
  readonly isBehindUsers: boolean;
}

export interface ExperimentPorts {
  readonly experiments: readonly ReachedExperiment[];
  readonly questions: readonly ReadQuestion[];
  readonly verdict: RouterVerdict;
}

const SERVICE_RETRY_MS = 2000;

function read(
  { namespace, previous }: RouteRequest,
  name: string,
): { question: ReadQuestion; answered: boolean; service?: Service } {
  const question = {
    kind: 'read',
    key: `router/service/${namespace}/${name}`,
    resource: SERVICES,
    namespace,
    name,
  } as const;
  const answer = answerTo<Service | undefined>(previous, question);
  const service = answer?.ok ? answer.value : undefined;
  return {
    question: service ? question : { ...question, refreshMs: SERVICE_RETRY_MS },
    answered: answer?.ok === true,
    service,
  };
}

/** With `80 -> 8080` in the user's Service, a route to port 80 reaches the Experiment on 8080. */
function counterpart(
  users: Service | undefined,
  port: number | undefined,
  offered: readonly ServicePort[],
): number | undefined {
  const ports = users?.spec?.ports ?? [];
  const used = port === undefined ? ports[0] : ports.find((it) => it.port === port);
  const target = used?.targetPort ?? port;
  const same = offered.find((it) => it.port === target || (typeof target === 'string' && it.name === target));
  return (same ?? offered.find(({ name }) => name === 'http') ?? offered[0])?.port;
}

/** For a route that reaches the canary's pods through this Service and port. */
export function experimentPorts(request: RouteRequest, serviceName: string, port?: number): ExperimentPorts {
  const own = experimentServices(request).map((it) => ({ experiment: it, ...read(request, it.serviceName) }));
  if (own.length === 0) return { experiments: [], questions: [], verdict: IN_FORCE };

  const users = read(request, serviceName);
  const selector = users.service?.spec?.selector;
  const experiments = own.map(({ experiment, service }) => ({
    ...experiment,
    port: users.answered ? counterpart(users.service, port, service?.spec?.ports ?? []) : undefined,
    isBehindUsers:
      selector !== undefined &&
      Object.entries(selector).every(([key, value]) => service?.spec?.selector?.[key] === value),
  }));
  const awaited = experiments.find((it) => it.port === undefined)?.serviceName;
  return {
    experiments,
    questions: [...own, users].map(({ question }) => question),
    verdict: awaited === undefined ? IN_FORCE : pending(`the experiment's Service "${awaited}" has no port yet`),
  };
}
