import type { Fault, RoutedRollout } from '../../core/definition.ts';
import { checkOneForm, pingPongServices, singleOrList, type Named } from '../../core/routed-rollout.ts';
import type { Target } from './actions.ts';

const LONGEST_STICKINESS_SECONDS = 604_800;

export function ingressesOf({ routing }: Pick<RoutedRollout, 'routing'>): Named<string>[] {
  return singleOrList('alb', ['ingress', routing.alb?.ingress], ['ingresses', routing.alb?.ingresses]);
}

export function rootService(routed: RoutedRollout): string {
  return routed.routing.alb?.rootService || pingPongServices(routed).stable;
}

export function annotationKey(
  { routing }: RoutedRollout,
  sort: 'actions' | 'conditions' | 'transforms',
  name: string,
): string {
  return `${routing.alb?.annotationPrefix || 'alb.ingress.kubernetes.io'}/${sort}.${name}`;
}

export function stickySeconds({ routing }: RoutedRollout): number | undefined {
  const config = routing.alb?.stickinessConfig;
  return config?.enabled ? config.durationSeconds : undefined;
}

export function targetOf({ routing }: RoutedRollout, service: string, weight: number): Target {
  return { service, port: String(routing.alb?.servicePort), weight };
}

export function checkSettings(routed: RoutedRollout): Fault[] {
  const { ingress, ingresses, servicePort = 0, stickinessConfig } = routed.routing.alb ?? {};
  const faults = checkOneForm('alb', 'Ingress or Ingresses', ingress, ingresses);
  if (!(servicePort >= 1 && servicePort <= 65_535)) {
    const hint = 'Write the port of the stable and canary Services.';
    faults.push({ path: ['alb', 'servicePort'], message: `${servicePort} is not a port`, hint });
  }
  const seconds = stickySeconds(routed) ?? 0;
  if (stickinessConfig?.enabled && !(seconds >= 1 && seconds <= LONGEST_STICKINESS_SECONDS)) {
    faults.push({
      path: ['alb', 'stickinessConfig', 'durationSeconds'],
      message: `${seconds} is not between 1 and ${LONGEST_STICKINESS_SECONDS} (7 days)`,
    });
  }
  return faults;
}
