// One canary with a manual gate, and what must hold for it whatever goes wrong.
import { expect } from 'chai';
import { HASH_LABEL, REVISION } from '../../controller/api/keys.ts';
import { controllerOf, type ReplicaSet } from '../../controller/api/objects.ts';
import { PODS, REPLICA_SETS, ROLLOUTS } from '../../controller/api/resources.ts';
import type { Pod, Rollout, RolloutStatus } from '../../controller/api/types.ts';
import type { Client } from '../../controller/kube/client.ts';
import type { WaitOptions } from '../../hack/cluster/eventually.ts';
import { appImage, rollout } from './builders.ts';
import type { TestNamespace } from './namespace.ts';
import { type Moment, Recording } from './recording.ts';

const REPLICAS = 4;
const STEPS = [{ setWeight: 25 }, { pause: {} }, { setWeight: 75 }];
const GATE = 1;
/** By step index, the canary pods that must serve before it is reached. */
const EARNED_BY = [0, 1, 1, 3];
/** A quarter may be unavailable. */
const FLOOR = 3;

export const isReady = ({ status }: Pod): boolean =>
  status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'True';

const revisionOf = ({ metadata }: ReplicaSet) => metadata.annotations?.[REVISION];

/** Other Rollouts may share the namespace. */
function webAt({ all }: Moment) {
  const { status } = all<Rollout>(ROLLOUTS).find(({ metadata }) => metadata.name === 'web') ?? {};
  const sides = all<ReplicaSet>(REPLICA_SETS)
    .filter((it) => controllerOf(it)?.name === 'web')
    .map((it) => {
      const pods = all<Pod>(PODS).filter((pod) => controllerOf(pod)?.uid === it.metadata.uid);
      const size = it.spec.replicas ?? 0;
      // Pods beyond its size count as gone already, so a dip shows even if the new pods win the race.
      const serving = Math.min(size, pods.filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length);
      return { uid: it.metadata.uid, hash: it.metadata.labels?.[HASH_LABEL], revision: revisionOf(it), size, serving };
    });
  return { status, sides };
}

export class GuardedRelease {
  /** For faults under which the Rollout rightly stands still for long. */
  patience: WaitOptions = {};
  private promotedAt = Infinity;
  private nudges = 0;

  private constructor(
    private readonly ns: TestNamespace,
    private readonly recording: Recording,
  ) {}

  /** Every change from then on is recorded, through `observer`. */
  static async deploy(ns: TestNamespace, observer: Client = ns.client): Promise<GuardedRelease> {
    await ns.deploy(rollout({ replicas: REPLICAS, steps: STEPS }));
    const recording = new Recording(observer, ns.name, [ROLLOUTS, REPLICA_SETS, PODS]);
    ns.defer(() => recording.abandon());
    return new GuardedRelease(ns, await recording.start());
  }

  async update(tag = 'v2'): Promise<void> {
    const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: appImage(tag) }];
    await this.ns.patch(ROLLOUTS, 'web', patch, { type: 'json' });
  }

  /** Has the controller answer a harmless edit there too, or moving on at once would hide a step that does not hold. */
  async standAt(status: RolloutStatus): Promise<void> {
    await this.ns.waitForStatus('web', status, this.patience);
    await this.ns.patch(ROLLOUTS, 'web', { spec: { revisionHistoryLimit: 20 + ++this.nudges } });
    await this.ns.waitForStatus('web', status, this.patience);
  }

  reachGate(): Promise<void> {
    return this.standAt({ phase: 'Paused', currentStepIndex: GATE });
  }

  async promote(): Promise<void> {
    this.promotedAt = Number((await this.patchStatus({ pauseConditions: null })).metadata.resourceVersion);
  }

  async abort(): Promise<void> {
    await this.patchStatus({ abort: true });
  }

  async run(): Promise<void> {
    await this.update();
    await this.reachGate();
    await this.promote();
    await this.finish();
  }

  async reachEnd(): Promise<void> {
    await this.ns.waitForStatus('web', { phase: 'Healthy', currentStepIndex: STEPS.length }, this.patience);
    await this.waitForSizes(0, REPLICAS);
  }

  /** The right end, no extra revision, no step taken twice or early, and no dip below the floor. */
  async finish(): Promise<void> {
    await this.reachEnd();
    const { metadata, status } = await this.ns.rollout();
    expect([metadata.annotations?.[REVISION], status?.stableRS]).to.deep.equal(['2', status?.currentPodHash]);

    const last = { step: 0, stable: REPLICAS, canary: 0 };
    await this.always((moment, { status, stable, canary }) => {
      const gated = Number(moment.change?.object.metadata.resourceVersion ?? 0) < this.promotedAt;
      expect(status?.phase).not.to.equal('Degraded');
      expect(stable.size, "stable's size").to.be.at.most(last.stable);
      expect(canary?.size ?? 0, "the canary's size").to.be.within(last.canary, gated ? 1 : REPLICAS);
      Object.assign(last, { stable: stable.size, canary: canary?.size ?? 0 });
      if (status?.currentPodHash === stable.hash) return;
      expect(status?.currentStepIndex, 'the step').to.be.within(last.step, gated ? GATE : STEPS.length);
      last.step = status?.currentStepIndex ?? 0;
      const earnedBy = status?.stableRS === stable.hash ? EARNED_BY[last.step] : FLOOR;
      expect(canary?.serving ?? 0, `canary pods that serve at step ${last.step}`).to.be.at.least(earnedBy!);
    });
    expect(last, 'the end of the recording').to.deep.equal({ step: STEPS.length, stable: 0, canary: REPLICAS });
  }

  /** The same for a release that was aborted at its gate. */
  async finishAborted(): Promise<void> {
    await this.ns.waitForStatus('web', { phase: 'Degraded', abort: true, availableReplicas: REPLICAS });
    await this.waitForSizes(REPLICAS, 0);
    await this.always((_, { status, stable, canary }) => {
      expect(canary?.size ?? 0, "the canary's size").to.be.at.most(1);
      expect(status?.stableRS).to.equal(stable.hash);
    });
  }

  /** The same for one that was promoted in a namespace that admits no more pods, until that is emptied. */
  async finishDeleted(): Promise<void> {
    let [canaryServed, emptying] = [false, false];
    await this.recording.always((moment) => {
      const { status, sides } = webAt(moment);
      const [stable, canary] = ['1', '2'].map((revision) => sides.find((it) => it.revision === revision));
      expect(['1', '2']).to.include.members(sides.map(({ revision }) => revision));
      // The controller takes pods away only by resizing, so any other loss is the namespace's doing.
      emptying ||= !stable || stable.serving < stable.size || (canaryServed && !canary?.serving);
      canaryServed ||= !!canary?.serving;
      if (!emptying) expect(stable!.serving + (canary?.serving ?? 0), 'pods that serve').to.be.at.least(FLOOR);
      if (stable && status && status.currentPodHash !== stable.hash) {
        expect(status.currentStepIndex, 'the step').to.be.below(STEPS.length);
        expect(status.stableRS).to.equal(stable.hash);
      }
    });
    expect([canaryServed, emptying]).to.deep.equal([true, true]);
  }

  private patchStatus(status: object): Promise<Rollout> {
    return this.ns.patch(ROLLOUTS, 'web', { status }, { subresource: 'status' });
  }

  private async waitForSizes(...sizes: number[]): Promise<void> {
    const haveSizes = (all: ReplicaSet[]): boolean => {
      const own = all.filter((it) => controllerOf(it)?.name === 'web');
      return sizes.every((size, at) => own.some((it) => revisionOf(it) === `${at + 1}` && it.spec.replicas === size));
    };
    await this.ns.waitForList(REPLICA_SETS, haveSizes, this.patience);
  }

  private async always(check: (moment: Moment, web: Roles) => void): Promise<void> {
    const revisions = new Set<string>();
    await this.recording.always((moment) => {
      const { status, sides } = webAt(moment);
      const [stable, canary] = ['1', '2'].map((revision) => sides.find((it) => it.revision === revision));
      for (const { uid, revision } of sides) revisions.add(`${revision} ${uid}`);
      expect(revisions.size, 'revisions so far').to.be.at.most(2);
      expect(stable!.serving + (canary?.serving ?? 0), 'pods that serve').to.be.at.least(FLOOR);
      check(moment, { status, stable: stable!, canary });
    });
  }
}

type Side = ReturnType<typeof webAt>['sides'][number];

interface Roles {
  readonly status: Rollout['status'];
  readonly stable: Side;
  readonly canary?: Side;
}
