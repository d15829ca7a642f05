// The order of the dashboard's list. The page imports this, so it imports only types.
import type { RolloutRow } from './rollout-row.ts';

const blockOf = ({ key, namespace, group }: RolloutRow): string =>
  group === undefined ? key : `${namespace}/${group} `;
const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** The lowest `urgency` first. The members of a group stay together, in the place of the most urgent one. */
export function inListOrder(rows: readonly RolloutRow[], urgency: (row: RolloutRow) => number): RolloutRow[] {
  const ofBlock = new Map<string, number>();
  for (const row of rows) ofBlock.set(blockOf(row), Math.min(urgency(row), ofBlock.get(blockOf(row)) ?? Infinity));
  return rows
    .map((row) => ({ row, block: blockOf(row), rank: ofBlock.get(blockOf(row)) ?? 0 }))
    .sort(
      (a, b) =>
        a.rank - b.rank ||
        compare(a.block, b.block) ||
        urgency(a.row) - urgency(b.row) ||
        compare(a.row.key, b.row.key),
    )
    .map(({ row }) => row);
}
