import { isJsonObject } from '../../controller/api/json.ts';
import { byCreation, type KubeObject } from '../../controller/api/objects.ts';
import type { Scope } from '../../controller/kube/client-interface.ts';
import type { Client } from '../../controller/kube/client.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { Informer } from '../../controller/kube/informer.ts';
import { DEFAULT_TIMEOUT_MS, type WaitOptions } from '../../hack/cluster/eventually.ts';

/** A test of the object, or a part of it that must match. */
export type Wanted<Item> = ((item: Item) => unknown) | object;

/** Members that `part` lacks do not matter. A RegExp tests a string, and `undefined` asks for absence. */
export function containsPart(value: unknown, part: unknown): boolean {
  if (part instanceof RegExp) return typeof value === 'string' && part.test(value);
  if (Array.isArray(part)) {
    return Array.isArray(value) && value.length === part.length && part.every((it, at) => containsPart(value[at], it));
  }
  if (!isJsonObject(part)) return (value ?? undefined) === part;
  return Object.entries(part).every(([key, it]) => containsPart(isJsonObject(value) ? value[key] : undefined, it));
}

export function satisfies<Item>(item: Item, wanted: Wanted<Item>): boolean {
  return typeof wanted === 'function' ? Boolean(wanted(item)) : containsPart(item, wanted);
}

export function describeWanted<Item>(wanted: Wanted<Item>): string {
  if (typeof wanted === 'function') return String(wanted);
  return JSON.stringify(wanted, (_, value) => (value === undefined || value instanceof RegExp ? String(value) : value));
}

/**
 * Starts from a fresh list, so it never answers from before the call, and then looks at every change. Its time runs
 * from the latest change: how long all of them take together says more about the machine than about the controller.
 */
export function watchUntil<Item extends KubeObject, Found>(
  client: Client,
  scope: Scope,
  what: string,
  find: (items: Item[]) => Found | undefined | false,
  { timeoutMs = DEFAULT_TIMEOUT_MS }: WaitOptions = {},
): Promise<Found> {
  // Made here, so that its stack leads to the test.
  const failure = new Error();
  return new Promise((resolve, reject) => {
    const informer: Informer<Item> = new Informer<Item>(client, scope, { onList: () => look() });
    let timer: NodeJS.Timeout | undefined;
    let finished = false;
    const items = (): Item[] => [...informer.store.values()].sort(byCreation);
    const finish = (settle: () => void): void => {
      finished = true;
      clearTimeout(timer);
      informer.stop();
      settle();
    };
    const look = (): void => {
      if (finished || !informer.synced) return;
      giveUpAfter(timeoutMs);
      try {
        const found = find(items());
        if (found !== undefined && found !== false) finish(() => resolve(found));
      } catch (error) {
        finish(() => reject(error));
      }
    };
    const giveUpAfter = (ms: number): void => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        const seen = items().map(
          (it) => `  ${it.metadata.name}: ${JSON.stringify((it as { status?: object }).status)}`,
        );
        const state = informer.lastError ? messageOf(informer.lastError) : seen.slice(0, 5).join('\n') || '  nothing';
        failure.message = `Waited ${ms / 1000} s without a change, in vain for ${what}\nLast seen:\n${state}`;
        failure.stack = `Error: ${failure.message}${failure.stack?.slice('Error'.length)}`;
        finish(() => reject(failure));
      }, ms);
    };
    giveUpAfter(DEFAULT_TIMEOUT_MS);
    informer.store.onChange(look);
    informer.start();
  });
}
