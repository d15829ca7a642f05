// The parts of an Ingress that the NGINX and ALB routers read.
import type { KubeObject } from '../../api/objects.ts';
import { defineResource } from '../../api/resources.ts';
import { RouteFault, type Need, type RoutedRollout } from './definition.ts';

export const INGRESSES = defineResource('networking.k8s.io/v1', 'ingresses', 'Ingress');
export const INGRESS_CLASS = 'kubernetes.io/ingress.class';

export interface IngressPath {
  readonly path?: string;
  readonly pathType?: string;
  readonly backend?: { readonly service?: { readonly name: string; readonly port?: object } };
}

interface IngressRule {
  readonly host?: string;
  readonly http?: { readonly paths?: readonly IngressPath[] };
}

export interface Ingress extends KubeObject {
  readonly spec?: {
    readonly ingressClassName?: string;
    readonly tls?: readonly object[];
    readonly rules?: readonly IngressRule[];
  };
  readonly status?: { readonly loadBalancer?: { readonly ingress?: readonly { readonly hostname?: string }[] } };
}

export const ingressNamed = ({ namespace }: RoutedRollout, name: string): Need => ({
  resource: INGRESSES,
  namespace,
  name,
});
export const serviceOf = (path: IngressPath): string | undefined => path.backend?.service?.name;
export const pathsOf = (rule: IngressRule): readonly IngressPath[] => rule.http?.paths ?? [];

export function withPaths(rule: IngressRule, paths: readonly IngressPath[]): IngressRule {
  return { ...rule, http: { ...rule.http, paths } };
}

export function rulesUsing(ingress: Ingress, service: string): IngressRule[] {
  const rules = (ingress.spec?.rules ?? []).filter((rule) => pathsOf(rule).some((path) => serviceOf(path) === service));
  if (rules.length > 0) return rules;
  throw new RouteFault(`ingress \`${ingress.metadata.name}\` has no rules using service ${service} backend`);
}
