import type { KubeObject } from '../../api/objects.ts';
import { noted } from './additions.ts';
import type { RouteRequest, RoutedRollout } from './definition.ts';

export interface StringMatch {
  readonly exact?: string;
  readonly prefix?: string;
  readonly regex?: string;
}

export interface HeaderMatch {
  readonly headerName: string;
  readonly headerValue?: StringMatch;
}

export interface HeaderRoute {
  readonly name: string;
  readonly match: readonly HeaderMatch[];
}

/** A route without a match is left out: it would take every request. */
export function headerRoutes({ split }: RouteRequest): HeaderRoute[] {
  return split.routes.flatMap((route) =>
    'header' in route && route.header.match?.length ? [{ name: route.name, match: route.header.match }] : [],
  );
}

/** For routers that have no prefix match. A prefix is text, so `v1.2` must not match `v1x2`. */
export function prefixPattern(prefix: string): string {
  return `${prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}.*`;
}

/**
 * Whether a route that has one of our managed names is ours, given where it leads. Another application may use the same
 * name. A record that lists routes and not where they lead has only the name to go by.
 */
export function isOurAddition(routed: RoutedRollout, object: KubeObject, name: string, leadsTo?: string): boolean {
  const recorded = noted(routed, object, 'leadTo');
  return recorded.length === 0 ? noted(routed, object, 'routes').includes(name) : recorded.includes(leadsTo ?? '');
}
