// How the rest of analysis recognises a comparison, and the two arguments that name its sides.
import type { Argument, Metric } from '../../api/types.ts';

/** Its key under `provider.plugin`, where the CRD of Argo Rollouts takes anything. */
export const COMPARE_PLUGIN = 'outrider/compare';
export const HASH_ARGUMENTS = { canary: 'canary-hash', stable: 'stable-hash' } as const;

export type Hashes = Readonly<Partial<Record<keyof typeof HASH_ARGUMENTS, string>>>;

export const isComparison = ({ provider }: Metric): boolean => provider?.plugin?.[COMPARE_PLUGIN] !== undefined;

/** The arguments that a comparison has without declaring them. */
export function impliedArguments(metrics: readonly Metric[], hashes: Hashes = {}): Argument[] {
  if (!metrics.some(isComparison)) return [];
  return (['canary', 'stable'] as const).map((side) => ({ name: HASH_ARGUMENTS[side], value: hashes[side] }));
}

/** An Experiment has sides if it has two templates, and one of them is named `canary`. */
export function experimentHashes(
  templates: readonly { readonly name: string }[] = [],
  hashOf: (template: string) => string = (name) => name,
): Hashes {
  const [other, ...more] = templates.filter(({ name }) => name !== 'canary');
  if (templates.length !== 2 || other === undefined || more.length > 0) return {};
  return { canary: hashOf('canary'), stable: hashOf(other.name) };
}
