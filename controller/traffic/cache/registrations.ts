// Compares a Service's endpoints with the targets of its AWS target groups.
import { HASH_LABEL } from '../../api/keys.ts';
import type { KubeObject, Service } from '../../api/objects.ts';
import { defineResource, PODS, SERVICES } from '../../api/resources.ts';
import { formatSelector } from '../../api/selector.ts';
import { hasCode, type KubeClient } from '../../kube/client-interface.ts';
import type { RouterOptions } from '../core/router.ts';
import type { Registrations, RegistrationsQuestion } from '../routers/alb/questions.ts';
import type { Elb } from './elb.ts';

const ENDPOINTS = defineResource('v1', 'endpoints', 'Endpoints');

interface Endpoints extends KubeObject {
  readonly subsets?: readonly {
    readonly addresses?: readonly { readonly ip: string; readonly targetRef?: { readonly name?: string } }[];
    readonly ports?: readonly { readonly name?: string; readonly port: number }[];
  }[];
}

interface Binding extends KubeObject {
  readonly spec?: {
    readonly targetGroupARN?: string;
    readonly targetType?: string;
    readonly serviceRef?: { readonly name?: string; readonly port?: number | string };
  };
}

/** Groups of instances are left out: their targets are nodes, which an update does not change. */
async function bindingsOf(
  client: KubeClient,
  options: RouterOptions,
  { namespace, serviceName }: RegistrationsQuestion,
): Promise<Binding[]> {
  const resource = defineResource(options.targetGroupBindingApiVersion, 'targetgroupbindings', 'TargetGroupBinding');
  try {
    const bindings = await client.list<Binding>({ resource, namespace });
    return bindings.filter(({ spec }) => spec?.serviceRef?.name === serviceName && spec.targetType === 'ip');
  } catch (error) {
    if (hasCode(error, 404)) return [];
    throw error;
  }
}

function addressesOf(service: Service, endpoints: Endpoints | undefined, { metadata, spec }: Binding): string[] {
  const wanted = spec?.serviceRef?.port;
  const servicePort = service.spec?.ports?.find(({ name, port }) => name === wanted || port === Number(wanted));
  if (!servicePort) throw new Error(`TargetGroupBinding "${metadata.name}" names a port that its Service lacks`);
  return (endpoints?.subsets ?? []).flatMap(({ addresses = [], ports = [] }) => {
    const port = ports.find(({ name = '' }) => name === (servicePort.name ?? ''))?.port;
    return port === undefined ? [] : addresses.map(({ ip }) => `${ip}:${port}`);
  });
}

export async function readRegistrations(
  client: KubeClient,
  elb: Elb,
  options: RouterOptions,
  question: RegistrationsQuestion,
): Promise<Registrations> {
  const { namespace, serviceName: name } = question;
  const bindings = await bindingsOf(client, options, question);
  if (bindings.length === 0) return { endpointsCurrent: true, groups: [] };

  const service = await client.get<Service>({ resource: SERVICES, namespace, name });
  const selector = service.spec?.selector ?? {};
  const pods = await client.list({
    resource: PODS,
    namespace,
    labelSelector: formatSelector({ matchLabels: selector }),
  });
  const endpoints = await client.find<Endpoints>({ resource: ENDPOINTS, namespace, name });
  const selected = new Set<string | undefined>(pods.map(({ metadata }) => metadata.name));
  const listed = (endpoints?.subsets ?? []).flatMap(({ addresses = [] }) => addresses.map((it) => it.targetRef?.name));

  const groups = [];
  for (const binding of bindings) {
    const arn = binding.spec?.targetGroupARN ?? '';
    const addresses = addressesOf(service, endpoints, binding);
    const targets = await elb.registeredTargets(arn);
    groups.push({ arn, endpoints: addresses.length, registered: addresses.filter((it) => targets.has(it)).length });
  }
  const endpointsCurrent = listed.every((pod) => selected.has(pod)) && (listed.length > 0 || pods.length === 0);
  return { selectedHash: selector[HASH_LABEL], endpointsCurrent, groups };
}
