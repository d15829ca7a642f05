import { messageOf } from '../../../../controller/kube/errors.ts';
import type { Read } from './facts.ts';

/** Keeps a failure as a value, so that only the checks that need this request are left out. */
export async function attempt<Value>(work: Promise<Value>): Promise<Read<Value>> {
  try {
    return { ok: true, value: await work };
  } catch (error) {
    return { ok: false, why: messageOf(error) };
  }
}
