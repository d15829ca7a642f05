// Gateway API: the weights of `backendRefs`, in each rule that has both Services.
import { canonicalJson } from '../../../api/json.ts';
import { noted, withAdditions } from '../../core/additions.ts';
import {
  RouteFault,
  type RouteResult,
  type RouteRequest,
  type Router,
  type RoutedRollout,
} from '../../core/definition.ts';
import { experimentPorts } from '../../core/experiment-ports.ts';
import { headerRoutes } from '../../core/header-match.ts';
import { findAll, mustFind, update, withMetadata } from '../../core/objects.ts';
import { canaryShare } from '../../core/routed-rollout.ts';
import type { ObservedTraffic } from '../../core/router.ts';
import { affinityOf, type Shares, sharesOf } from '../../core/session-affinity.ts';
import { attempt, IN_FORCE, readable, rejected, worstOf } from '../../core/verdicts.ts';
import { acceptanceOf, droppedRules } from './acceptance.ts';
import { fitted, isStoredAs, takenRule } from './added-rules.ts';
import { headerRules, managedNameOf, ruleNameOf } from './header-rules.ts';
import { backendsOf, totalOf, viewOf, type Route, type RouteView, type Rule } from './route.ts';
import {
  checkSettings,
  GATEWAY_PLUGIN,
  inProgressLabel,
  routeChoices,
  waitsForAcceptance,
  type RouteChoice,
} from './settings.ts';
import { cookieConflict, isStickyRule, stickyRules, withCookies } from './sticky-rules.ts';
import { withStableWeightRestored, withWeights } from './weights.ts';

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
  readonly added: readonly Rule[];
  readonly users: readonly Rule[];
  /** The user's rules with both Services. Weighting a lone backend could only make its rule answer 500. */
  readonly weighted: readonly Rule[];
}

function sortRules(routed: RoutedRollout, view: RouteView): SortedRules {
  const rules = view.live.spec?.rules ?? [];
  const added = rules.filter((rule) => isStickyRule(routed, rule) || managedNameOf(routed, view, rule) !== undefined);
  const users = rules.filter((rule) => !added.includes(rule));
  const weighted = users.filter((rule) => view.backend(rule, view.stable) && view.backend(rule, view.canary));
  return { added, users, weighted };
}

function observeRoute(routed: RoutedRollout, route: Route): ObservedTraffic {
  const view = viewOf(routed, route);
  const { added, weighted } = sortRules(routed, view);
  return {
    canaryWeights: weighted.map((rule) => {
      const ours = backendsOf(rule).filter((backend) => !view.isForeign(backend));
      return canaryShare(totalOf(ours.filter(({ name }) => name === view.canary)), totalOf(ours), routed.maxWeight);
    }),
    routes: added.flatMap((rule) => managedNameOf(routed, view, rule) ?? []),
  };
}

function planRoute(request: RouteRequest, choice: RouteChoice, live: Route): RouteResult {
  const view = viewOf(request, live);
  const { added, users, weighted } = sortRules(request, view);
  const where = `${choice.resource.kind} "${live.metadata.name}"`;
  const [first] = weighted;
  if (!first) {
    const services = `"${view.stable}" and "${view.canary}" of namespace "${request.namespace}"`;
    throw new RouteFault(`${where}: backendRef was not found in ${choice.key}: no rule has both ${services}`);
  }

  const isHttp = choice.key === 'httpRoute';
  const ports = isHttp ? experimentPorts(request, view.canary, view.backend(first, view.canary)?.port) : undefined;
  const experiments = (ports?.experiments ?? []).flatMap(({ serviceName: name, weight, port }) => {
    const present = view.backend(first, name);
    if (port === undefined) return present ? [{ ...present, weight }] : [];
    return [{ name, namespace: request.namespace, ...present, port, weight }];
  });
  const weigh = (rule: Rule, shares: Shares): Rule =>
    withWeights(request, view, rule, shares, rule === first ? experiments : []);

  const routes = choice.useHeaderRoutes ? headerRoutes(request) : [];
  const wantedAffinity = isHttp ? affinityOf(request, live) : undefined;
  const extra = fitted(users, [
    ...routes.map((route) => ({ name: ruleNameOf(route.name), rules: headerRules(view, route, weighted) })),
    ...(wantedAffinity ? stickyRules(view, wantedAffinity, weighted, weigh) : []),
  ]);
  const obstacle =
    (wantedAffinity && cookieConflict(view, weighted)) ??
    extra.obstacle ??
    takenRule(view, users, weighted, extra.rules);
  // The weights are written even where the further rules cannot be.
  const [affinity, additions] = obstacle === undefined ? [wantedAffinity, extra.rules] : [undefined, []];
  const routeNames = obstacle === undefined ? routes.map(({ name }) => name) : [];
  const rules = [
    ...users.map((rule) =>
      weighted.includes(rule)
        ? withCookies(view, weigh(rule, sharesOf(request)), affinity)
        : withStableWeightRestored(request, view, rule),
    ),
    ...additions.map((wanted) => added.find((stored) => isStoredAs(wanted, stored)) ?? wanted),
  ];

  const canaryServes = request.split.canary.weight > 0 || routes.length > 0 || experiments.length > 0;
  const before = observeRoute(request, live);
  const served =
    before.canaryWeights.some(Boolean) || before.routes.length + noted(request, live, 'services').length > 0;
  const earlierFaults = served ? noted(request, live, 'faults') : droppedRules(live);
  const edited = withAdditions(request, withRules(live, rules, added), {
    services: experiments.map(({ name }) => name),
    routes: routeNames,
    leadTo: routeNames.length > 0 ? [view.canary] : [],
    affinity: affinity?.record ?? [],
    faults: canaryServes ? earlierFaults : [],
  });
  return {
    writes: update(choice.resource, live, labelled(request, view, edited)),
    questions: ports?.questions,
    verdict: worstOf([
      obstacle === undefined ? IN_FORCE : rejected(`${where}: ${obstacle}`),
      ports?.verdict ?? IN_FORCE,
      waitsForAcceptance(request) ? acceptanceOf(view, canaryServes, earlierFaults) : IN_FORCE,
    ]),
  };
}

/**
 * Keeps the stored rules if only the place of other Rollouts' rules among ours differs. Otherwise Rollouts that share a
 * route would keep reordering it.
 */
function withRules(live: Route, rules: readonly Rule[], added: readonly Rule[]): Route {
  const stored = live.spec?.rules ?? [];
  const texts = (list: readonly Rule[]): string => String(list.map(canonicalJson).sort());
  const isInOrder = rules.filter((rule) => added.includes(rule)).every((rule, index) => rule === added[index]);
  return isInOrder && texts(stored) === texts(rules) ? live : { ...live, spec: { ...live.spec, rules } };
}

function labelled(request: RouteRequest, view: RouteView, edited: Route): Route {
  const label = inProgressLabel(request);
  if (!label) return edited;
  if (request.split.canary.weight > 0) return withMetadata(edited, 'labels', { [label.key]: label.value });

  // The label may be that of another Rollout, in mid-canary on other rules of this route.
  const { users, weighted } = sortRules(request, view);
  const shared = users.some((rule) => !weighted.includes(rule) && backendsOf(rule).length > 1);
  const wasOurs = observeRoute(request, view.live).canaryWeights.some((weight) => weight > 0);
  return shared && !wasOurs ? edited : withMetadata(edited, 'labels', { [label.key]: undefined });
}
