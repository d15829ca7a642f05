// Istio: weights in VirtualServices, between two Services or two subsets of a DestinationRule.
import { normal, warning } from '../../../api/plan.ts';
import { defineResource } from '../../../api/resources.ts';
import type {
  Fault,
  Need,
  RouteClaim,
  RouteResult,
  RouteRequest,
  Router,
  RoutedRollout,
} from '../../core/definition.ts';
import { find, mustFind, update } from '../../core/objects.ts';
import { checkNotEmpty, singleOrList, type Named } from '../../core/routed-rollout.ts';
import { attempt, readable } from '../../core/verdicts.ts';
import { DESTINATION_RULES, hashesOf, withSubsets, type DestinationRule, type RuleChoice } from './destination-rule.ts';
import { observeRoutes, withSplit } from './routes.ts';
import {
  SECTIONS,
  shortHost,
  viewOf,
  type ServiceView,
  type VirtualService,
  type VirtualServiceChoice,
} from './virtual-service.ts';

const RULE_PATH = ['istio', 'destinationRule'];

export const istio: Router = {
  path: 'istio',
  inUse: (routing) => routing.istio != null,
  check,
  claims,

  needs(routed) {
    const rule = routed.routing.istio?.destinationRule;
    return [...choices(routed).map(({ value }) => needOf(routed, value)), ...(rule ? [ruleNeed(routed, rule)] : [])];
  },

  observe(routed) {
    const rule = routed.routing.istio?.destinationRule;
    const routes = choices(routed).flatMap(({ value }) =>
      readable(() => observeRoutes(routed, value, viewFor(routed, value))),
    );
    if (!rule) return routes;
    const [subsets = {}] = readable(() => hashesOf(find(routed.world, ruleNeed(routed, rule)), rule));
    return [...routes, { subsets }];
  },

  plan(request) {
    const choice = request.routing.istio?.destinationRule;
    const rule = choice ? attempt([...RULE_PATH, 'name'], () => planRule(request, choice)) : [];
    const leavesCanary = request.split.canary.weight === 0 && request.split.routes.length === 0;
    // With a broken rule nothing says which pods the canary subset has, so traffic may only leave it.
    if (rule.some(({ fault }) => fault) && !leavesCanary) return rule.map(withNotFoundNotice);

    // Write the subsets before moving weight to them. Only moving all traffic back to an unchanged stable need not
    // wait.
    const waits = !leavesCanary || request.split.additional.length > 0 || (choice && movesStable(request, choice));
    const after = waits ? rule.flatMap(({ writes = [] }) => writes.map(({ id }) => id)) : [];
    return [...rule, ...planVirtualServices(request, after)].map(withNotFoundNotice);
  },
};

function choices({ routing }: RoutedRollout): Named<VirtualServiceChoice>[] {
  const { virtualService, virtualServices } = routing.istio ?? {};
  return singleOrList('istio', ['virtualService', virtualService], ['virtualServices', virtualServices]);
}

function claims(routed: RoutedRollout): RouteClaim[] {
  const rule = routed.routing.istio?.destinationRule;
  if (!rule) return [];
  return (['stableSubsetName', 'canarySubsetName'] as const).flatMap((key) => [
    { what: `Subset "${rule[key]}" of DestinationRule "${rule.name}"`, path: [...RULE_PATH, key] },
    ...choices(routed).flatMap(({ value, path }) => {
      const { namespace, name } = needOf(routed, value);
      return (value.routes ?? []).map((route) => ({
        what: `Subset "${rule[key]}" in route "${route}" of VirtualService "${namespace}/${name}"`,
        path: [...path, 'routes'],
      }));
    }),
  ]);
}

function check(routed: RoutedRollout): Fault[] {
  const { virtualService, virtualServices = [], destinationRule: rule } = routed.routing.istio ?? {};
  const faults = choices(routed).flatMap(({ value, path }) =>
    checkNotEmpty([...path, 'name'], value.name, 'VirtualService'),
  );
  if (Boolean(virtualService) === virtualServices.length > 0) {
    faults.push({ path: ['istio'], message: 'either VirtualService or VirtualServices must be configured' });
  }
  if (rule && rule.stableSubsetName === rule.canarySubsetName) {
    const message = `"${rule.canarySubsetName}" is the stable subset too`;
    faults.push({ path: [...RULE_PATH, 'canarySubsetName'], message, hint: 'Name two different subsets.' });
  }
  return rule ? [...faults, ...checkNotEmpty([...RULE_PATH, 'name'], rule.name, 'DestinationRule')] : faults;
}

/** The name may be `<name>.<namespace>`, with or without `.cluster.local`. */
function needOf({ world, namespace }: RoutedRollout, choice: VirtualServiceChoice): Need {
  const apiVersion = `networking.istio.io/${world.options.istioApiVersion}`;
  const resource = defineResource(apiVersion, 'virtualservices', 'VirtualService');
  const written = choice.name.replace(/(\.svc)?\.cluster\.local$/, '');
  const dot = written.lastIndexOf('.');
  if (dot < 0) return { resource, namespace, name: written };
  return { resource, namespace: written.slice(dot + 1), name: written.slice(0, dot) };
}

function ruleNeed({ world, namespace }: RoutedRollout, { name }: RuleChoice): Need {
  return { resource: { ...DESTINATION_RULES, version: world.options.istioApiVersion }, namespace, name };
}

function viewFor(routed: RoutedRollout, choice: VirtualServiceChoice): ServiceView {
  const rule = routed.routing.istio?.destinationRule;
  const [live] = rule ? readable(() => find<DestinationRule>(routed.world, ruleNeed(routed, rule))) : [];
  return viewOf(routed, mustFind(routed.world, needOf(routed, choice)), live?.spec?.host);
}

function movesStable(request: RouteRequest, choice: RuleChoice): boolean {
  const [live] = readable(() => hashesOf(find(request.world, ruleNeed(request, choice)), choice));
  const wanted = request.split.stable.podTemplateHash;
  return wanted !== undefined && wanted !== live?.stableHash;
}

function planRule(request: RouteRequest, choice: RuleChoice): RouteResult {
  const live = mustFind<DestinationRule>(request.world, ruleNeed(request, choice));
  const routed = choices(request)
    .flatMap(({ value }) => readable(() => find<VirtualService>(request.world, needOf(request, value))))
    .flatMap((service) => readable(() => hostsOf(service)));
  const { stable, canary } = request.split;
  const hashes = { stableHash: stable.podTemplateHash, canaryHash: canary.podTemplateHash };
  const wanted = withSubsets(request, choice, live, hashes, new Set(routed));

  const { stableHash = '', canaryHash = '' } = hashesOf(wanted, choice);
  const subsets = `${choice.canarySubsetName}: ${canaryHash}, ${choice.stableSubsetName}: ${stableHash}`;
  const event = normal('UpdatedDestinationRule', `DestinationRule ${choice.name} subset updated (${subsets})`);
  return { writes: update(DESTINATION_RULES, live, wanted, event) };
}

function hostsOf(service: VirtualService | undefined): string[] {
  return SECTIONS.flatMap((section) => service?.spec?.[section] ?? []).flatMap(({ route = [] }) =>
    route.flatMap((entry) => [shortHost(entry), entry.destination?.subset ?? '']),
  );
}

function planVirtualServices(request: RouteRequest, after: readonly string[]): RouteResult[] {
  // Entries that name one VirtualService share one write, in which their routes add up.
  const merged = new Map<string, Named<VirtualServiceChoice>>();
  for (const { value, path } of choices(request)) {
    const { namespace, name } = needOf(request, value);
    const earlier = merged.get(`${namespace}/${name}`)?.value;
    const routes = [...(earlier?.routes ?? []), ...(value.routes ?? [])];
    const tlsRoutes = [...(earlier?.tlsRoutes ?? []), ...(value.tlsRoutes ?? [])];
    const tcpRoutes = [...(earlier?.tcpRoutes ?? []), ...(value.tcpRoutes ?? [])];
    merged.set(`${namespace}/${name}`, { value: { ...value, routes, tlsRoutes, tcpRoutes }, path });
  }

  return [...merged.values()].flatMap(({ value, path }) =>
    attempt([...path, 'name'], () => {
      const need = needOf(request, value);
      const view = viewFor(request, value);
      const { wanted, ...result } = withSplit(request, value, view);
      const message = `VirtualService \`${need.name}\` set to desiredWeight '${request.split.canary.weight}'`;
      const event = normal('Updated VirtualService', message);
      const writes = update(need.resource, view.live, wanted, event);
      return { ...result, writes: writes.map((write) => ({ ...write, after })) };
    }),
  );
}

function withNotFoundNotice(result: RouteResult): RouteResult {
  const { fault } = result;
  if (!fault?.missing) return result;
  return { ...result, notices: [warning(`${fault.missing.resource.kind}NotFound`, fault.message)] };
}
