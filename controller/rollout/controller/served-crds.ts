// Compares the CRDs that the cluster serves with our own. The role cannot read a CRD, and anyone can read /openapi/v3.
import { API_VERSION, OWN_RESOURCES, ROLLOUTS } from '../../api/resources.ts';
import type { Schema } from '../../api/schema.ts';
import { worthLogging } from '../../engine/log.ts';
import { within } from '../../kube/clock.ts';
import { messageOf } from '../../kube/errors.ts';
import type { Manager } from '../../manager/manager.ts';
import { compareWithServed, type CrdSkew, servedSchemaOf } from '../../schema/crd-skew.ts';

export const FIX_CRDS = 'outrider crds | kubectl apply --server-side --force-conflicts -f -';

const PERIOD_MS = 10_000;
/** About how long the server takes to publish a change anyway. */
const FRESH_MS = 1000;
const LONGEST_WAIT_MS = 2000;
const MOST_PATHS_LOGGED = 20;

interface Index {
  readonly paths?: Readonly<Record<string, { readonly serverRelativeURL?: string } | undefined>>;
}

export class ServedCrds {
  /** The served Rollout schema. */
  rollouts?: Schema;
  /** The same, if it would prune any field of ours. */
  pruning?: Schema;
  /** True while the cached Rollouts may have been read through a CRD that prunes. */
  suspect = false;
  private skews = new Map<string, CrdSkew>();
  /** It holds a hash of the document. */
  private address?: string;
  private checking?: Promise<boolean>;
  private checkedAt = -Infinity;
  private failures = 0;

  constructor(
    private readonly manager: Manager,
    private readonly onChange: () => void,
  ) {
    const { metrics } = manager.replica;
    const perCrd = (value: (skew: CrdSkew) => number) => () =>
      [...this.skews].map(([crd, skew]) => [{ crd }, value(skew)] as const);
    metrics.derive(
      'outrider_crd_pruned_fields',
      'Known fields that the served CRD would prune.',
      perCrd(({ pruned }) => pruned.length),
    );
    metrics.derive(
      'outrider_crd_closed',
      '1 if the served CRD would prune pod fields newer than itself.',
      perCrd(({ closed }) => Number(closed)),
    );
    manager.onceListed(() => this.check());
    manager.every(PERIOD_MS, 'check the CRDs', () => this.check(), { standby: true });
  }

  /** One status write through an old CRD makes its pruning permanent, but a slow answer must not stop all releases. */
  async haveChanged(): Promise<boolean> {
    const { clock } = this.manager.replica;
    if (clock.monotonic() - this.checkedAt < FRESH_MS) return false;
    return (await within(clock, LONGEST_WAIT_MS, this.check())) ?? false;
  }

  private async check(): Promise<boolean> {
    const { clock, log, signal } = this.manager.replica;
    this.checking ??= this.read()
      .catch((error: unknown) => {
        if (worthLogging(++this.failures) && !signal.aborted)
          log.warn(`Cannot compare the served CRDs with ours: ${messageOf(error)}`);
        return false;
      })
      .finally(() => {
        this.checkedAt = clock.monotonic();
        this.checking = undefined;
      });
    return this.checking;
  }

  private async read(): Promise<boolean> {
    const client = this.manager.replica.client.inLane('urgent');
    const path = `apis/${API_VERSION}`;
    const address = (await client.request<Index>({ method: 'GET', path: '/openapi/v3' })).body.paths?.[path]
      ?.serverRelativeURL;
    // A server that has just started publishes its CRDs a moment later.
    if (address === undefined || address === this.address) return false;
    const { body } = await client.request({ method: 'GET', path: `/openapi/v3/${path}` });
    const pods = await this.manager.templateChecker.schema();

    const before = this.pruning;
    for (const resource of OWN_RESOURCES) {
      const served = servedSchemaOf(body, resource);
      if (served === undefined) continue;
      const skew = compareWithServed(resource, served, pods);
      this.record(`${resource.plural}.${resource.group}`, skew);
      if (resource !== ROLLOUTS) continue;
      this.rollouts = served;
      this.pruning = skew.closed || skew.pruned.length > 0 ? served : undefined;
    }
    const changed = (before ?? this.pruning) !== undefined;
    this.suspect ||= changed;
    if (changed && this.address !== undefined) void this.rereadRollouts();
    this.address = address;
    this.failures = 0;
    if (changed) this.onChange();
    return changed;
  }

  /** A CRD prunes on read, so the same `resourceVersion` may now have other fields. */
  private async rereadRollouts(): Promise<void> {
    await this.manager.caches.rollouts.reread();
    this.suspect = this.pruning !== undefined;
    this.onChange();
  }

  private record(crd: string, skew: CrdSkew): void {
    const { log } = this.manager.replica;
    const before = this.skews.get(crd);
    this.skews.set(crd, skew);
    if (String(before?.pruned ?? '') === String(skew.pruned)) return;
    if (skew.pruned.length === 0) return log.info({ crd }, 'The served CRD keeps every field again');
    const more = skew.pruned.length - MOST_PATHS_LOGGED;
    const paths = skew.pruned.slice(0, MOST_PATHS_LOGGED).join(', ') + (more > 0 ? ` and ${more} more` : '');
    log.warn({ crd }, `The served CRD would prune ${paths}. To fix it, run: ${FIX_CRDS}`);
  }
}
