// The CRD of Argo Rollouts lets any text through as a container's request or limit, and its controller drops what it
// cannot read. No other quantity of a pod gets that far.
import { isJsonObject } from '../../api/json.ts';
import { type Path, valueAt, withValueAt } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { PodTemplateSpec } from '../../api/types.ts';

/** From the template's root. */
export function malformedResources(template: unknown): Path[] {
  return ['initContainers', 'containers'].flatMap((list) => {
    const containers = valueAt(template, ['spec', list]);
    return (Array.isArray(containers) ? containers : []).flatMap((container: unknown, index) =>
      ['limits', 'requests'].flatMap((side) => {
        const amounts = valueAt(container, ['resources', side]);
        return Object.entries(isJsonObject(amounts) ? amounts : {})
          .filter(([, amount]) => typeof amount === 'string' && parseQuantity(amount) === undefined)
          .map(([name]) => ['spec', list, index, 'resources', side, name]);
      }),
    );
  });
}

export function dropMalformedResources(written: PodTemplateSpec): { template: PodTemplateSpec; problems: Problem[] } {
  const paths = malformedResources(written);
  const template = paths.reduce((rest, path) => {
    const kept = Object.entries(valueAt(rest, path.slice(0, -1)) as object).filter(([name]) => name !== path.at(-1));
    return withValueAt(rest, path.slice(0, -1), Object.fromEntries(kept));
  }, written);
  const problems = paths.map((path): Problem => ({
    severity: 'warning',
    code: 'InvalidQuantity',
    path: ['spec', 'template', ...path],
    message: `${JSON.stringify(valueAt(written, path))} is not a quantity, so the pods run without it`,
    hint: 'write a number with an optional suffix: 250m, 2, 512Mi, 1G',
    stricterThanArgo: true,
  }));
  return { template, problems };
}
