// Keeps versioned configuration in order between releases: the copies of the revisions that run, and the pin.
import { configPinAnnotation, copyName, isSameSource, nameSource, readConfigRecord } from '../../api/config-records.ts';
import { CONFIG_PIN, CONFIG_RECORD } from '../../api/keys.ts';
import type { KubeObject } from '../../api/objects.ts';
import { targetOf, type Write } from '../../api/plan.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import type { PodTemplateSpec, Rollout } from '../../api/types.ts';
import type { Content } from '../config/content.ts';
import { configRecord, copyInto } from '../config/copies.ts';
import type { Pin } from '../config/pin.ts';
import type { WantedConfig } from '../config/wanted.ts';
import { combine, type Effects, STATUS_WRITE } from './effects.ts';
import type { RolloutSnapshot } from './snapshot.ts';

export interface Upkeep {
  readonly effects: Effects;
  readonly warnings: readonly string[];
}

/** A copy that someone deleted is made again, if the source still has its content. */
export function restoreCopies(
  snapshot: RolloutSnapshot,
  template: PodTemplateSpec,
  { replicaSet: matched, contents, actual }: WantedConfig,
  replicaSet: KubeObject,
): Upkeep {
  const { name } = replicaSet.metadata;
  const record = readConfigRecord(replicaSet) ?? [];
  const lost = record.filter((it) => snapshot.findConfig(it.kind, copyName(name, it.name)).kind === 'absent');
  const originals = lost.flatMap((copy): Content[] =>
    [...contents, ...actual]
      .filter((it) => isSameSource(it, copy) && it.version === copy.version && it.object !== undefined)
      .slice(0, 1),
  );
  const { error, writes, questions } = copyInto(snapshot, template, replicaSet, originals);
  const warnings = lost
    .filter((copy) => error !== undefined || !originals.some((it) => isSameSource(it, copy)))
    .map((copy) => `ReplicaSet ${name} can start no pod, since its copy of ${nameSource(copy)} was deleted`);

  const lacksRecord = replicaSet === matched && record.length === 0 && contents.every((it) => it.object !== undefined);
  const annotations = lacksRecord ? { [CONFIG_RECORD]: configRecord(snapshot.findConfig, contents, []) } : undefined;
  return { warnings, effects: combine({ writes, questions }, annotations && { changes: [{ name, annotations }] }) };
}

/** The sources for which a copy stands in. */
export const heldBack = ({ contents, actual }: WantedConfig): Content[] =>
  contents.filter((it) => !actual.includes(it));

export function describePin(config: WantedConfig): string[] {
  const names = heldBack(config).map(nameSource).join(', ');
  if (config.pin === undefined || names === '') return [];
  return [`until it is edited, ${names} is used as ReplicaSet ${config.pin.target.metadata.name} has it`];
}

/** After the status, since whoever waits for a pin to be taken in then reads what came of it. */
export function storePin(rollout: Rollout, pin: Pin | undefined): Write[] {
  const { resourceVersion, annotations: before } = rollout.metadata;
  const text = pin && configPinAnnotation({ to: pin.to, sources: pin.sources, seenAt: pin.seenAt })[CONFIG_PIN];
  if (text === before?.[CONFIG_PIN]) return [];
  const patch = { metadata: { resourceVersion, annotations: { [CONFIG_PIN]: text ?? null } } };
  return [{ id: 'config-pin', ...targetOf(ROLLOUTS, rollout), verb: 'patch', patch, after: [STATUS_WRITE] }];
}
