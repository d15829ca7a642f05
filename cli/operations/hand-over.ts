// Moves a Rollout between two controllers that both run, by its instance label.
import { isComparison } from '../../controller/analysis/compare/metric.ts';
import { isFinal } from '../../controller/analysis/phase.ts';
import { PROVIDERS } from '../../controller/analysis/providers/registry.ts';
import { INSTANCE_ID_LABEL } from '../../controller/api/keys.ts';
import { isControlledBy, type KubeObject } from '../../controller/api/objects.ts';
import { targetOf } from '../../controller/api/plan.ts';
import { describeProblem } from '../../controller/api/problem.ts';
import { ANALYSIS_RUNS, EXPERIMENTS, ROLLOUTS, type Resource } from '../../controller/api/resources.ts';
import type { AnalysisRun, AnalysisTemplate, Experiment, Rollout } from '../../controller/api/types.ts';
import { hasCode, type KubeClient } from '../../controller/kube/client-interface.ts';
import { unsupportedFeatures } from '../../controller/rollout/validation/unsupported.ts';
import { readTemplates } from './create.ts';
import { Refusal, type Named, type OperationResult } from './operation.ts';
import { rolloutTarget } from './read.ts';

/** The instance id that `release` gives back. Absent if the Rollout had none. */
const ADOPTED_FROM = 'outrider/adopted-from';
/** An instance id that no controller has. */
const IN_TRANSIT = 'outrider-in-transit';

export interface HandOverOptions {
  /** Outrider's. */
  readonly instanceId: string;
  readonly dryRun?: boolean;
}

interface Children {
  readonly experiments: readonly Experiment[];
  readonly runs: readonly AnalysisRun[];
}

const instanceOf = (object: KubeObject): string | undefined => object.metadata.labels?.[INSTANCE_ID_LABEL];

export async function rolloutsToMove(
  client: KubeClient,
  namespace: string,
  verb: 'adopt' | 'release',
  instanceId: string,
): Promise<string[]> {
  const labelSelector = verb === 'adopt' ? undefined : `${INSTANCE_ID_LABEL} in (${instanceId},${IN_TRANSIT})`;
  return (await client.list({ resource: ROLLOUTS, namespace, labelSelector })).map(({ metadata }) => metadata.name);
}

function templateReferences({ spec }: Rollout): { templateName?: string; clusterScope?: boolean }[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  const steps = canary?.steps ?? [];
  const blocks = [
    canary?.analysis,
    blueGreen?.prePromotionAnalysis,
    blueGreen?.postPromotionAnalysis,
    ...steps.map((it) => it.analysis),
  ];
  return [
    ...blocks.flatMap((block) => block?.templates ?? []),
    ...steps.flatMap((step) => step.experiment?.analyses ?? []),
  ];
}

/** Why Outrider cannot take this Rollout while Argo Rollouts runs. */
function obstaclesToAdoption(rollout: Rollout, measured: readonly (AnalysisTemplate | AnalysisRun)[]): string[] {
  const obstacles = unsupportedFeatures(rollout).map(describeProblem);
  if (rollout.spec.strategy?.canary?.trafficRouting?.alb != null) {
    obstacles.push('it uses ALB, and Argo Rollouts resets the actions of an Ingress whose Rollout is not its own');
  }
  for (const { kind, metadata, spec } of measured) {
    for (const { name, provider } of spec?.metrics ?? []) {
      const lacking = Object.keys(provider ?? {}).find((key) => key !== 'plugin' && !Object.hasOwn(PROVIDERS, key));
      if (lacking !== undefined)
        obstacles.push(
          `metric "${name}" of ${kind} "${metadata.name}" needs the provider ${lacking}, which Outrider lacks`,
        );
    }
  }
  return obstacles;
}

export async function adopt(
  client: KubeClient,
  named: Named,
  { instanceId, dryRun }: HandOverOptions,
): Promise<OperationResult> {
  const rollout = await client.get<Rollout>(rolloutTarget(named));
  const children = await readChildren(client, rollout);
  const { templates } = await readTemplates(client, named.namespace, templateReferences(rollout));
  const obstacles = obstaclesToAdoption(rollout, [
    ...templates,
    ...children.runs.filter((run) => !isFinal(run.status?.phase)),
  ]);
  if (obstacles.length > 0) throw new Refusal(`cannot adopt rollout '${named.name}': ${obstacles.join('; ')}`);

  const from = instanceOf(rollout);
  if (!dryRun) {
    if (from !== undefined && from !== instanceId && from !== IN_TRANSIT) {
      await client.patch(rolloutTarget(named), { metadata: { annotations: { [ADOPTED_FROM]: from } } });
    }
    await move(client, rollout, children, instanceId);
  }
  return {
    message: `rollout '${named.name}' ${from === instanceId ? 'already adopted' : 'adopted'}${dryRun ? ' (dry run)' : ''}`,
  };
}

export async function release(
  client: KubeClient,
  named: Named,
  { instanceId, dryRun }: HandOverOptions,
): Promise<OperationResult> {
  const rollout = await client.get<Rollout>(rolloutTarget(named));
  const refuse = (why: string): Refusal => new Refusal(`cannot release rollout '${named.name}': ${why}`);
  const from = instanceOf(rollout);
  const to = rollout.metadata.annotations?.[ADOPTED_FROM];
  if (from !== instanceId && from !== IN_TRANSIT && from !== to) {
    throw refuse(
      `its instance id is ${JSON.stringify(from ?? '')}, not "${instanceId}"; pass Outrider's with --instance-id`,
    );
  }
  if (typeof rollout.status?.observedGeneration === 'number') {
    throw refuse('Argo Rollouts cannot read a kstatus status. Annotate it with outrider/status-convention=argo first');
  }
  const { templates } = await readTemplates(client, named.namespace, templateReferences(rollout));
  const comparing = templates.find(({ spec }) => spec?.metrics?.some(isComparison));
  if (comparing !== undefined) {
    throw refuse(`Argo Rollouts cannot run the comparison in "${comparing.metadata.name}". Replace that metric first`);
  }
  if (!dryRun) {
    await move(client, rollout, await readChildren(client, rollout), to);
    if (to !== undefined)
      await client.patch(rolloutTarget(named), { metadata: { annotations: { [ADOPTED_FROM]: null } } });
  }
  return {
    message: `rollout '${named.name}' ${from === to ? 'already released' : 'released'}${dryRun ? ' (dry run)' : ''}`,
  };
}

async function readChildren(client: KubeClient, rollout: Rollout): Promise<Children> {
  const { namespace } = rollout.metadata;
  const [allExperiments, allRuns] = await Promise.all([
    client.list<Experiment>({ resource: EXPERIMENTS, namespace }),
    client.list<AnalysisRun>({ resource: ANALYSIS_RUNS, namespace }),
  ]);
  const experiments = allExperiments.filter((experiment) => isControlledBy(experiment, rollout));
  return {
    experiments,
    runs: allRuns.filter((run) => [rollout, ...experiments].some((owner) => isControlledBy(run, owner))),
  };
}

/**
 * A controller that sees an owner without its runs would start them again. So owners first go to no controller, and
 * arrive at the new one after what they own.
 */
async function move(client: KubeClient, rollout: Rollout, children: Children, to: string | undefined): Promise<void> {
  const relabel = async (resource: Resource, objects: readonly KubeObject[], id: string | undefined): Promise<void> => {
    for (const object of objects) {
      try {
        await client.patch(targetOf(resource, object), { metadata: { labels: { [INSTANCE_ID_LABEL]: id ?? null } } });
      } catch (error) {
        // A controller may clean up an old run at any time.
        if (resource === ROLLOUTS || !hasCode(error, 404)) throw error;
      }
    }
  };
  const strays = <Item extends KubeObject>(items: readonly Item[]): Item[] =>
    items.filter((item) => instanceOf(item) !== to);
  const moveChildren = async (): Promise<void> => {
    const { experiments, runs } = await readChildren(client, rollout);
    await relabel(EXPERIMENTS, strays(experiments), IN_TRANSIT);
    await relabel(ANALYSIS_RUNS, strays(runs), to);
    await relabel(EXPERIMENTS, strays(experiments), to);
  };

  if (strays<KubeObject>([...children.experiments, ...children.runs]).length > 0) {
    await relabel(ROLLOUTS, [rollout], IN_TRANSIT);
    await moveChildren();
  }
  await relabel(ROLLOUTS, [rollout], to);
  // The former controller may have been in the middle of a pass.
  await moveChildren();
}
