// With `outrider/config: versioned`, a revision is its template and the content of its sources. This file stands
// around the resolution of the template: it says which ReplicaSet has both, and holds a new one back until it can run.
import { isVersioned } from '../../api/config-records.ts';
import { CONFIG_PIN } from '../../api/keys.ts';
import type { Write } from '../../api/plan.ts';
import { describeProblem } from '../../api/problem.ts';
import { readRelease } from '../../api/release/read.ts';
import { templateWasNotTaken } from '../../api/release/wording.ts';
import type { PodTemplateSpec } from '../../api/types.ts';
import type { CachedReplicaSet } from '../../pods/identity/cached-replica-set.ts';
import { templateDigest } from '../../pods/identity/hashes.ts';
import type { FindConfig } from '../config/content.ts';
import { narrowedPin } from '../config/pin.ts';
import { hashedTemplate, type WantedConfig, wantedConfig } from '../config/wanted.ts';
import { describePin, heldBack, restoreCopies, storePin } from './config-upkeep.ts';
import { combine, type Effects } from './effects.ts';
import type { Resolution } from './observed-rollout.ts';
import { hashOf } from './revision.ts';
import { settle } from './settling.ts';
import type { RolloutSnapshot } from './snapshot.ts';
import { discard, isStaged, stage } from './staging.ts';

export interface ObservedConfig {
  readonly effects: Effects;
  /** They come after all others. */
  readonly lastWrites: readonly Write[];
  /** For `status.message`. */
  readonly warnings: readonly string[];
  /** The hashes of the revisions whose copies the pin needs. */
  readonly needed: readonly (string | undefined)[];
}

export interface ConfigInput {
  readonly snapshot: RolloutSnapshot;
  readonly template: PodTemplateSpec | undefined;
  /** Staged ones too. */
  readonly owned: readonly CachedReplicaSet[];
  readonly stableHash: string | undefined;
  readonly now: number;
}

type Resolve = (config?: WantedConfig) => Resolution;

interface Step {
  readonly resolution: Resolution;
  readonly effects?: Effects;
  readonly kept?: CachedReplicaSet;
}

/** As while a template is being checked: the plan works from status, and takes no step. */
function unresolved(
  { rollout }: RolloutSnapshot,
  resolution: Resolution,
  isShown: boolean,
  error?: string,
): Resolution {
  const { current, problems, questions, specState } = resolution;
  const { release, commands } = readRelease(rollout);
  // An abort that follows an edit is meant for the new revision, and a write of the status would discard it.
  const awaitsConfig = isShown && !(release.kind === 'stable' && commands.includes('abort'));
  const staysInvalid = specState.kind === 'invalid' && templateWasNotTaken(rollout);
  return {
    specState: staysInvalid ? specState : { kind: 'unchecked', name: current?.name ?? '', error, awaitsConfig },
    collisionCount: rollout.status?.collisionCount,
    problems: problems.filter(({ severity }) => severity === 'warning'),
    questions,
  };
}

function prepare(input: ConfigInput, find: FindConfig, config: WantedConfig, resolution: Resolution): Step {
  const { snapshot, template, owned, stableHash, now } = input;
  const { current, matched, creation, specState } = resolution;
  const { contents, pin } = config;
  const { currentPodHash } = snapshot.rollout.status ?? {};
  const staged = owned.filter(isStaged);
  if (template === undefined || contents.length === 0) return { resolution };
  if (specState.kind === 'unchecked')
    return { resolution, kept: staged.find((it) => it.metadata.name === specState.name) };

  const isNew = current !== undefined && current.hash !== currentPodHash && current.hash !== pin?.to;
  // A source may be the next thing that `kubectl apply` creates.
  const justMissing = current === undefined && config.problems.length > 0 && !templateWasNotTaken(snapshot.rollout);
  const kept = staged.find((it) => it.metadata.name === current?.name);
  const wait =
    isNew || justMissing ? settle(snapshot, templateDigest(hashedTemplate(template, contents)), now) : undefined;
  const { effects } = wait ?? {};
  if (wait?.done === false) return { resolution: unresolved(snapshot, resolution, true), effects, kept };
  if (creation === undefined || matched === undefined) return { resolution, effects };

  const earlier = [currentPodHash, stableHash].flatMap((hash) => owned.filter((it) => hashOf(it) === hash));
  const staging = stage({ snapshot, find, matched, creation, contents, staged, earlier });
  return {
    resolution: staging.creation
      ? { ...resolution, creation: staging.creation }
      : unresolved(snapshot, resolution, true, staging.error),
    effects: combine(effects, staging.effects),
    kept: staging.kept,
  };
}

function keepUp(input: ConfigInput, config: WantedConfig, { resolution, effects, kept }: Step): ObservedConfig {
  const { snapshot, template, owned, stableHash, now } = input;
  const { current, problems } = resolution;
  const { rollout } = snapshot;
  const running = [current?.hash ?? rollout.status?.currentPodHash, stableHash];
  const restored = owned
    .filter((it) => isVersioned(rollout) && !isStaged(it) && running.includes(hashOf(it)))
    .flatMap((it) => (template === undefined ? [] : restoreCopies(snapshot, template, config, it)));

  const atRest = current !== undefined && current.hash === stableHash;
  const { pin, wakeAt } = config.pin && atRest ? narrowedPin(config.pin, heldBack(config), now) : { pin: config.pin };
  const writes = owned.filter((it) => isStaged(it) && it !== kept).map(discard);
  const missing = problems.filter(({ code, severity }) => code === 'MissingConfig' && severity === 'warning');
  return {
    effects: combine(effects, ...restored.map((it) => it.effects), { writes, wakeAt }),
    lastWrites: storePin(rollout, pin),
    warnings: [
      ...restored.flatMap((it) => it.warnings),
      ...missing.map((problem) => describeProblem({ ...problem, path: [] })),
      ...describePin(config),
    ],
    needed: pin === undefined ? [] : [pin.to, ...pin.sources.map(({ copiedBy }) => copiedBy)],
  };
}

export function resolveWithConfig(input: ConfigInput, resolve: Resolve): Resolution & { config?: ObservedConfig } {
  const { snapshot, owned } = input;
  const { rollout } = snapshot;
  const isInUse =
    isVersioned(rollout) || rollout.metadata.annotations?.[CONFIG_PIN] !== undefined || owned.some(isStaged);
  if (!isInUse || snapshot.frozen !== undefined) return resolve();

  const unknown: string[] = [];
  const find: FindConfig = (kind, name) => {
    const lookup = snapshot.findConfig(kind, name);
    if (lookup.kind === 'unknown') unknown.push(name);
    return lookup;
  };
  const config = wantedConfig({ ...input, rollout, find, replicaSets: owned.filter((it) => !isStaged(it)) });
  const step = unknown.length === 0 ? prepare(input, find, config, resolve(config)) : undefined;
  if (step !== undefined && unknown.length === 0) return { ...step.resolution, config: keepUp(input, config, step) };

  // A watch has yet to list. Nothing is concluded from that, and the timers and answers are kept.
  const questions = [...(step?.resolution.questions ?? []), ...(step?.effects?.questions ?? [])];
  const specState = { kind: 'unchecked', name: '' } as const;
  return { specState, collisionCount: rollout.status?.collisionCount, problems: [], questions };
}
