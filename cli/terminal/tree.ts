// The tree under `get`.
import { parseTime } from '../../controller/api/time.ts';
import { formatAge } from '../../controller/pods/format-age.ts';
import type { AnalysisRunView, Counts } from '../view/analysis-run-view.ts';
import type { ConfigChange } from '../view/config-changes.ts';
import type { ExperimentView } from '../view/experiment-view.ts';
import type { PodView, ReplicaSetView } from '../view/replica-set-view.ts';
import type { RolloutView } from '../view/rollout-view.ts';
import { ICONS, joinCells, renderTable, statusCell, type Cell, type Colour, type Span } from './style.ts';

interface TreeNode {
  readonly label: Cell;
  readonly kind?: string;
  readonly status?: Cell;
  readonly createdAt?: string;
  readonly info?: readonly Cell[];
  readonly children?: readonly TreeNode[];
}

const TAG_COLOURS = new Map<string, Colour>([
  ['stable', 'green'],
  ['active', 'green'],
  ['canary', 'yellow'],
  ['preview', 'blue'],
]);
const POD_ICONS = {
  ready: ICONS.good,
  progressing: ICONS.progressing,
  failing: ICONS.failed,
  leaving: ICONS.progressing,
};

export const tagCell = (text: string): Span => ({ text, colour: TAG_COLOURS.get(text) });

export function ageSince(time: string | undefined, now: number): string {
  const then = parseTime(time);
  return then === undefined ? '' : formatAge(now - then);
}

export function countCells({ successful, failed, inconclusive, error }: Counts): Cell[] {
  const counts = [
    [ICONS.good, successful],
    [ICONS.failed, failed],
    [ICONS.inconclusive, inconclusive],
    [ICONS.error, error],
  ] as const;
  return counts.filter(([, count]) => count > 0).map(([icon, count]) => [icon, ` ${count}`]);
}

export function renderTree(root: TreeNode, now: number, coloured: boolean): string[] {
  const rowsOf = (node: TreeNode, branch: string, indent: string): Cell[][] => [
    [
      joinCells([branch, node.label], ''),
      node.kind ?? '',
      node.status ?? '',
      ageSince(node.createdAt, now),
      joinCells(node.info ?? [], ','),
    ],
    ...(node.children ?? []).flatMap((child, index, all) =>
      index === all.length - 1
        ? rowsOf(child, `${indent}└──`, `${indent}   `)
        : rowsOf(child, `${indent}├──`, `${indent}│  `),
    ),
  ];
  return renderTable([['NAME', 'KIND', 'STATUS', 'AGE', 'INFO'], ...rowsOf(root, '', '')], coloured);
}

function objectNode(icon: string, kind: string, view: { name: string; status: string; createdAt?: string }): TreeNode {
  return { label: `${icon} ${view.name}`, kind, status: statusCell(view.status), createdAt: view.createdAt };
}

const REJECTED: Span = { text: 'rejected', colour: 'red' };
const MOST_KEYS = 3;

/** `history` has them all. */
function configCells(changes: readonly ConfigChange[] = []): Cell[] {
  const names = changes.map(({ name, key }) => (key === undefined ? name : `${name}/${key}`));
  const more = names.length > MOST_KEYS ? ` +${names.length - MOST_KEYS}` : '';
  return names.length === 0 ? [] : [`config:${names.slice(0, MOST_KEYS).join(' ')}${more}`];
}

export function rolloutNode(view: RolloutView, now: number): TreeNode {
  return {
    ...objectNode('⟳', 'Rollout', view),
    children: view.revisions.map(
      ({ revision, configChanges, proven, rejection, replicaSets, experiments, analysisRuns }) => ({
        label: `# revision:${revision}`,
        info: [...(rejection ? [REJECTED] : proven ? ['proven'] : []), ...configCells(configChanges)],
        children: [
          ...replicaSets.map((replicaSet) => replicaSetNode(replicaSet, now)),
          ...experiments.map((experiment) => experimentNode(experiment, now)),
          ...analysisRuns.map(analysisRunNode),
        ],
      }),
    ),
  };
}

export function experimentNode(view: ExperimentView, now: number): TreeNode {
  return {
    ...objectNode('Σ', 'Experiment', view),
    children: [...view.replicaSets.map((it) => replicaSetNode(it, now)), ...view.analysisRuns.map(analysisRunNode)],
  };
}

export function analysisRunNode(view: AnalysisRunView): TreeNode {
  return {
    ...objectNode('α', 'AnalysisRun', view),
    info: countCells(view.counts),
    children: view.jobs.map((job) => objectNode('⊞', 'Job', job)),
  };
}

function replicaSetNode(view: ReplicaSetView, now: number): TreeNode {
  const info: Cell[] = view.tags.map(tagCell);
  const deadline = parseTime(view.scaleDownAt);
  if (deadline !== undefined) info.push(`delay:${deadline > now ? formatAge(deadline - now) : 'passed'}`);
  if (view.message) info.push({ text: view.message, colour: 'red' });
  return { ...objectNode('⧉', 'ReplicaSet', view), info, children: view.pods.map(podNode) };
}

function podNode(view: PodView): TreeNode {
  const info: Cell[] = [`ready:${view.ready}`];
  if (view.restarts > 0) info.push(`restarts:${view.restarts}`);
  const problem: Span[] = view.problem
    ? ['  ', { text: view.problem, colour: view.health === 'failing' ? 'red' : 'grey' }]
    : [];
  return {
    ...objectNode('□', 'Pod', view),
    status: statusCell(view.status, POD_ICONS[view.health]),
    info: [[...joinCells(info, ','), ...problem]],
  };
}
