import { applyMergePatch } from '../../controller/api/json.ts';
import type { Workload } from '../../controller/api/objects.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { PodTemplateSpec } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { readForEdit, retryOnConflict } from './guarded-write.ts';
import { Refusal, type Expecting, type Named, type OperationResult } from './operation.ts';
import { templateTarget } from './read.ts';
import { signTemplate, tryToAnnotate } from './sign.ts';
import { type Numbering, withRevision } from './started-revision.ts';
import { giveTemplateBack } from './write-template.ts';

/** By container name; `*` stands for every container. Later entries win. */
export type Images = readonly (readonly [container: string, image: string])[];

/** Changes the template in place, so that whatever else it holds stays as it is. */
function assignImages(template: PodTemplateSpec | undefined, images: Images): void {
  const { initContainers, containers, ephemeralContainers } = template?.spec ?? {};
  const all = [...(initContainers ?? []), ...(containers ?? []), ...(ephemeralContainers ?? [])];
  for (const [name, image] of images) {
    const matches = all.filter((container) => name === '*' || container.name === name);
    if (matches.length === 0) {
      const known = all.map((container) => container.name).join(', ') || 'none';
      throw new Refusal(`unable to find container named "${name}" (the template has: ${known})`);
    }
    for (const container of matches) container.image = image;
  }
}

export function setImage(
  client: KubeClient,
  named: Named,
  images: Images,
  options: Expecting & Numbering = {},
): Promise<OperationResult> {
  return retryOnConflict(async () => {
    const rollout = await readForEdit(client, named, options);
    const target = templateTarget(rollout);
    const holder: Workload = target.resource === ROLLOUTS ? (rollout as Workload) : await client.get(target);
    const template = holder.spec?.template ?? holder.template;
    assignImages(template, images);
    const signed = signTemplate(rollout, template ?? {}, options.signature);
    if (holder !== rollout) await tryToAnnotate(client, named, signed);
    const body = holder === rollout ? applyMergePatch(holder, { metadata: { annotations: signed } }) : holder;
    const written = await client.update(target.resource, body);
    const unchanged = written.metadata.generation === holder.metadata.generation;
    const notes = await giveTemplateBack(client, target, holder);
    const message = `${target.resource.kind.toLowerCase()} "${target.name}" image updated`;
    return withRevision(client, named, written, options, { message, notes, unchanged });
  });
}
