// A watch can lose an event without any error, and later events then move its resourceVersion past the gap. So each
// watch starts where the previous one started, and delivers what that one missed. This is free while nothing changes.
import type { KubeObject } from '../api/objects.ts';
import { isNewer } from './store.ts';

/** Beyond this, a repeat would delay fresh events and add to the load of a busy server. */
export const MOST_REPEATED_EVENTS = 500;

/** The events that one watch delivered. */
export class WatchReplayWindow {
  /** By uid. */
  private readonly latest = new Map<string | undefined, string | undefined>();
  private events = 0;

  constructor(readonly from: string) {}

  add({ metadata }: KubeObject): void {
    if (++this.events <= MOST_REPEATED_EVENTS) this.latest.set(metadata.uid, metadata.resourceVersion);
  }

  /** Whether the watch delivered neither this state of the object nor a later one, such as its deletion. */
  missed({ metadata }: KubeObject): boolean {
    return isNewer(metadata.resourceVersion, this.latest.get(metadata.uid));
  }

  ifShort(): this | undefined {
    return this.events <= MOST_REPEATED_EVENTS ? this : undefined;
  }
}
