// Reads a reply and judges it. This is the part of a measurement that can take long, so it takes and gives plain data, and may run
// in a worker thread.
import { BUDGET, withinBudget } from '../../api/budget.ts';
import type { StringMap } from '../../api/objects.ts';
import type { Policy } from '../../api/policy.ts';
import type { Metric } from '../../api/types.ts';
import { messageOf } from '../../kube/errors.ts';
import { applyPolicy, type Judgement, type NoDataPolicy } from '../judge.ts';
import { providerNames } from '../run-rules.ts';
import { judgeReading, type ReadingJudgement } from './judge-reading.ts';
import { NoDataError, type Provider, type ProviderName, type ReplyReading, type ResultReading } from './provider.ts';
import { PROVIDERS } from './registry.ts';

export interface Assessing {
  readonly metric: Metric;
  readonly reading: ResultReading | ReplyReading;
  readonly rules: { readonly noData: NoDataPolicy; readonly policy: Policy };
  readonly now: number;
}

export interface Assessment extends ReadingJudgement {
  /** Something odd about the result. */
  readonly warning?: string;
  readonly metadata?: StringMap;
}

export function judgeFailure(error: unknown, noData: NoDataPolicy): Judgement {
  const failure: Judgement = { phase: 'Error', message: messageOf(error), noData: error instanceof NoDataError };
  return (failure.noData ? applyPolicy(noData, messageOf(error)) : undefined) ?? failure;
}

function resultOf({ metric, reading }: Assessing): ResultReading {
  if (reading.kind === 'result') return reading;
  const [name] = providerNames(metric) as [ProviderName];
  const provider: Provider<unknown> | undefined = PROVIDERS[name];
  const result = provider?.read?.(reading, metric.provider[name]);
  if (result === undefined) throw new Error(`the provider ${name} cannot read its reply`);
  return { warning: reading.warning, ...result };
}

export function assess(job: Assessing): Assessment {
  const { metric, rules, now } = job;
  const work = (): Assessment => {
    let result: ResultReading | undefined;
    let judgement: ReadingJudgement;
    try {
      result = resultOf(job);
      judgement = judgeReading(metric, result, rules, now);
    } catch (error) {
      judgement = judgeFailure(error, rules.noData);
    }
    // More than status can show would only take memory while the measurement waits to be stored.
    const value = (judgement.value ?? result?.value)?.slice(0, 2 ** 15);
    return { ...judgement, value, warning: result?.warning, metadata: result?.metadata };
  };
  const refuse = (why: string): Assessment => ({
    phase: 'Error',
    message: `judging the result ${why}: ask for fewer series, or simplify the conditions`,
  });
  return withinBudget(work, refuse, BUDGET.stepsOfJob);
}
