// Which Rollout holds each claim. A look-up costs the same however many Rollouts there are, or share the claim.
import type { Rollout } from '../../api/types.ts';
import { keyOf, splitKey } from '../../kube/store.ts';
import { claimKeys, claimRank } from '../validation/claims.ts';

interface Claimants {
  /** By the key of the Rollout. */
  readonly ranks: Map<string, string>;
  holder?: string;
}

export class ClaimIndex {
  private readonly claims = new Map<string, Claimants>();

  /** `wake` asks for a pass over a Rollout. It is called only when one of its claims has changed hands. */
  constructor(private readonly wake: (key: string) => void) {}

  holderOf(claim: string): string | undefined {
    const holder = this.claims.get(claim)?.holder;
    return holder && splitKey(holder).name;
  }

  /** Takes each change of the Rollouts' store. */
  update(before: Rollout | undefined, after: Rollout | undefined): void {
    const kept = after ? claimKeys(after) : [];
    if (before) for (const claim of claimKeys(before)) if (!kept.includes(claim)) this.rank(claim, keyOf(before));
    if (after) for (const claim of kept) this.rank(claim, keyOf(after), claimRank(after, claim));
  }

  /** Without a rank, the Rollout gives the claim up. */
  private rank(claim: string, rollout: string, rank?: string): void {
    const claimants = this.claims.get(claim) ?? { ranks: new Map<string, string>() };
    const { ranks, holder } = claimants;
    if (ranks.get(rollout) === rank) return;
    if (rank === undefined) ranks.delete(rollout);
    else ranks.set(rollout, rank);
    if (ranks.size === 0) return void this.claims.delete(claim);

    // The others need comparing only if it is the holder that changed.
    const candidates = holder === rollout || holder === undefined ? [...ranks.keys()] : [holder, rollout];
    claimants.holder = candidates
      .filter((key) => ranks.has(key))
      .reduce((best, key) => ((ranks.get(key) ?? '') < (ranks.get(best) ?? '') ? key : best));
    this.claims.set(claim, claimants);
    if (holder !== undefined && holder !== claimants.holder) for (const key of ranks.keys()) this.wake(key);
  }
}
