// Whether a route's Gateways have accepted its current generation.
import type { ObjectCondition } from '../../../api/objects.ts';
import type { RouterVerdict } from '../../core/router.ts';
import { IN_FORCE, pending, rejected, worstOf } from '../../core/verdicts.ts';
import {
  backendsOf,
  isForeignRule,
  type BackendRef,
  type ParentRef,
  type ParentStatus,
  type Route,
  type RouteView,
} from './route.ts';

/**
 * The reasons for a backend that answers 500: the standard ones, then Envoy Gateway's. Some gateways add one for a
 * Service that merely has no pod.
 */
const BROKEN_BACKEND = [
  ...['BackendNotFound', 'RefNotPermitted', 'InvalidKind', 'UnsupportedProtocol'],
  ...['PortNotFound', 'PortNotSpecified', 'InvalidBackendRef', 'InvalidBackendTLS', 'InvalidBackendFilters'],
  ...['UnsupportedValue', 'UnsupportedRefValue'],
];

const dropsRules = ({ type, status }: ObjectCondition): boolean => type === 'PartiallyInvalid' && status === 'True';
const textOf = ({ reason, message }: ObjectCondition): string => [reason, message].filter(Boolean).join(': ');

/** What gateways say of rules that they have dropped. What they said before our first write is not our doing. */
export function droppedRules(route: Route): string[] {
  const conditions = (route.status?.parents ?? []).flatMap((parent) => parent.conditions ?? []);
  return [...new Set(conditions.filter(dropsRules).map(textOf))].sort();
}

/** Faults of backends and rules count only while the canary gets requests, so that they never block the way back. */
export function acceptanceOf(view: RouteView, canaryServes: boolean, earlierFaults: readonly string[]): RouterVerdict {
  const route = view.live;
  const isFault = (condition: ObjectCondition): boolean => {
    const { type, status, reason = '' } = condition;
    if (type === 'Accepted') return status === 'False' && reason !== 'Pending';
    if (!canaryServes) return false;
    // Kong could not apply the route at all, so our weight is not in force, whoever caused it.
    if (type === 'Programmed') return status === 'False';
    if (dropsRules(condition)) {
      const isShared = route.spec?.rules?.some((rule) => isForeignRule(view, rule)) === true;
      return blame(view, condition) ?? !(isShared && earlierFaults.includes(textOf(condition)));
    }
    const isBroken =
      type === 'ResolvedRefs' && status === 'False' && reason.split(', ').some((it) => BROKEN_BACKEND.includes(it));
    return isBroken && (blame(view, condition) ?? true);
  };
  // Status has an entry for each parent and controller. Those of policy controllers have no `Accepted`.
  const reports = (route.status?.parents ?? []).filter(({ conditions }) =>
    conditions?.some(({ type }) => type === 'Accepted'),
  );
  return worstOf(
    (route.spec?.parentRefs ?? []).map((parent) =>
      verdictOf(
        route,
        parent,
        reports.filter(({ parentRef }) => isSameParent(route, parent, parentRef)),
        isFault,
      ),
    ),
  );
}

/** Whether a condition names one of our backends, or only another's. No field of a condition says so. */
function blame(view: RouteView, { message = '' }: ObjectCondition): boolean | undefined {
  const backends = (view.live.spec?.rules ?? []).flatMap(backendsOf);
  const words: readonly string[] = message.match(/[\w./-]*\w/g) ?? [];
  const isQualified = ({ name, namespace = view.live.metadata.namespace }: BackendRef): boolean =>
    words.some(
      (word) => `/${word}`.endsWith(`/${namespace}/${name}`) || `${word}.`.startsWith(`${name}.${namespace}.`),
    );
  const qualified = backends.filter(isQualified);
  const bare = backends.filter(({ name }) => words.includes(name) && !qualified.some((it) => it.name === name));
  const named = [...qualified, ...bare];
  return named.length === 0 ? undefined : named.some((backend) => !view.isForeign(backend));
}

function isSameParent({ metadata }: Route, wanted: ParentRef, reported: ParentRef): boolean {
  return (
    wanted.name === reported.name &&
    (wanted.kind ?? 'Gateway') === (reported.kind ?? 'Gateway') &&
    (wanted.namespace ?? metadata.namespace) === (reported.namespace ?? metadata.namespace) &&
    (wanted.sectionName === undefined || (reported.sectionName ?? wanted.sectionName) === wanted.sectionName) &&
    (wanted.port === undefined || (reported.port ?? wanted.port) === wanted.port)
  );
}

/** One current acceptance is enough, since a controller that was replaced leaves its entry behind. */
function verdictOf(
  route: Route,
  parentRef: ParentRef,
  reports: readonly ParentStatus[],
  isFault: (condition: ObjectCondition) => boolean,
): RouterVerdict {
  if (reports.length === 0) return IN_FORCE;
  const { name, generation = 0 } = route.metadata;
  const parent = `${parentRef.kind ?? 'Gateway'} "${parentRef.name}"`;
  const current = reports.map(({ conditions = [] }) =>
    conditions.filter(({ observedGeneration = generation }) => observedGeneration >= generation),
  );
  const accepting = current.filter((all) => all.some(({ type, status }) => type === 'Accepted' && status === 'True'));
  const fault = (accepting.length > 0 ? accepting : current).flat().find(isFault);
  if (fault) return rejected(`${parent} rejected ${route.kind} "${name}": ${textOf(fault)}`);
  return accepting.length > 0 ? IN_FORCE : pending(`${parent} has not yet accepted ${route.kind} "${name}"`);
}
