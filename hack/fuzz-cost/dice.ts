import { createHash } from 'node:crypto';

export interface Dice {
  /** From 1 to `most`. Often `most` itself, and otherwise anywhere: what just fits a budget costs more than a refusal. */
  size(most: number): number;
  pick<Item>(items: readonly Item[]): Item;
}

/** The same seed gives the same throws. */
export function diceOf(seed: string): Dice {
  let throws = 0;
  const fraction = (): number => createHash('sha256').update(`${seed} ${throws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    size: (most) => (fraction() < 0.4 ? most : Math.ceil(most ** Math.sqrt(fraction()))),
    pick: <Item>(items: readonly Item[]) => items[Math.floor(fraction() * items.length)] as Item,
  };
}
