// The methods of a step plugin.
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import type { PluginStep, Rollout } from '../../api/types.ts';
import { tryJson } from '../http/replies.ts';
import { PluginDisabled } from './config.ts';
import { goTypeOf } from './go-types.ts';
import { JSON_TEXT, STRING, struct } from './gob-encoder.ts';
import type { Call } from './host.ts';
import type { RpcError } from './process.ts';

export interface StepCall {
  readonly operation: 'Run' | 'Terminate' | 'Abort';
  readonly rollout: Rollout;
  readonly step: PluginStep;
  /** What the plugin last returned. */
  readonly status?: JsonObject;
}

export type StepOutcome =
  | { readonly kind: 'disabled' }
  | { readonly kind: 'error'; readonly message: string }
  | {
      readonly kind: 'result';
      readonly phase?: string;
      readonly message?: string;
      readonly requeueMs: number;
      readonly status?: JsonObject;
    };

interface StepReply {
  readonly Result?: { Phase?: string; Message?: string; RequeueAfter?: number; Status?: Buffer };
  readonly Error?: RpcError;
}

/** All of this is stored in the Rollout, whose size is limited. */
const LARGEST_STATUS_BYTES = 64 * 1024;
const LONGEST_MESSAGE = 2048;

const ARGUMENTS = struct({
  Rollout: goTypeOf('Rollout'),
  Context: struct({ PluginName: STRING, Config: JSON_TEXT, Status: JSON_TEXT }),
});

/** Undefined if a Rollout's status could not hold it. */
function storable(bytes: Buffer | undefined): JsonObject | null | undefined {
  if (bytes === undefined) return null;
  try {
    const value: unknown = bytes.length > LARGEST_STATUS_BYTES ? undefined : tryJson(bytes.toString());
    return value === null || isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Throws if the plugin gave no reply. */
export async function callStep(call: Call, { operation, rollout, step, status }: StepCall): Promise<StepOutcome> {
  const value = { Rollout: rollout, Context: { PluginName: step.name, Config: step.config, Status: status } };
  let reply: StepReply;
  try {
    reply = await call(operation, { name: `step.${operation}Args`, type: ARGUMENTS, value });
  } catch (error) {
    if (error instanceof PluginDisabled) return { kind: 'disabled' };
    throw error;
  }
  const fault = reply.Error?.ErrorString;
  if (fault) return { kind: 'error', message: fault.slice(0, LONGEST_MESSAGE) };
  const { Phase: phase, Message, RequeueAfter = 0, Status } = reply.Result ?? {};
  const next = storable(Status);
  // An error is tried again, and a failure must not get that second chance.
  if (next === undefined && phase !== 'Failed')
    return { kind: 'error', message: 'its status is not a JSON object of at most 64 KiB' };
  const message = Message?.slice(0, LONGEST_MESSAGE);
  return { kind: 'result', phase, message, requeueMs: RequeueAfter / 1e6, status: next ?? undefined };
}
