import { messageOf } from '../../../../controller/kube/errors.ts';
import type { Read } from './facts.ts';

/** A request that fails costs only the checks that need it. */
export async function attempt<Value>(work: Promise<Value>): Promise<Read<Value>> {
  try {
    return { ok: true, value: await work };
  } catch (error) {
    return { ok: false, why: messageOf(error) };
  }
}
