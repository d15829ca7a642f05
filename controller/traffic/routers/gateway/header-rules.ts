// Header routes: for each weighted rule, one more that adds header tests and has only the canary behind it.
import { jsonEqual } from '../../../api/json.ts';
import { managedRouteNames } from '../../core/additions.ts';
import type { RoutedRollout } from '../../core/definition.ts';
import { prefixPattern, type HeaderMatch, type HeaderRoute } from '../../core/header-match.ts';
import { namedServices } from '../../core/routed-rollout.ts';
import { backendNamed, backendsOf, type HeaderTest, type Route, type Rule, type RuleMatch } from './route.ts';

function testOf({ headerName: name, headerValue = {} }: HeaderMatch): HeaderTest {
  if (headerValue.exact) return { name, type: 'Exact', value: headerValue.exact };
  return { name, type: 'RegularExpression', value: headerValue.regex || prefixPattern(headerValue.prefix ?? '') };
}

const sameHeader = (a: HeaderTest, b: HeaderTest): boolean => a.name.toLowerCase() === b.name.toLowerCase();
const sameTest = (a: HeaderTest, b: HeaderTest): boolean =>
  sameHeader(a, b) && a.value === b.value && (a.type ?? 'Exact') === (b.type ?? 'Exact');

/** The managed route that a rule belongs to: `<name>`, `<name>-1`, and so on. */
export function managedNameOf(routed: RoutedRollout, route: Route, rule: Rule): string | undefined {
  const names = managedRouteNames(routed, route);
  if (rule.name !== undefined) return [rule.name, rule.name.replace(/-\d+$/, '')].find((name) => names.includes(name));

  // CRDs before Gateway API 1.4 drop a rule's name. A user's own canary-only rule lacks the headers of a step.
  if (backendsOf(rule).length !== 1 || !backendNamed(rule, namedServices(routed).canary)) return undefined;
  const hasTest = (wanted: HeaderTest): boolean =>
    rule.matches?.every(({ headers = [] }) => headers.some((test) => sameTest(test, wanted))) === true;
  return (routed.canary.steps ?? [])
    .map((step) => step.setHeaderRoute)
    .find((step) => step?.match?.length && step.match.map(testOf).every(hasTest))?.name;
}

/** A match can test a header only once, so one that already tests it in another way is left out. */
function narrowed(match: RuleMatch, tests: readonly HeaderTest[]): RuleMatch[] {
  const present = match.headers ?? [];
  if (present.some((old) => tests.some((test) => sameHeader(old, test) && !sameTest(old, test)))) return [];
  return [{ ...match, headers: [...present, ...tests.filter((test) => !present.some((old) => sameTest(old, test)))] }];
}

export function headerRules(route: HeaderRoute, weighted: readonly Rule[], canaryService: string): Rule[] {
  const tests = route.match.map(testOf);
  return weighted
    .map((rule) => ({
      matches: (rule.matches?.length ? rule.matches : [{}]).flatMap((match) => narrowed(match, tests)),
      filters: rule.filters,
      timeouts: rule.timeouts,
      retry: rule.retry,
      backendRefs: [
        { group: '', kind: 'Service', ...backendNamed(rule, canaryService), name: canaryService, weight: 1 },
      ],
    }))
    .filter(({ matches }) => matches.length > 0)
    .map((rule, index) => ({ name: index === 0 ? route.name : `${route.name}-${index}`, ...rule }));
}

/** Whether a stored rule is the wanted one, after the API server has dropped its name or added a default path. */
export function isStoredAs(wanted: Rule, stored: Rule): boolean {
  const normal = (rule: Rule): Rule => ({
    ...rule,
    name: stored.name === undefined ? undefined : rule.name,
    matches: rule.matches?.map((match) => ({ path: { type: 'PathPrefix', value: '/' }, ...match })),
  });
  return jsonEqual(normal(wanted), normal(stored));
}
