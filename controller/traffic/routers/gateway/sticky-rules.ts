// Session affinity: each backend adds its cookie to the response, and further rules match on the cookies.
import type { RoutedRollout } from '../../core/definition.ts';
import { cookiePrefix, isOurCookie, type Affinity, type Shares } from '../../core/session-affinity.ts';
import { narrowed, type RuleGroup } from './added-rules.ts';
import { backendsOf, matchesOf, type BackendRef, type Filter, type RouteView, type Rule } from './route.ts';

const MODIFIER = 'ResponseHeaderModifier';

export function isStickyRule(routed: RoutedRollout, { matches = [] }: Rule): boolean {
  return matches.some(({ headers }) => headers?.some(({ value }) => value?.includes(cookiePrefix(routed))));
}

/** A backend can have only one such filter, so the cookie joins the user's. */
function withCookie(backend: BackendRef, value: string | undefined): BackendRef {
  const { filters: all = [], ...bare } = backend;
  const present = all.find(({ type }) => type === MODIFIER);
  const { add: before = [], ...other } = present?.responseHeaderModifier ?? {};
  const users = before.filter((header) => !isOurCookie(header.value));
  if (value === undefined && users.length === before.length) return backend;

  const add = value === undefined ? users : [...users, { name: 'Set-Cookie', value }];
  const responseHeaderModifier = add.length > 0 ? { ...other, add } : other;
  const changed: Filter[] =
    Object.keys(responseHeaderModifier).length > 0 ? [{ ...present, type: MODIFIER, responseHeaderModifier }] : [];
  const filters = present ? all.flatMap((filter) => (filter === present ? changed : filter)) : [...all, ...changed];
  return filters.length > 0 ? { ...bare, filters } : bare;
}

/** Without an affinity, it takes the cookies out. */
export function withCookies(view: RouteView, rule: Rule, affinity: Affinity | undefined): Rule {
  const backendRefs = backendsOf(rule).map((backend) => {
    const service = view.serviceOf(backend);
    if (service === view.canary) return withCookie(backend, affinity?.setCookie.canary);
    return service === view.stable ? withCookie(backend, affinity?.setCookie.stable) : backend;
  });
  return { ...rule, backendRefs };
}

/** A backend can add a header only once, and a match can test one only once. */
export function cookieConflict(view: RouteView, weighted: readonly Rule[]): string | undefined {
  const backends = weighted
    .flatMap((rule) => backendsOf(withCookies(view, rule, undefined)))
    .filter((it) => !view.isForeign(it));
  const added = backends.flatMap(({ filters = [] }) => filters.flatMap((it) => it.responseHeaderModifier?.add ?? []));
  const tested = weighted.flatMap(matchesOf).flatMap(({ headers = [] }) => headers);
  const header = [...added, ...tested].find(({ name }) => /^(set-)?cookie$/i.test(name));
  return header && `session affinity cannot be added to a rule that has a ${header.name} header of its own`;
}

export function stickyRules(
  view: RouteView,
  affinity: Affinity,
  weighted: readonly Rule[],
  weigh: (rule: Rule, shares: Shares) => Rule,
): RuleGroup[] {
  return affinity.cohorts.map(({ pattern, shares }) => {
    const tests = [{ name: 'cookie', type: 'RegularExpression', value: pattern }];
    return { rules: weighted.flatMap((rule) => narrowed(withCookies(view, weigh(rule, shares), affinity), tests)) };
  });
}
