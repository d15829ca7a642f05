// The methods of a router plugin, as one sequence that brings the router to a given split.
import type { CanaryStep, Rollout, TrafficWeights } from '../../api/types.ts';
import { goTypeOf } from './go-types.ts';
import { INT, STRING, struct } from './gob-encoder.ts';
import type { Call } from './host.ts';
import type { RpcError } from './process.ts';

export interface RouterCall {
  readonly rollout: Rollout;
  readonly canaryHash?: string;
  readonly stableHash?: string;
  readonly weight: number;
  readonly additional: TrafficWeights['additional'];
  /** A route without matches is removed. */
  readonly routes: readonly Pick<CanaryStep, 'setHeaderRoute' | 'setMirrorRoute'>[];
  readonly removesAllRoutes: boolean;
}

export interface RouterOutcome {
  /** False if the plugin has checked, and the weight is not yet in force. */
  readonly inForce: boolean;
}

const STEP = ['spec', 'strategy', 'canary', 'steps', 0];

/** One type serves for all, since a plugin skips the fields that a method does not have. */
const ARGUMENTS = struct({
  Rollout: goTypeOf('Rollout'),
  CanaryHash: STRING,
  StableHash: STRING,
  DesiredWeight: INT,
  AdditionalDestinations: goTypeOf('Rollout', 'status', 'canary', 'weights', 'additional'),
  SetHeaderRoute: goTypeOf('Rollout', ...STEP, 'setHeaderRoute'),
  SetMirrorRoute: goTypeOf('Rollout', ...STEP, 'setMirrorRoute'),
});
const WEIGHT_ARGUMENTS = 'SetWeightAndVerifyWeightArgs';

/** Throws at the first call that fails. */
export async function callRouter(call: Call, name: string, wanted: RouterCall): Promise<RouterOutcome> {
  const split = {
    Rollout: wanted.rollout,
    CanaryHash: wanted.canaryHash,
    StableHash: wanted.stableHash,
    DesiredWeight: wanted.weight,
    AdditionalDestinations: wanted.additional,
  };
  const send = async (method: string, argument: string, more = {}): Promise<number | undefined> => {
    type Reply = RpcError & { Verified?: number; Err?: RpcError };
    const reply = await call<Reply>(method, { name: argument, type: ARGUMENTS, value: { ...split, ...more } });
    const fault = reply.ErrorString ?? reply.Err?.ErrorString;
    if (fault) throw new Error(`router plugin ${name}: ${method} failed: ${fault.slice(0, 2048)}`);
    return reply.Verified;
  };

  // The weight comes before the routes, so that a route that cannot be removed does not keep an abort's traffic.
  await send('UpdateHash', 'UpdateHashArgs');
  await send('SetWeight', WEIGHT_ARGUMENTS);
  if (wanted.removesAllRoutes) await send('RemoveManagedRoutes', 'RemoveManagedRoutesArgs');
  for (const { setHeaderRoute, setMirrorRoute } of wanted.routes) {
    if (setHeaderRoute) await send('SetHeaderRoute', 'SetHeaderArgs', { SetHeaderRoute: setHeaderRoute });
    if (setMirrorRoute) await send('SetMirrorRoute', 'SetMirrorArgs', { SetMirrorRoute: setMirrorRoute });
  }
  // 0 is no, 1 is yes, and 2 says that the plugin cannot check.
  return { inForce: Boolean(await send('VerifyWeight', WEIGHT_ARGUMENTS)) };
}
