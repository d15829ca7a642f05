// A lost event gives no sign, and a later one moves the watch past it. So each watch starts where the one before it
// did, and what that one missed comes with the repeat. This costs nothing while nothing changes.
import type { KubeObject } from '../api/objects.ts';
import { isNewer } from './store.ts';

/** Beyond this, a repeat would delay fresh events and add to the load of a busy server. */
export const MOST_REPEATED_EVENTS = 500;

/** What one watch has brought. */
export class WatchReplayWindow {
  /** By uid. */
  private readonly latest = new Map<string | undefined, string | undefined>();
  private events = 0;

  constructor(readonly from: string) {}

  add({ metadata }: KubeObject): void {
    if (++this.events <= MOST_REPEATED_EVENTS) this.latest.set(metadata.uid, metadata.resourceVersion);
  }

  /** Whether it brought neither this state of the object nor a later one, such as its deletion. */
  missed({ metadata }: KubeObject): boolean {
    return isNewer(metadata.resourceVersion, this.latest.get(metadata.uid));
  }

  ifShort(): this | undefined {
    return this.events <= MOST_REPEATED_EVENTS ? this : undefined;
  }
}
