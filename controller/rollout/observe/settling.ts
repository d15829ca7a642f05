// A template and its ConfigMaps are separate writes. What stands between two of them is not released.
import { answerTo, earliest, type ReadQuestion, targetOf } from '../../api/plan.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import { SETTLE_MS } from '../spec/config-sources.ts';
import type { Effects } from './effects.ts';
import type { RolloutSnapshot } from './snapshot.ts';

/** Edits that never stop must not keep the release under way from its gates. */
const LONGEST_MS = 30_000;

/**
 * Whether `identity` has been wanted for long enough. The time of an answer serves as the timer, which lasts while the
 * question is listed: so it starts again with each change, and costs no write.
 */
export function settle(snapshot: RolloutSnapshot, identity: string, now: number): { done: boolean; effects: Effects } {
  const timer = (key: string): ReadQuestion => ({ kind: 'read', key, ...targetOf(ROLLOUTS, snapshot.rollout) });
  const [latest, first] = [timer(`settling/${identity}`), timer('settling')];
  const after = (question: ReadQuestion, ms: number): number | undefined => {
    const answer = answerTo(snapshot, question);
    return answer && answer.at + ms;
  };
  const dueAt = earliest(after(latest, SETTLE_MS), after(first, LONGEST_MS));
  const done = dueAt !== undefined && now >= dueAt;
  return { done, effects: { questions: [latest, first], wakeAt: done ? undefined : dueAt } };
}
