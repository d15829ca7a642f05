// The field managers behind what users have asked of a Rollout. This is all that the cache keeps of `managedFields`.
import { type KubeObject, managedFieldsOf } from './objects.ts';
import { valueAt } from './paths.ts';

const FIELDS = {
  template: ['f:spec', 'f:template'],
  strategy: ['f:spec', 'f:strategy'],
  paused: ['f:spec', 'f:paused'],
  restartAt: ['f:spec', 'f:restartAt'],
  abort: ['f:status', 'f:abort'],
  promoteFull: ['f:status', 'f:promoteFull'],
  pauseConditions: ['f:status', 'f:pauseConditions'],
  controllerPause: ['f:status', 'f:controllerPause'],
  currentStepIndex: ['f:status', 'f:currentStepIndex'],
};

export type Requesters = Readonly<Partial<Record<keyof typeof FIELDS, string>>>;

/** Outrider's controller, and that of Argo Rollouts. */
const CONTROLLERS = ['outrider', 'rollouts-controller'];

/** A tool that restores a backup writes the whole status, which is no request. */
const WHOLE_STATUS = ['f:status', 'f:currentPodHash'];

/** Of several owners, the one that wrote last. If that cannot be told, nobody is named. */
export function requestersOf(rollout: KubeObject): Requesters {
  const entries = managedFieldsOf(rollout)
    .filter(
      ({ manager = '', fieldsV1 }) => !CONTROLLERS.includes(manager) && valueAt(fieldsV1, WHOLE_STATUS) === undefined,
    )
    .sort((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  const found = Object.entries(FIELDS).flatMap(([field, path]) => {
    const [last, other] = entries.filter(({ fieldsV1 }) => valueAt(fieldsV1, path) !== undefined);
    return last === undefined || (other !== undefined && last.time === other.time) ? [] : [[field, last.manager]];
  });
  return Object.fromEntries(found) as Requesters;
}
