// Looks a host up once and checks what it finds. The connection must go to those very addresses, so that a second
// answer from DNS cannot lead it elsewhere.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { type AddressRules, refusalOf } from './addresses.ts';
import type { Allowance } from './allowance.ts';

export interface Limited {
  readonly signal: AbortSignal;
  /** Set if a tenant has chosen the address. */
  readonly addresses?: AddressRules;
  readonly allowance?: Allowance;
}

async function lookUp(host: string, { signal, allowance }: Limited): Promise<LookupAddress[]> {
  if (isIP(host) !== 0) return [{ address: host, family: isIP(host) }];
  const done = await allowance?.turnForDns();
  // A lookup cannot be cancelled, so it keeps its turn after we have stopped waiting for it.
  const found = lookup(host, { all: true }).finally(done);
  return new Promise((resolve, reject) => {
    const abandon = (): void => reject(signal.reason as Error);
    if (signal.aborted) abandon();
    signal.addEventListener('abort', abandon);
    found.finally(() => signal.removeEventListener('abort', abandon)).then(resolve, reject);
  });
}

function check(host: string, found: readonly LookupAddress[], rules: AddressRules | undefined): void {
  const addresses = found.map(({ address }) => address);
  const refusal = rules && refusalOf(rules, host, addresses);
  if (refusal !== undefined) throw new Error(refusal);
}

/** Throws if the rules refuse the host. */
export async function resolveAllowed(host: string, caller: Limited): Promise<LookupAddress[]> {
  const found = await lookUp(host, caller);
  check(host, found, caller.addresses);
  return found;
}

/** For a proxy or a library that looks the name up for itself, and may know one that the controller does not. */
export async function checkHost(host: string, caller: Limited): Promise<void> {
  if (caller.addresses !== undefined) check(host, await lookUp(host, caller).catch(() => []), caller.addresses);
}

/** For `net.connect`, with `autoSelectFamily`. */
export function answering(found: LookupAddress[]): LookupFunction {
  return (_host, _options, answer) => process.nextTick(answer, null, found);
}
