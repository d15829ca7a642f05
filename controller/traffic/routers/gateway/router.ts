// Gateway API: the weights of `backendRefs`, in each rule that has both Services.
import { canonicalJson } from '../../../api/json.ts';
import { addedServices, withAdditions } from '../../core/additions.ts';
import {
  RouteFault,
  type RouteResult,
  type RouteRequest,
  type Router,
  type RoutedRollout,
} from '../../core/definition.ts';
import { headerRoutes } from '../../core/header-match.ts';
import { findAll, mustFind, update, withMetadata } from '../../core/objects.ts';
import { canaryShare, namedServices } from '../../core/routed-rollout.ts';
import type { ObservedTraffic } from '../../core/router.ts';
import { attempt, pending, readable } from '../../core/verdicts.ts';
import { acceptanceOf } from './acceptance.ts';
import { experimentBackends } from './experiments.ts';
import { headerRules, isStoredAs, managedNameOf } from './header-rules.ts';
import { backendNamed, backendsOf, weightOf, type BackendRef, type Route, type Rule } from './route.ts';
import { checkSettings, GATEWAY_PLUGIN, inProgressLabel, routeChoices, type RouteChoice } from './settings.ts';

export const gateway: Router = {
  path: 'plugins',
  inUse: (routing) => Object.hasOwn(routing.plugins ?? {}, GATEWAY_PLUGIN),
  check: checkSettings,
  needs: routeChoices,
  verifies: () => true,

  observe: (routed) =>
    routeChoices(routed)
      .flatMap((choice) => readable(() => routesOf(routed, choice)))
      .flatMap((route) => readable(() => observeRoute(routed, route))),

  plan(request) {
    // A route that is chosen twice is planned once, and has header routes if either choice asks for them.
    const planned = new Set<Route>();
    const choices = routeChoices(request).sort((a, b) => Number(b.useHeaderRoutes) - Number(a.useHeaderRoutes));
    const results = choices.flatMap((choice) =>
      attempt(choice.path, () => {
        const routes = routesOf(request, choice).filter((route) => !planned.has(route));
        for (const route of routes) planned.add(route);
        return routes.flatMap((route) => attempt(choice.path, () => planRoute(request, choice, route)));
      }),
    );
    const [first] = choices;
    if (results.length > 0 || !first) return results;
    const message = `No routes configured. No route in namespace "${first.namespace}" matches the selectors`;
    return [{ fault: { path: first.path, message, missing: first } }];
  },
};

function routesOf({ world }: RoutedRollout, choice: RouteChoice): Route[] {
  return choice.selector ? findAll<Route>(world, choice) : [mustFind<Route>(world, choice)];
}

interface SortedRules {
  readonly managed: readonly Rule[];
  readonly users: readonly Rule[];
  /** The user's rules with both Services. Weighting a lone backend could only make its rule answer 500. */
  readonly weighted: readonly Rule[];
}

function sortRules(routed: RoutedRollout, route: Route): SortedRules {
  const { stable, canary } = namedServices(routed);
  const rules = route.spec?.rules ?? [];
  const managed = rules.filter((rule) => managedNameOf(routed, route, rule) !== undefined);
  const users = rules.filter((rule) => !managed.includes(rule));
  return { managed, users, weighted: users.filter((rule) => backendNamed(rule, stable) && backendNamed(rule, canary)) };
}

function observeRoute(routed: RoutedRollout, route: Route): ObservedTraffic {
  const { stable, canary } = namedServices(routed);
  const { managed, weighted } = sortRules(routed, route);
  const sum = (rule: Rule, names: readonly string[]): number =>
    backendsOf(rule).reduce((total, backend) => total + (names.includes(backend.name) ? weightOf(backend) : 0), 0);
  const ours = [stable, canary, ...addedServices(routed, route)];
  return {
    canaryWeights: weighted.map((rule) => canaryShare(sum(rule, [canary]), sum(rule, ours), routed.maxWeight)),
    routes: managed.flatMap((rule) => managedNameOf(routed, route, rule) ?? []),
  };
}

function planRoute(request: RouteRequest, choice: RouteChoice, live: Route): RouteResult {
  const { stable, canary } = namedServices(request);
  const { managed, users, weighted } = sortRules(request, live);
  const [first] = weighted;
  if (!first) {
    const found = `${choice.resource.kind} "${live.metadata.name}": backendRef was not found in ${choice.key}`;
    throw new RouteFault(`${found}: no rule has both "${stable}" and "${canary}"`);
  }

  const experiments = choice.key === 'httpRoute' ? experimentBackends(request, first) : undefined;
  const added = experiments?.backends ?? [];
  const routes = choice.useHeaderRoutes ? headerRoutes(request) : [];
  const rules = [
    ...users.map((rule) =>
      weighted.includes(rule)
        ? withWeights(request, live, rule, rule === first ? added : [])
        : withStableWeightRestored(request, rule),
    ),
    ...routes
      .flatMap((route) => headerRules(route, weighted, canary))
      .map((wanted) => managed.find((stored) => isStoredAs(wanted, stored)) ?? wanted),
  ];
  const edited = withAdditions(request, withRules(live, rules), {
    services: added.map(({ name }) => name),
    routes: routes.map(({ name }) => name),
  });

  const awaited = experiments?.awaited[0];
  return {
    writes: update(choice.resource, live, labelled(request, live, edited)),
    questions: experiments?.questions,
    verdict:
      awaited === undefined
        ? acceptanceOf(live, request.split.canary.weight > 0 || routes.length > 0 || added.length > 0)
        : pending(`the experiment's Service "${awaited}" has no port yet`),
  };
}

/** Keeps the stored order if only the order differs. Otherwise Rollouts that share a route would keep reordering it. */
function withRules(live: Route, rules: readonly Rule[]): Route {
  const texts = (list: readonly Rule[] = []): string => String(list.map(canonicalJson).sort());
  return texts(live.spec?.rules) === texts(rules) ? live : { ...live, spec: { ...live.spec, rules } };
}

function withWeights(request: RouteRequest, route: Route, rule: Rule, experiments: readonly BackendRef[]): Rule {
  const { stable, canary } = namedServices(request);
  const { weight } = request.split.canary;
  const rest = experiments.reduce((left, backend) => left - weightOf(backend), request.maxWeight - weight);
  const replaced = [...addedServices(request, route), ...experiments.map(({ name }) => name)];
  const backends = backendsOf(rule).flatMap((backend) => {
    if (backend.name === canary) return [{ ...backend, weight }];
    if (backend.name === stable) return [{ ...backend, weight: Math.max(0, rest) }];
    return replaced.includes(backend.name) ? [] : [backend];
  });
  return { ...rule, backendRefs: [...backends, ...experiments] };
}

/**
 * At full canary weight, Argo Rollouts sets weight 0 on a rule whose only backend is stable. Restore it, or it serves
 * nothing.
 */
function withStableWeightRestored(request: RouteRequest, rule: Rule): Rule {
  const [only, ...others] = backendsOf(rule);
  const leftDead = only?.weight === 0 && others.length === 0 && only.name === namedServices(request).stable;
  if (!leftDead || request.rollout.status?.canary?.weights?.stable.weight !== 0) return rule;
  return { ...rule, backendRefs: [{ ...only, weight: request.maxWeight }] };
}

function labelled(request: RouteRequest, live: Route, edited: Route): Route {
  const label = inProgressLabel(request);
  if (!label) return edited;
  if (request.split.canary.weight > 0) return withMetadata(edited, 'labels', { [label.key]: label.value });

  // The label may be that of another Rollout, in mid-canary on other rules of this route.
  const { users, weighted } = sortRules(request, live);
  const shared = users.some((rule) => !weighted.includes(rule) && backendsOf(rule).length > 1);
  const wasOurs = observeRoute(request, live).canaryWeights.some((weight) => weight > 0);
  return shared && !wasOurs ? edited : withMetadata(edited, 'labels', { [label.key]: undefined });
}
