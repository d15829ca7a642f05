import type { Rollout } from '../../../controller/api/types.ts';
import type { Config } from '../../../controller/notify/config.ts';
import { configOf } from '../../../controller/notify/controller/config-objects.ts';
import type { TriggerContext } from '../../../controller/notify/variables.ts';
import { rollout } from '../../support/builders.ts';
import { notificationConfigMap, notificationSecret } from '../../support/inbox.ts';

export function configWith(entries: Record<string, unknown>, secrets: Record<string, string> = {}): Config {
  return configOf(notificationConfigMap(entries), notificationSecret(secrets));
}

export function triggerContext(
  status: object = {},
  reason?: string,
  annotations: Record<string, string> = {},
): TriggerContext {
  const metadata = {
    name: 'web',
    namespace: 'shop',
    uid: 'u',
    annotations: { 'rollout.argoproj.io/revision': '2', ...annotations },
  };
  const event = reason === undefined ? undefined : { type: 'Normal' as const, reason, message: 'it happened' };
  return { rollout: { ...rollout(), metadata, status } as Rollout, analysisRuns: null, event };
}
