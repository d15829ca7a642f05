import { compareQuantities, parseQuantity } from '../../../api/quantity.ts';
import type { ResourceRequirements } from '../../../api/types.ts';
import { labelKeyFault } from '../../../validation/names.ts';
import { didYouMean } from '../../../validation/suggest.ts';
import type { Checker } from './checker.ts';

const STANDARD = ['cpu', 'memory', 'ephemeral-storage'];

const isExtended = (name: string): boolean => name.includes('/') && !name.includes('kubernetes.io/');
const isHugePages = (name: string): boolean => name.startsWith('hugepages-');

function resourceNameFault(name: string): string | undefined {
  if (STANDARD.includes(name)) return undefined;
  if (name.includes('/') || isHugePages(name)) return labelKeyFault(name);
  return didYouMean(name, STANDARD) ?? `use ${STANDARD.join(', ')}, hugepages-SIZE or a name such as example.com/gpu`;
}

export function checkResources(resources: ResourceRequirements | undefined, at: Checker): void {
  for (const side of ['limits', 'requests'] as const) {
    for (const [name, written] of Object.entries(resources?.[side] ?? {})) {
      const here = at.at(side, name);
      here.name(name, 'resource name', resourceNameFault);
      const nanos = parseQuantity(written)?.nanos ?? 0n;
      if (nanos < 0n) here.error('OutOfRange', `${written} is negative`, 'write 0 or more');
      else if (isExtended(name) && nanos % 10n ** 9n !== 0n)
        here.error('OutOfRange', `${written} is not a whole number`);
    }
  }

  for (const [name, written] of Object.entries(resources?.requests ?? {})) {
    const writtenLimit = resources?.limits?.[name];
    const [request, limit] = [parseQuantity(written), parseQuantity(writtenLimit)];
    const order = request && limit && compareQuantities(request, limit);
    const here = at.at('requests', name);
    if (request !== undefined && order !== 0 && (isExtended(name) || isHugePages(name))) {
      here.error('Conflict', `${name} cannot be overcommitted`, `set its limit to ${written} too`);
    } else if (order === 1) {
      here.error(
        'Conflict',
        `${written} is above the limit of ${writtenLimit}`,
        'lower the request or raise the limit',
      );
    }
  }
}
