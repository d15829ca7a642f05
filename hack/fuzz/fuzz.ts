import fc from 'fast-check';
import { messageOf } from '../../controller/kube/errors.ts';
import { cpuMs } from '../bench/parsers/readers.ts';
import type { Target } from './targets.ts';

export interface Campaign {
  readonly seed: number;
  /** It ends at whichever of these comes first. */
  readonly runs?: number;
  readonly seconds?: number;
}

export interface Findings {
  readonly runs: number;
  /** Inputs that the parser did not refuse. */
  readonly taken: number;
  readonly slowest: { readonly ms: number; readonly input: string };
  /** The input is JSON, shrunk. `run` counts from 1. */
  readonly failure?: { readonly run: number; readonly input: string; readonly message: string };
}

export function fuzz({ input, check }: Target, { seed, runs = Number.MAX_SAFE_INTEGER, seconds }: Campaign): Findings {
  let taken = 0;
  let slowest = { ms: 0, input: '' };
  const property = fc.property(input, (args) => {
    const ms = cpuMs(() => (taken += Number(check(...args))));
    if (ms > slowest.ms) slowest = { ms, input: JSON.stringify(args) };
  });
  const limit = seconds === undefined ? {} : { interruptAfterTimeLimit: seconds * 1000 };
  const { numRuns, counterexample, errorInstance } = fc.check(property, { seed, numRuns: runs, ...limit });
  if (counterexample === null) return { runs: numRuns, taken, slowest };
  const failure = { run: numRuns, input: JSON.stringify(counterexample[0]), message: messageOf(errorInstance) };
  return { runs: numRuns, taken, slowest, failure };
}
