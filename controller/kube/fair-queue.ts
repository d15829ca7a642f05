// Waiting in turns. An owner is an object's key, `namespace/name`.

/** With its slash, so that a namespace and an object can be counted in one map. */
export const namespaceOf = (owner: string): string => owner.slice(0, owner.indexOf('/') + 1);

/** A limit for each object and each namespace. One that is left out is none. */
export interface Share {
  readonly object?: number;
  readonly namespace?: number;
}

/** How much each object and each namespace has. */
export class Tally {
  total = 0;
  private readonly counts = new Map<string, number>();

  add(owner: string, change: number): void {
    this.total += change;
    for (const id of new Set([owner, namespaceOf(owner)])) {
      const count = this.of(id) + change;
      if (count === 0) this.counts.delete(id);
      else this.counts.set(id, count);
    }
  }

  /** Takes an owner or a namespace. */
  of(id: string): number {
    return this.counts.get(id) ?? 0;
  }

  /** Takes an owner or a namespace. */
  hasRoom(id: string, { object = Infinity, namespace = Infinity }: Share): boolean {
    const whole = namespaceOf(id);
    return this.of(whole) < namespace && (id === whole || this.of(id) < object);
  }
}

/** Namespaces take turns, and so do the objects of each. One object's items keep their order. */
export class FairQueue<Item> {
  size = 0;
  private readonly namespaces = new Map<string, Map<string, Set<Item>>>();

  add(owner: string, item: Item): void {
    const namespace = namespaceOf(owner);
    const owners = this.namespaces.get(namespace) ?? new Map<string, Set<Item>>();
    const items = owners.get(owner) ?? new Set<Item>();
    this.namespaces.set(namespace, owners.set(owner, items));
    if (items.size < items.add(item).size) this.size++;
  }

  delete(owner: string, item: Item): void {
    const namespace = namespaceOf(owner);
    const owners = this.namespaces.get(namespace);
    const items = owners?.get(owner);
    if (items?.delete(item)) this.size--;
    if (items?.size === 0) owners?.delete(owner);
    if (owners?.size === 0) this.namespaces.delete(namespace);
  }

  /** Whose turn it is. `mayGo` is asked about a namespace, and then about its objects. */
  peek(mayGo: (id: string) => boolean = () => true): readonly [owner: string, item: Item] | undefined {
    for (const [namespace, owners] of this.namespaces) {
      if (!mayGo(namespace)) continue;
      for (const [owner, items] of owners) if (mayGo(owner)) for (const item of items) return [owner, item];
    }
    return undefined;
  }

  take(mayGo?: (id: string) => boolean): readonly [owner: string, item: Item] | undefined {
    const next = this.peek(mayGo);
    if (next === undefined) return undefined;
    const [owner, item] = next;
    this.delete(owner, item);
    toBack(this.namespaces.get(namespaceOf(owner)), owner);
    toBack(this.namespaces, namespaceOf(owner));
    return next;
  }
}

function toBack<Value>(map: Map<string, Value> | undefined, key: string): void {
  const value = map?.get(key);
  if (value !== undefined && map?.delete(key)) map.set(key, value);
}
