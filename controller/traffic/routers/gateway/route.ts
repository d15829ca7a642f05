// The parts that HTTPRoute, GRPCRoute, TCPRoute and TLSRoute share.
import type { KubeObject, ObjectCondition } from '../../../api/objects.ts';
import { addedServices } from '../../core/additions.ts';
import type { RoutedRollout } from '../../core/definition.ts';
import { namedServices } from '../../core/routed-rollout.ts';

export interface Filter {
  readonly type: string;
  readonly responseHeaderModifier?: { readonly add?: readonly { readonly name: string; readonly value: string }[] };
  readonly urlRewrite?: { readonly path?: object };
}

export interface BackendRef {
  readonly group?: string;
  readonly kind?: string;
  readonly filters?: readonly Filter[];
  readonly name: string;
  readonly namespace?: string;
  readonly port?: number;
  readonly weight?: number;
}

export interface HeaderTest {
  readonly name: string;
  readonly type?: string;
  readonly value?: string;
}

export interface RuleMatch {
  readonly path?: object;
  readonly method?: unknown;
  readonly headers?: readonly HeaderTest[];
  readonly queryParams?: readonly HeaderTest[];
}

export interface Rule {
  readonly name?: string;
  readonly matches?: readonly RuleMatch[];
  readonly filters?: readonly Filter[];
  readonly timeouts?: unknown;
  readonly retry?: unknown;
  readonly backendRefs?: readonly BackendRef[];
}

export interface ParentRef {
  readonly name: string;
  readonly namespace?: string;
  readonly kind?: string;
  readonly sectionName?: string;
  readonly port?: number;
}

export interface ParentStatus {
  readonly parentRef: ParentRef;
  readonly conditions?: readonly (ObjectCondition & { readonly observedGeneration?: number })[];
}

export interface Route extends KubeObject {
  readonly spec?: { readonly parentRefs?: readonly ParentRef[]; readonly rules?: readonly Rule[] };
  readonly status?: { readonly parents?: readonly ParentStatus[] };
}

export const backendsOf = (rule: Rule): readonly BackendRef[] => rule.backendRefs ?? [];
export const weightOf = (backend: BackendRef): number => backend.weight ?? 1;

export const totalOf = (backends: readonly BackendRef[]): number => backends.reduce((sum, it) => sum + weightOf(it), 0);
export const matchesOf = (rule: Rule): readonly RuleMatch[] => (rule.matches?.length ? rule.matches : [{}]);
export const ANY_PATH = { type: 'PathPrefix', value: '/' };

/** A route, as one Rollout sees it. */
export interface RouteView {
  readonly live: Route;
  readonly stable: string;
  readonly canary: string;
  /** The backend's name, if it is a Service in the Rollout's namespace. */
  serviceOf(backend: BackendRef): string | undefined;
  backend(rule: Rule, service: string): BackendRef | undefined;
  /** Neither stable, the canary nor an Experiment's Service. */
  isForeign(backend: BackendRef): boolean;
}

export function viewOf(routed: RoutedRollout, live: Route): RouteView {
  const { stable, canary } = namedServices(routed);
  const ours = [stable, canary, ...addedServices(routed, live)];
  const serviceOf = ({
    group,
    kind = 'Service',
    namespace = live.metadata.namespace,
    name,
  }: BackendRef): string | undefined =>
    (!group || group === 'core') && kind === 'Service' && namespace === routed.namespace ? name : undefined;
  return {
    live,
    stable,
    canary,
    serviceOf,
    backend: (rule, service) => backendsOf(rule).find((backend) => serviceOf(backend) === service),
    isForeign: (backend) => !ours.includes(serviceOf(backend) ?? ''),
  };
}

/** A rule without backends answers by itself, as with a redirect. */
export function isForeignRule(view: RouteView, rule: Rule): boolean {
  return backendsOf(rule).every((backend) => view.isForeign(backend));
}
