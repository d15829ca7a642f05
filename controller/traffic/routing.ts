// Fans out over the routers that a Rollout names. A router that fails does not stop the others.
import { canonicalJson } from '../api/json.ts';
import {
  earliest,
  NO_PREVIOUS_RESULTS,
  warning,
  type PlannedEvent,
  type PreviousResults,
  type Write,
  type WriteFailure,
} from '../api/plan.ts';
import type { Rollout } from '../api/types.ts';
import type { Need, RouteClaim, RouteResult, RouteRequest, Router } from './core/definition.ts';
import { routedRolloutOf } from './core/routed-rollout.ts';
import {
  DEFAULT_ROUTER_OPTIONS,
  type ManagedRoute,
  type ObservedTraffic,
  type RouterOptions,
  type RouterPlan,
  type RouterVerdict,
  type RouterWorld,
  type Split,
} from './core/router.ts';
import { attempt, pending, readable, rejected, worstOf } from './core/verdicts.ts';
import { routersOf, unsupportedRouters } from './routers/registry.ts';
import { asRecorded } from './routing-record.ts';

export { verifyTargets } from './routers/alb/verify-targets.ts';

/** The objects that `world` must hold for this Rollout: those that it names, and those that it has yet to put back. */
export function routerNeeds(rollout: Rollout, options: RouterOptions): Need[] {
  const named = namedNeeds(rollout, options);
  const recorded = asRecorded(rollout);
  const former = recorded ? namedNeeds(recorded, options) : [];
  const known = new Set(former.length === 0 ? [] : named.map(canonicalJson));
  return [...named, ...former.filter((need) => !known.has(canonicalJson(need)))];
}

function namedNeeds(rollout: Rollout, options: RouterOptions): Need[] {
  const routed = routedRolloutOf(rollout, { synced: true, options, objects: [] });
  return routersOf(routed.routing)
    .flatMap((router) => readable(() => router.needs(routed)))
    .filter(({ name }) => name !== '');
}

export function routerClaims(rollout: Rollout): RouteClaim[] {
  return readable(() => {
    const routed = routedRolloutOf(rollout, { synced: true, options: DEFAULT_ROUTER_OPTIONS, objects: [] });
    return routersOf(routed.routing).flatMap((router) => readable(() => router.claims?.(routed) ?? []));
  });
}

export function observeTraffic(rollout: Rollout, world: RouterWorld): ObservedTraffic {
  const routed = routedRolloutOf(rollout, world);
  const seen = routersOf(routed.routing).flatMap((router) => readable(() => router.observe(routed)));
  const subsets = seen.find((it) => it.subsets !== undefined)?.subsets;
  return {
    canaryWeights: seen.flatMap((it) => it.canaryWeights ?? []),
    routes: [...new Set(seen.flatMap((it) => it.routes ?? []))],
    ...(subsets && { subsets }),
  };
}

interface RoutingRequest {
  readonly rollout: Rollout;
  readonly split: Split;
  readonly world: RouterWorld;
  readonly previous: PreviousResults;
  readonly now: number;
  /** True while something waits on the verdict. Checks that call a cloud's API run only then. */
  readonly verify: boolean;
  readonly mayCall?: boolean;
}

export function planRouters({ rollout, world, ...asked }: RoutingRequest): RouterPlan {
  const request = { ...asked, ...routedRolloutOf(rollout, world) };
  const routers = routersOf(request.routing);
  const results: RouteResult[] = world.synced
    ? routers.flatMap((router) => attempt([router.path], () => planRouter(router, request)))
    : [{ verdict: pending('the routes have not been read yet') }];

  const writes = results.flatMap((outcome) => outcome.writes ?? []);
  const refusals = [
    ...unsupportedRouters(request.routing).map((name) => `the traffic router ${name} is not built into Outrider`),
    ...results.flatMap((outcome) => outcome.fault?.message ?? []),
    ...writes.flatMap((write) => refusalOf(write, asked.previous.failures) ?? []),
  ];
  const verdicts: RouterVerdict[] = [
    ...refusals.map(rejected),
    ...writes.map((write) => pending(`${describe(write)} is being updated`)),
    ...results.flatMap((outcome) => outcome.verdict ?? []),
  ];
  const status = results.find((outcome) => outcome.status !== undefined)?.status;
  const wakeAt = earliest(...results.map((outcome) => outcome.wakeAt));
  return {
    writes,
    verdict: worstOf(verdicts),
    verifies: routers.some((router) => router.verifies?.(request) === true),
    questions: results.flatMap((outcome) => outcome.questions ?? []),
    notices: [
      ...refusals.map((reason) => warning('TrafficRoutingError', reason)),
      ...results.flatMap((outcome) => outcome.notices ?? []),
    ],
    ...(status && { status }),
    ...(wakeAt !== undefined && { wakeAt }),
  };
}

/** What would stop the next release, although the routes are fine at rest. Nothing of this plan is written. */
export function foreseenFaults(request: RoutingRequest, routes: readonly ManagedRoute[]): PlannedEvent[] {
  const { stable, canary, maxWeight } = request.split;
  const shifted = { stable: { ...stable, weight: maxWeight - 1 }, canary: { ...canary, weight: 1 } };
  const split = { ...request.split, ...shifted, routes };
  const { verdict } = planRouters({ ...request, split, previous: NO_PREVIOUS_RESULTS, verify: false });
  return verdict.kind === 'rejected'
    ? [warning('TrafficRoutingError', `The next release would wait: ${verdict.reason}`)]
    : [];
}

function planRouter(router: Router, request: RouteRequest): RouteResult[] {
  const faults = router.check(request).filter((fault) => !fault.stricterThanArgo);
  return faults.length > 0 ? faults.map((fault) => ({ fault })) : router.plan(request);
}

const describe = (write: Write): string => `${write.resource.kind} "${write.name}"`;

/** Errors that a retry will not fix, unlike conflicts, throttling and server errors. */
const REFUSALS = [400, 401, 403, 405, 413, 422];

function refusalOf(write: Write, failures: readonly WriteFailure[]): string | undefined {
  const failure = failures.find(({ id, code = 0 }) => id === write.id && REFUSALS.includes(code));
  return failure && `cannot ${write.verb} ${describe(write)}: ${failure.message}`;
}
