// The pages that `get` prints.
import type { AnalysisRunView, MetricView } from '../view/analysis-run-view.ts';
import type { ExperimentView } from '../view/experiment-view.ts';
import type { ImageView } from '../view/replica-set-view.ts';
import type { RolloutView } from '../view/rollout-view.ts';
import { joinCells, renderFields, renderTable, statusCell, type Cell } from './style.ts';
import { ageSince, analysisRunNode, countCells, experimentNode, renderTree, rolloutNode, tagCell } from './tree.ts';

type Field = readonly [label: string, value: Cell | undefined];

/** A value can be a whole reply. `-o json` has all of it. */
const LONGEST_VALUE = 80;

function headFields(view: { name: string; namespace?: string; status: string; message?: string }): Field[] {
  return [
    ['Name:', view.name],
    ['Namespace:', view.namespace],
    ['Status:', statusCell(view.status)],
    ['Message:', view.message || undefined],
  ];
}

function imageFields(images: readonly ImageView[]): Field[] {
  return images.map(({ image, tags }, index) => [
    index === 0 ? 'Images:' : '',
    tags.length === 0 ? image : [image, ' (', ...joinCells(tags.map(tagCell), ', '), ')'],
  ]);
}

export function describeRollout(view: RolloutView, now: number, coloured: boolean): string[] {
  const { step, replicas } = view;
  const canaryFields: Field[] = [
    ['  Step:', step === undefined ? '' : `${step.index}/${step.count}`],
    ['  SetWeight:', String(view.setWeight)],
    ['  ActualWeight:', String(view.actualWeight)],
  ];
  const fields: Field[] = [
    ...headFields(view),
    ['Group:', view.group],
    ['Strategy:', view.strategy ?? ''],
    ...(view.strategy === 'Canary' ? canaryFields : []),
    ...imageFields(view.images),
    ['Replicas:', ''],
    ['  Desired:', String(replicas.desired)],
    ['  Current:', String(replicas.current)],
    ['  Updated:', String(replicas.updated)],
    ['  Ready:', String(replicas.ready)],
    ['  Available:', String(replicas.available)],
  ];
  return [...renderFields(fields, coloured), '', ...renderTree(rolloutNode(view, now), now, coloured)];
}

export function describeExperiment(view: ExperimentView, now: number, coloured: boolean): string[] {
  const fields = [...headFields(view), ...imageFields(view.images)];
  return [...renderFields(fields, coloured), '', ...renderTree(experimentNode(view, now), now, coloured)];
}

export function describeAnalysisRun(view: AnalysisRunView, now: number, coloured: boolean): string[] {
  return [
    ...renderFields(headFields(view), coloured),
    ...view.metrics.flatMap((metric) => ['', ...describeMetric(metric, now, coloured)]),
    '',
    ...renderTree(analysisRunNode(view), now, coloured),
  ];
}

function describeMetric(metric: MetricView, now: number, coloured: boolean): string[] {
  const fields: Field[] = [
    ['Metric:', `${metric.name} (${metric.provider}${metric.dryRun ? ', dry run' : ''})`],
    ['  Status:', joinCells([statusCell(metric.status), joinCells(countCells(metric.counts), ',')], '  ')],
    ['  Message:', metric.message || undefined],
    ['  Succeeds if:', metric.successCondition],
    ['  Fails if:', metric.failureCondition],
  ];
  const rows = metric.measurements.map(({ status, startedAt, value, job, message }): Cell[] => {
    const text = value ?? job ?? '';
    const shown = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
    return [statusCell(status), ageSince(startedAt, now), shown, message ?? ''];
  });
  const table = rows.length === 0 ? [] : renderTable([['MEASUREMENT', 'AGE', 'VALUE', 'MESSAGE'], ...rows], coloured);
  return [...renderFields(fields, coloured), ...table.map((line) => `  ${line}`)];
}
