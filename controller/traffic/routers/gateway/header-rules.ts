// Header routes: for each weighted rule, one more that adds header tests and has only the canary behind it.
import { managedRouteNames } from '../../core/additions.ts';
import type { RoutedRollout } from '../../core/definition.ts';
import { isOurAddition, prefixPattern, type HeaderMatch, type HeaderRoute } from '../../core/header-match.ts';
import { narrowed, sameTest } from './added-rules.ts';
import { backendsOf, type BackendRef, type HeaderTest, type RouteView, type Rule } from './route.ts';
import { withCookies } from './sticky-rules.ts';

function testOf({ headerName: name, headerValue = {} }: HeaderMatch): HeaderTest {
  if (headerValue.exact) return { name, type: 'Exact', value: headerValue.exact };
  return { name, type: 'RegularExpression', value: headerValue.regex || prefixPattern(headerValue.prefix ?? '') };
}

/** A route's name as a rule may have it: a DNS name, with room for a suffix. */
export function ruleNameOf(route: string): string {
  const labels = route
    .toLowerCase()
    .slice(0, 248)
    .replace(/[^a-z0-9.]/g, '-')
    .split('.');
  return (
    labels
      .map((label) => label.replace(/^-+|-+$/g, ''))
      .filter(Boolean)
      .join('.') || 'route'
  );
}

/** The managed route that a rule belongs to: `<name>`, `<name>-1`, and so on. */
export function managedNameOf(routed: RoutedRollout, view: RouteView, rule: Rule): string | undefined {
  const [only, ...others] = backendsOf(rule);
  if (!only || others.length > 0) return undefined;
  const service = view.serviceOf(only);
  if (rule.name !== undefined) {
    const names = managedRouteNames(routed, view.live);
    const [name] = [rule.name, rule.name.replace(/-\d+$/, '')].flatMap((stem) =>
      names.filter((it) => it === stem || ruleNameOf(it) === stem),
    );
    // Argo Rollouts leaves the namespace out, even in a route of another namespace.
    const isOurs = service === view.canary || (only.name === view.canary && isLeftByArgo(view, only));
    return name !== undefined && (isOurs || isOurAddition(routed, view.live, name, service)) ? name : undefined;
  }

  // CRDs before Gateway API 1.4 drop a rule's name. A user's own canary-only rule lacks the headers of a step.
  if (service !== view.canary) return undefined;
  const hasTest = (wanted: HeaderTest): boolean =>
    rule.matches?.every(({ headers = [] }) => headers.some((test) => sameTest(test, wanted))) === true;
  return (routed.canary.steps ?? [])
    .map((step) => step.setHeaderRoute)
    .find((step) => step?.match?.length && step.match.map(testOf).every(hasTest))?.name;
}

/** No weighted rule has this backend, so it is no other Rollout's canary. */
function isLeftByArgo(view: RouteView, backend: BackendRef): boolean {
  const isSame = ({ name, namespace = view.live.metadata.namespace }: BackendRef): boolean =>
    name === backend.name && namespace === view.live.metadata.namespace;
  const isWeighted = (rule: Rule): boolean => backendsOf(rule).length > 1 && backendsOf(rule).some(isSame);
  return backend.namespace === undefined && !view.live.spec?.rules?.some(isWeighted);
}

export function headerRules(view: RouteView, route: HeaderRoute, weighted: readonly Rule[]): Rule[] {
  return weighted.flatMap((rule) => {
    const { matches, filters, timeouts, retry } = rule;
    const canary = view.backend(withCookies(view, rule, undefined), view.canary);
    const backendRefs = [{ group: '', kind: 'Service', ...canary, name: view.canary, weight: 1 }];
    return narrowed({ matches, filters, timeouts, retry, backendRefs }, route.match.map(testOf));
  });
}
