import type { HashDialect } from '../../api/settings.ts';
import type { Caches } from '../../manager/caches/caches.ts';
import { detectDialect } from '../../pods/identity/detect-dialect.ts';

/** One controller wrote them all, so a sample tells as much as the whole fleet. */
const SAMPLE = 100;

/** The dialect that most Rollouts show, or the newest if none shows any. */
export function fleetDialectOf({ rollouts, replicaSetsOf }: Caches): HashDialect {
  const stride = Math.ceil(rollouts.store.size / SAMPLE);
  const found = [...rollouts.store.values()]
    .filter((_, index) => index % stride === 0)
    .map((rollout) => {
      try {
        return detectDialect(rollout, rollout.spec.template, replicaSetsOf(rollout.metadata.uid ?? ''));
      } catch {
        // Its own pass reports what is wrong with it.
        return undefined;
      }
    });
  const count = (dialect: HashDialect): number => found.filter((it) => it === dialect).length;
  return count('v1.8') > count('v1.9') ? 'v1.8' : 'v1.9';
}
