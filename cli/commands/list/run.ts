import type { Command } from 'commander';
import { EXPERIMENTS, ROLLOUTS } from '../../../controller/api/resources.ts';
import { formatTime } from '../../../controller/api/time.ts';
import type { Experiment, Rollout } from '../../../controller/api/types.ts';
import { follow } from '../../operations/follow.ts';
import { readReplicaSets, rolloutTarget } from '../../operations/read.ts';
import {
  describeHistory,
  describeTimeline,
  EXPERIMENT_COLUMNS,
  experimentRow,
  ROLLOUT_COLUMNS,
  rolloutRow,
} from '../../terminal/lists.ts';
import { printData, printLines, printNote, printWarning, type Format } from '../../terminal/output.ts';
import { columnWidths, renderTable } from '../../terminal/style.ts';
import { experimentSummary } from '../../view/experiment-view.ts';
import { historyOf, timelineOf } from '../../view/history.ts';
import { rolloutSummary, type RolloutSummary } from '../../view/rollout-summary.ts';
import { withCluster } from '../common/session.ts';

interface ListFlags {
  readonly allNamespaces?: boolean;
  readonly name?: string;
  readonly watch?: boolean;
  readonly timestamps?: boolean;
  readonly timeline?: boolean;
  readonly output?: Format;
}

/** Room for `BlueGreen` and `Progressing`, so that the lines of a watch stay under their headings. */
const ROLLOUT_WIDTHS = [10, 9, 12];

/** Prints rows in batches, with the heading before the first. */
function tablePrinter<Item extends { namespace?: string }>(
  flags: ListFlags,
  columns: readonly string[],
  rowOf: (item: Item, now: number) => string[],
  leastWidths: readonly number[] = [],
): (items: readonly Item[]) => void {
  const lead = <Value>(time: Value, namespace: Value): Value[] => [
    ...(flags.timestamps ? [time] : []),
    ...(flags.allNamespaces ? [namespace] : []),
  ];
  let heading = [[...lead('TIMESTAMP', 'NAMESPACE'), ...columns]];
  let widths = [...lead(0, 0), ...leastWidths];
  return (items) => {
    if (items.length === 0) return;
    const now = Date.now();
    const rows = [
      ...heading,
      ...items.map((item) => [...lead(formatTime(now), item.namespace ?? ''), ...rowOf(item, now)]),
    ];
    widths = columnWidths(rows, widths);
    printLines(renderTable(rows, false, widths));
    heading = [];
  };
}

async function printList<Item>(
  items: readonly Item[],
  output: Format | undefined,
  print: (items: readonly Item[]) => void,
): Promise<void> {
  if (output !== undefined) await printData({ items }, output);
  else if (items.length === 0) printNote('No resources found.');
  else print(items);
}

export function listRollouts(command: Command): Promise<void> {
  const flags = command.opts<ListFlags>();
  const print = tablePrinter(flags, ROLLOUT_COLUMNS, rolloutRow, ROLLOUT_WIDTHS);
  const summarize = (rollouts: readonly Rollout[]): RolloutSummary[] =>
    rollouts.filter(({ metadata }) => !flags.name || metadata.name === flags.name).map((it) => rolloutSummary(it));

  return withCluster(command, async ({ client, namespace }) => {
    const scope = { resource: ROLLOUTS, namespace: flags.allNamespaces ? undefined : namespace };
    if (!flags.watch) return printList(summarize(await client.list<Rollout>(scope)), flags.output, print);

    const lineOf = (item: RolloutSummary): string =>
      JSON.stringify(flags.output ? item : [item.namespace, rolloutRow(item)]);
    let printed = new Set<string>();
    for await (const [rollouts] of follow(client, [scope], { onTrouble: printWarning })) {
      const items = summarize(rollouts as Rollout[]);
      const changed = items.filter((item) => !printed.has(lineOf(item)));
      printed = new Set(items.map(lineOf));
      if (flags.output === undefined) print(changed);
      else for (const item of changed) await printData(item, flags.output, true);
    }
  });
}

export function listExperiments(command: Command): Promise<void> {
  const flags = command.opts<ListFlags>();
  return withCluster(command, async ({ client, namespace }) => {
    const scope = { resource: EXPERIMENTS, namespace: flags.allNamespaces ? undefined : namespace };
    const items = (await client.list<Experiment>(scope)).map(experimentSummary);
    await printList(items, flags.output, tablePrinter(flags, EXPERIMENT_COLUMNS, experimentRow));
  });
}

export function listHistory(command: Command, name: string): Promise<void> {
  return withCluster(command, async ({ client, namespace }) => {
    const rollout = await client.get<Rollout>(rolloutTarget({ namespace, name }));
    const replicaSets = await readReplicaSets(client, namespace);
    const { output, timeline } = command.opts<ListFlags>();
    if (timeline)
      return printList(timelineOf(rollout, replicaSets), output, (items) => printLines(describeTimeline(items)));
    const entries = historyOf(rollout, replicaSets);
    await printList(entries, output, () => printLines(describeHistory(entries, Date.now())));
  });
}
