import type { Command } from 'commander';
import { withoutNulls } from '../../../controller/api/json.ts';
import type { KubeObject } from '../../../controller/api/objects.ts';
import { API_VERSION } from '../../../controller/api/resources.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { formatDuration } from '../../../controller/api/time.ts';
import type { AnalysisTemplate, Rollout } from '../../../controller/api/types.ts';
import { sum } from '../../../controller/rollout/observe/revision.ts';
import { replicasOf } from '../../../controller/rollout/spec/spec.ts';
import { newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { type Format, printData, printLines, printNote } from '../../terminal/output.ts';
import { printable } from '../../terminal/printable.ts';
import { renderTable } from '../../terminal/style.ts';
import { targetFor } from '../lint/choose-schema.ts';
import { lintManifests } from '../lint/lint-manifests.ts';
import { type Estimate, estimateComparisons, readLoad, renderEstimates } from './estimate-comparisons.ts';
import { MOST_REPLICAS, type Rehearsal, rehearse, type Row } from './rehearse.ts';

export interface PlanOptions {
  readonly filename: readonly string[];
  readonly replicas?: number;
  readonly kubeVersion?: string;
  readonly requestsPerSecond?: string;
  readonly badRate: string;
  readonly live?: boolean;
  readonly output?: Format;
}

const percent = (value: number): string => `${Number(value.toFixed(1))}%`;

function describeWait(seconds: number, approvals: number): string {
  const approval = approvals === 1 ? 'an approval' : `${approvals} approvals`;
  if (approvals === 0) return formatDuration(seconds * 1000);
  return seconds === 0 ? approval : `${formatDuration(seconds * 1000)} and ${approval}`;
}

function render({ name, strategy, replicas, rows }: Rehearsal): string[] {
  const cells = (row: Row): string[] => [
    row.step === undefined ? '-' : String(row.step),
    row.what,
    ...[row.stablePods, row.canaryPods].map(String),
    ...[row.weight, row.share].map(percent),
    String(row.peakPods),
    describeWait(row.leastSeconds, Number(row.needsApproval)),
  ];
  const header = [
    'STEP',
    'ACTION',
    'STABLE',
    strategy === 'canary' ? 'CANARY' : 'PREVIEW',
    'WEIGHT',
    'TRAFFIC',
    'PEAK',
    'AT LEAST',
  ];
  const total = describeWait(
    sum(rows, (row) => row.leastSeconds),
    rows.filter((row) => row.needsApproval).length,
  );
  const peak = Math.max(...rows.map((row) => row.peakPods));
  return [
    printable(`Rollout ${name}: ${strategy === 'canary' ? 'canary' : 'blue-green'}, replicas: ${replicas}`),
    ...renderTable([header, ...rows.map(cells)]),
    `Peak pods: ${peak}. Least duration: ${total}, plus the time that pods take to start.`,
  ];
}

export async function runPlan(options: PlanOptions, command: Command): Promise<void> {
  const { filename, replicas, kubeVersion, requestsPerSecond, badRate, live, output } = options;
  // A pod field that our schemas do not know yet cannot change a pod count, so it is tolerated unless a release is named.
  const target =
    kubeVersion === undefined ? { podSchema: newestPodSchema(), releaseIsUnknown: true } : targetFor(kubeVersion);
  const load = requestsPerSecond === undefined ? undefined : readLoad(requestsPerSecond, badRate);
  const read = await readManifests(filename, { recursive: true });
  const context = { ...target, settings: DEFAULT_SETTINGS };
  const manifests = wholeManifests({ ...read, problems: lintManifests(read, context).findings });
  const all = manifests.map(({ object }) => withoutNulls(object));
  const objects = all.filter(({ apiVersion }) => apiVersion === API_VERSION);
  const templates = objects.filter(({ kind }) => kind.endsWith('AnalysisTemplate')) as unknown as AnalysisTemplate[];
  const rollouts = objects.filter(({ kind }) => kind === 'Rollout') as unknown as Rollout[];
  if (rollouts.length === 0) throw new Error(`there is no Rollout in ${filename.join(', ')}`);
  if (live) return (await import('./live.ts')).planLive(command, rollouts, all as unknown as KubeObject[], output);

  const rehearsals: (Rehearsal & { comparisons?: Estimate[] })[] = [];
  for (const rollout of rollouts) {
    const count = replicas ?? replicasOf(rollout);
    const scales = (rollout.spec.strategy?.canary?.steps ?? []).map((step) => step.setCanaryScale?.replicas ?? 0);
    if (Math.max(count, rollout.spec.strategy?.blueGreen?.previewReplicaCount ?? 0, ...scales) > MOST_REPLICAS) {
      throw new Error(
        `Rollout ${rollout.metadata.name} has more than ${MOST_REPLICAS} pods on a side: plan for fewer with --replicas`,
      );
    }
    const rehearsal = await rehearse({ ...rollout, spec: { ...rollout.spec, replicas: count } }, templates);
    rehearsals.push({
      ...rehearsal,
      comparisons: load && estimateComparisons(rollout, templates, rehearsal.rows, load),
    });
  }

  if (output !== undefined) return printData({ rollouts: rehearsals }, output);
  rehearsals.forEach((rehearsal, index) => {
    printLines([...(index === 0 ? [] : ['']), ...render(rehearsal)]);
    if (rehearsal.comparisons !== undefined) printLines(['', ...renderEstimates(rehearsal.comparisons)]);
    for (const warning of rehearsal.warnings) printNote(`Warning: ${warning}`);
  });
}
