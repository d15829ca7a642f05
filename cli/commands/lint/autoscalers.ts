// Autoscalers that miss their Rollout. Nothing fails when they do: the application just stops scaling.
import { valueAt } from '../../../controller/api/paths.ts';
import type { Problem } from '../../../controller/api/problem.ts';
import { missingReference } from '../../../controller/api/references.ts';
import { API_VERSION, DEPLOYMENTS, ROLLOUTS } from '../../../controller/api/resources.ts';
import { caution, stricter } from '../../../controller/validation/rule.ts';
import { closest, showValue } from '../../../controller/validation/suggest.ts';
import type { Manifest } from '../../manifests/manifest.ts';
import { SCALE_TARGET, type ScaleTarget, scaleTargetOf, textAt } from '../../operations/autoscalers.ts';
import { type IndexOptions, ManifestIndex, namesOf } from './file-references.ts';

interface Autoscaler {
  readonly manifest: Manifest;
  readonly target: ScaleTarget;
}

function autoscalerOf(manifest: Manifest): Autoscaler[] {
  const target = scaleTargetOf(manifest.object);
  return target === undefined ? [] : [{ manifest, target }];
}

/** A Rollout with a `workloadRef` to a Deployment, under that Deployment's name, so that the index finds it by that. */
function underDeploymentName(manifest: Manifest): (Manifest & { readonly rollout: Manifest })[] {
  const { object } = manifest;
  const name = textAt(object, 'spec', 'workloadRef', 'name');
  const isRollout = object.apiVersion === API_VERSION && object.kind === 'Rollout';
  if (!isRollout || name === undefined || textAt(object, 'spec', 'workloadRef', 'kind') !== 'Deployment') return [];
  return [{ ...manifest, object: { ...object, metadata: { ...namesOf(manifest), name } }, rollout: manifest }];
}

export function autoscalerProblems(manifests: readonly Manifest[], options: IndexOptions): [Manifest, Problem][] {
  const autoscalers = manifests.flatMap(autoscalerOf);
  if (autoscalers.length === 0) return [];
  const index = new ManifestIndex(manifests, options);
  const referrers = new Map<Manifest, Manifest>(manifests.flatMap(underDeploymentName).map((it) => [it, it.rollout]));
  const byDeployment = new ManifestIndex([...referrers.keys()], options);
  const autoscaled = new Set(
    autoscalers.flatMap(({ manifest, target }) =>
      target.kind === 'Rollout' ? index.nearest(manifest, ROLLOUTS, target.name) : [],
    ),
  );

  const deploymentProblem = ({ manifest, target: { name } }: Autoscaler): Problem | undefined => {
    const deployments = index.nearest(manifest, DEPLOYMENTS, name);
    const referrer = byDeployment.find(manifest, ROLLOUTS, name);
    const rollout = referrer && referrers.get(referrer);
    if (rollout !== undefined) {
      const isScaledDown =
        (textAt(rollout.object, 'spec', 'workloadRef', 'scaleDown') ?? 'never') !== 'never' ||
        (deployments.length > 0 && deployments.every(({ object }) => valueAt(object, ['spec', 'replicas']) === 0));
      // During a migration both may run, each with an autoscaler of its own.
      if (!isScaledDown && autoscaled.has(rollout)) return undefined;
      return takenOver(name, namesOf(rollout).name ?? '', isScaledDown);
    }
    // A Deployment that was rewritten as a Rollout keeps its name.
    const isReplaced = deployments.length === 0 && index.nearest(manifest, ROLLOUTS, name).length > 0;
    return isReplaced ? takenOver(name, name, options.complete === true) : undefined;
  };

  return autoscalers.flatMap((autoscaler): [Manifest, Problem][] => {
    const { manifest, target } = autoscaler;
    const problem =
      target.kind === 'Rollout'
        ? rolloutProblem(autoscaler, index)
        : target.kind === 'Deployment' && target.group === 'apps'
          ? deploymentProblem(autoscaler)
          : wrongKind(autoscaler);
    return problem === undefined ? [] : [[manifest, problem]];
  });
}

/** It is only a warning while the Deployment may still run pods of its own. */
function takenOver(deployment: string, rollout: string, isCertain: boolean): Problem {
  const message = `it scales the Deployment ${showValue(deployment)}, which the Rollout ${showValue(rollout)} has taken over`;
  const hint = `write scaleTargetRef: {apiVersion: ${API_VERSION}, kind: Rollout, name: ${rollout}}`;
  return (isCertain ? stricter : caution)('WrongScaleTarget', SCALE_TARGET, message, hint);
}

/** What is left of changing only the `apiVersion` of a target, or of a slip in its kind. */
function wrongKind({ target: { group, kind } }: Autoscaler): Problem | undefined {
  if (group !== ROLLOUTS.group || (kind !== 'Deployment' && closest(kind, ['Rollout']) === undefined)) return undefined;
  const message = `${API_VERSION} has no kind ${showValue(kind)}, so the autoscaler finds nothing to scale`;
  return stricter('WrongScaleTarget', [...SCALE_TARGET, 'kind'], message, 'write kind: Rollout');
}

function rolloutProblem({ manifest, target }: Autoscaler, index: ManifestIndex): Problem | undefined {
  if (target.group === 'apps') {
    const message = 'a Rollout is not in the API group `apps`, so the autoscaler finds nothing to scale';
    return stricter('WrongScaleTarget', [...SCALE_TARGET, 'apiVersion'], message, `write apiVersion: ${API_VERSION}`);
  }
  if (target.group !== ROLLOUTS.group) return undefined;
  const lookup = index.referencesFrom(manifest).find(ROLLOUTS, target.name);
  if (lookup.kind !== 'absent') return undefined;
  return missingReference([...SCALE_TARGET, 'name'], `Rollout ${showValue(target.name)} not found`, lookup.hint);
}
