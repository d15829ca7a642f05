import type { Command } from 'commander';
import type { KubeObject } from '../../../controller/api/objects.ts';
import { ANALYSIS_RUNS, EXPERIMENTS, ROLLOUTS, type Resource } from '../../../controller/api/resources.ts';
import type { AnalysisRun, Experiment, Rollout } from '../../../controller/api/types.ts';
import type { Client } from '../../../controller/kube/client.ts';
import { followObject } from '../../operations/follow.ts';
import type { Named } from '../../operations/operation.ts';
import { ALL_RELATED, readRelated, readWorkload, type RelatedKind } from '../../operations/read.ts';
import { describeAnalysisRun, describeExperiment, describeRollout } from '../../terminal/describe.ts';
import { printData, printLines, printWarning, type Format } from '../../terminal/output.ts';
import { showPages, type Page } from '../../terminal/screen.ts';
import { wantsColour } from '../../terminal/style.ts';
import { analysisRunView } from '../../view/analysis-run-view.ts';
import { experimentView } from '../../view/experiment-view.ts';
import type { Related } from '../../view/related.ts';
import { rolloutView } from '../../view/rollout-view.ts';
import { withCluster } from '../common/session.ts';
import { LONGEST_TIMER_MS } from '../common/timeout.ts';

export interface GetFlags {
  readonly watch?: boolean;
  readonly timeoutSeconds?: number;
  readonly color?: boolean;
  readonly output?: Format;
}

interface Shown extends Page {
  readonly view: object;
}

interface Kind {
  readonly resource: Resource;
  readonly related: readonly RelatedKind[];
  readonly show: (object: KubeObject, related: Related, coloured: boolean) => Shown;
}

function shown<View extends object>(
  view: View,
  describe: (view: View, now: number, coloured: boolean) => string[],
  coloured: boolean,
): Shown {
  return { view, render: (now) => describe(view, now, coloured) };
}

export const KINDS = {
  rollout: {
    resource: ROLLOUTS,
    related: ALL_RELATED,
    show: (object, related, coloured) =>
      shown(rolloutView(object as Rollout, related, Date.now()), describeRollout, coloured),
  },
  experiment: {
    resource: EXPERIMENTS,
    related: ['replicaSets', 'pods', 'analysisRuns', 'jobs'],
    show: (object, related, coloured) =>
      shown(experimentView(object as Experiment, related, Date.now()), describeExperiment, coloured),
  },
  analysisrun: {
    resource: ANALYSIS_RUNS,
    related: ['jobs'],
    show: (object, related, coloured) =>
      shown(analysisRunView(object as AnalysisRun, related.jobs), describeAnalysisRun, coloured),
  },
} as const satisfies Record<string, Kind>;

export function runGet(command: Command, kind: keyof typeof KINDS, name: string): Promise<void> {
  const flags = command.opts<GetFlags>();
  return withCluster(command, ({ client, namespace }) =>
    (flags.watch ? watch : showOnce)(client, KINDS[kind], { namespace, name }, flags),
  );
}

async function showOnce(client: Client, kind: Kind, named: Named, { output, color }: GetFlags): Promise<void> {
  const object = await client.get({ resource: kind.resource, ...named });
  const [related, workload] = await Promise.all([
    readRelated(client, named.namespace, kind.related, printWarning),
    kind.resource === ROLLOUTS ? readWorkload(client, object as Rollout) : undefined,
  ]);
  const { view, render } = kind.show(object, { ...related, workload }, wantsColour(color));
  if (output === undefined) printLines(render(Date.now()));
  else await printData(view, output);
}

export async function watch(client: Client, kind: Kind, named: Named, flags: GetFlags): Promise<void> {
  const { output, color, timeoutSeconds = 0 } = flags;
  const end = new AbortController();
  const options = { signal: end.signal, onTrouble: printWarning };
  async function* pages(): AsyncGenerator<Shown> {
    let last: string | undefined;
    for await (const { object, related } of followObject(
      client,
      { resource: kind.resource, ...named },
      kind.related,
      options,
    )) {
      const page = kind.show(object, related, wantsColour(color));
      const text = JSON.stringify(page.view);
      // The time counts from the first page, so that a slow start still shows one.
      if (last === undefined && timeoutSeconds > 0) {
        setTimeout(() => end.abort(), Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS)).unref();
      }
      if (text !== last) yield page;
      last = text;
    }
  }
  if (output === undefined) return showPages(pages());
  for await (const { view } of pages()) await printData(view, output, true);
}
