// The rights that a controller needs for the Rollouts that it serves.
import { isVersioned } from '../../../../controller/api/config-records.ts';
import { CONFIG_SECRETS } from '../../../../controller/api/keys.ts';
import { valueAt } from '../../../../controller/api/paths.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { GATEWAY_PLUGIN } from '../../../../controller/traffic/routers/gateway/settings.ts';
import { type Installation, serves } from './installations.ts';

export interface Permission {
  readonly verb: string;
  readonly group: string;
  /** With its subresource, as `rollouts/status`. */
  readonly resource: string;
  /** Absent for all of them. */
  readonly namespace?: string;
  readonly name?: string;
}

type Rule = readonly [group: string, resources: string, verbs: string];

const READ = 'get list watch';
const ALWAYS: readonly Rule[] = [
  ['argoproj.io', 'rollouts', `${READ} patch`],
  ['argoproj.io', 'rollouts/status', 'patch'],
  ['argoproj.io', 'analysisruns experiments', `${READ} create patch delete`],
  ['argoproj.io', 'analysistemplates', READ],
  ['apps', 'replicasets', `${READ} create update patch delete`],
  ['batch', 'jobs', `${READ} create delete`],
  ['', 'services', `${READ} create patch delete`],
  ['', 'pods', 'list watch update'],
  ['', 'pods/eviction', 'create'],
  ['', 'secrets', 'get'],
  ['', 'events', 'create patch'],
];

const routing = (...keys: string[]): string[] => ['strategy', 'canary', 'trafficRouting', ...keys];
const gatewayRoutes = (kind: string): [string[], Rule][] =>
  [`${kind}Route`, `${kind}Routes`, `${kind}RouteSelector`].map((key) => [
    routing('plugins', GATEWAY_PLUGIN, key),
    ['gateway.networking.k8s.io', `${kind}routes`, `${READ} update`],
  ]);

/** Keyed by the spec field whose use needs these rights. */
const WHEN_USED: readonly (readonly [path: string[], rule: Rule])[] = [
  [
    ['workloadRef', 'scaleDown'],
    ['apps', 'deployments', 'update'],
  ],
  [routing('istio'), ['networking.istio.io', 'virtualservices', `${READ} update`]],
  [routing('istio', 'destinationRule'), ['networking.istio.io', 'destinationrules', `${READ} update`]],
  [routing('nginx'), ['networking.k8s.io', 'ingresses', `${READ} create update`]],
  [routing('alb'), ['networking.k8s.io', 'ingresses', `${READ} update`]],
  [routing('smi'), ['split.smi-spec.io', 'trafficsplits', 'get watch create update']],
  [routing('ambassador'), ['getambassador.io', 'mappings', `${READ} create update delete`]],
  [routing('traefik'), ['traefik.io', 'traefikservices', 'get watch update']],
  [routing('apisix'), ['apisix.apache.org', 'apisixroutes', 'get watch update']],
  ...['http', 'grpc', 'tcp', 'tls'].flatMap(gatewayRoutes),
];

function rulesFor(rollout: Rollout): Rule[] {
  const { metadata, spec } = rollout;
  const rules = WHEN_USED.filter(([path]) => valueAt(spec, path) != null).map(([, rule]) => rule);
  const canary = spec?.strategy?.canary;
  if (canary?.trafficRouting?.apisix && canary.steps?.some((step) => step?.setHeaderRoute)) {
    rules.push(['apisix.apache.org', 'apisixroutes', 'create delete']);
  }
  if (spec?.workloadRef?.kind === 'Deployment') rules.push(['apps', 'deployments', READ]);
  if (spec?.workloadRef?.kind === 'PodTemplate') rules.push(['', 'podtemplates', READ]);
  if (isVersioned(rollout)) rules.push(['', 'configmaps', 'get watch create']);
  if (isVersioned(rollout) && metadata.annotations?.[CONFIG_SECRETS])
    rules.push(['', 'secrets', 'watch create'], ['', 'pods', 'create']);
  return rules;
}

function expand([group, resources, verbs]: Rule, where: Pick<Permission, 'namespace' | 'name'>): Permission[] {
  return resources
    .split(' ')
    .flatMap((resource) => verbs.split(' ').map((verb) => ({ verb, group, resource, ...where })));
}

export function permissionsFor(installation: Installation, rollouts: readonly Rollout[]): Permission[] {
  const { watched, lease } = installation;
  const rules = [...ALWAYS, ...rollouts.filter((it) => serves(installation, it)).flatMap(rulesFor)];
  if (watched === undefined) rules.push(['argoproj.io', 'clusteranalysistemplates', READ]);
  const all = rules.flatMap((rule) => expand(rule, { namespace: watched }));
  if (lease !== undefined) {
    all.push(...expand(['coordination.k8s.io', 'leases', 'get update'], lease));
    all.push(...expand(['coordination.k8s.io', 'leases', 'create'], { namespace: lease.namespace }));
  }
  return [...new Map(all.map((it) => [JSON.stringify(it), it])).values()];
}
