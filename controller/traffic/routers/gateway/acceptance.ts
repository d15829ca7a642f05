// Whether a route's Gateways have accepted its current generation.
import type { RouterVerdict } from '../../core/router.ts';
import { IN_FORCE, pending, rejected, worstOf } from '../../core/verdicts.ts';
import type { ParentRef, ParentStatus, Route } from './route.ts';

/** The standard reasons for a backend that answers 500. Some gateways add one for a Service that merely has no pod. */
const BROKEN_BACKEND = ['BackendNotFound', 'RefNotPermitted', 'InvalidKind', 'UnsupportedProtocol'];

/** A broken backend counts only while the canary gets requests, so that it never blocks the way back to stable. */
export function acceptanceOf(route: Route, canaryServes: boolean): RouterVerdict {
  // A gateway that was taken out of `parentRefs`, or uninstalled, may have left its status behind.
  const parents = (route.status?.parents ?? []).filter(({ parentRef }) =>
    route.spec?.parentRefs?.some((wanted) => isSameParent(route, wanted, parentRef)),
  );
  return worstOf(parents.map((parent) => verdictOf(route, parent, canaryServes)));
}

function isSameParent({ metadata }: Route, wanted: ParentRef, reported: ParentRef): boolean {
  return (
    wanted.name === reported.name &&
    (wanted.kind ?? 'Gateway') === (reported.kind ?? 'Gateway') &&
    (wanted.namespace ?? metadata.namespace) === (reported.namespace ?? metadata.namespace) &&
    (wanted.sectionName === undefined || (reported.sectionName ?? wanted.sectionName) === wanted.sectionName)
  );
}

function verdictOf(route: Route, { parentRef, conditions = [] }: ParentStatus, canaryServes: boolean): RouterVerdict {
  const { name, generation = 0 } = route.metadata;
  const parent = `${parentRef.kind ?? 'Gateway'} "${parentRef.name}"`;
  const current = conditions.filter(({ observedGeneration = generation }) => observedGeneration >= generation);

  const refusal = current.find(({ type, status, reason = '' }) => {
    if (type === 'Accepted') return status === 'False' && reason !== 'Pending';
    return canaryServes && type === 'ResolvedRefs' && status === 'False' && BROKEN_BACKEND.includes(reason);
  });
  if (refusal) {
    const why = [refusal.reason, refusal.message].filter(Boolean).join(': ');
    return rejected(`${parent} rejected ${route.kind} "${name}": ${why}`);
  }
  if (current.some(({ type, status }) => type === 'Accepted' && status === 'True')) return IN_FORCE;
  return pending(`${parent} has not yet accepted ${route.kind} "${name}"`);
}
