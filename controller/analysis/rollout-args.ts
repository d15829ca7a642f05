// The arguments that a Rollout gives to a run, turned into plain strings.
import { spend } from '../api/budget.ts';
import { isJsonObject } from '../api/json.ts';
import type { Workload } from '../api/objects.ts';
import type { Argument, Rollout } from '../api/types.ts';
import { formatDecimal } from '../languages/decimal.ts';

export interface RolloutArgument {
  readonly name: string;
  readonly value?: string;
  readonly valueFrom?: { readonly podTemplateHashValue?: string; readonly fieldRef?: { readonly fieldPath: string } };
}

interface ArgumentSources {
  readonly rollout: Rollout;
  readonly stableHash?: string;
  readonly latestHash?: string;
  /** A label or annotation that the Rollout lacks gives an empty value, not an error. */
  readonly lenient?: boolean;
}

type ResolvedArguments =
  { readonly ok: true; readonly args: Argument[] } | { readonly ok: false; readonly message: string };

type Lookup = string | { readonly problem: string };

/** The Rollout as its arguments see it: with the template and the selector that `workloadRef` lends it. */
export function withWorkload(rollout: Rollout, workload: Workload | undefined): Rollout {
  if (rollout.spec.workloadRef == null || workload === undefined) return rollout;
  const template = workload.spec?.template ?? workload.template;
  return {
    ...rollout,
    spec: { ...rollout.spec, template, selector: rollout.spec.selector ?? workload.spec?.selector },
  };
}

/** The message of a failure names every argument that is at fault. */
export function resolveRolloutArgs(
  given: readonly RolloutArgument[] | undefined,
  sources: ArgumentSources,
): ResolvedArguments {
  const args: Argument[] = [];
  const problems: string[] = [];
  for (const arg of given ?? []) {
    const value = valueOf(arg, sources);
    spend(10 + (arg.valueFrom?.fieldRef?.fieldPath.length ?? 0));
    if (arg.valueFrom && typeof value === 'string') spend(value.length / 2);
    if (typeof value === 'string') args.push({ name: arg.name, value });
    else problems.push(`args.${arg.name}: ${value.problem}`);
  }
  return problems.length === 0 ? { ok: true, args } : { ok: false, message: problems.join('; ') };
}

function valueOf({ value, valueFrom }: RolloutArgument, sources: ArgumentSources): Lookup {
  const which = valueFrom?.podTemplateHashValue;
  if (which === 'Stable') return sources.stableHash ?? '';
  if (which === 'Latest') return sources.latestHash ?? '';
  if (which != null) return { problem: `podTemplateHashValue is '${which}'; write Stable or Latest` };
  const path = valueFrom?.fieldRef?.fieldPath;
  if (path == null) return value ?? '';
  return path.startsWith('metadata') ? metadataField(sources, path) : walk(sources.rollout, path);
}

/** Reads a `fieldRef` by the rules of the Downward API. */
function metadataField({ rollout: { metadata }, lenient }: ArgumentSources, path: string): Lookup {
  if (path === 'metadata.name') return metadata.name;
  if (path === 'metadata.namespace') return metadata.namespace ?? '';
  if (path === 'metadata.uid') return metadata.uid ?? '';
  const match = /^metadata\.(labels|annotations)(?:\['([^']+)'\])?$/.exec(path);
  if (match === null) {
    const supported = "metadata.name, .namespace, .uid, .labels['key'] or .annotations['key']";
    return { problem: `unsupported fieldPath: ${path}; write ${supported}` };
  }
  const map = (match[1] === 'labels' ? metadata.labels : metadata.annotations) ?? {};
  const key = match[2];
  if (key !== undefined && Object.hasOwn(map, key)) return map[key] ?? '';
  if (key !== undefined) return lenient ? '' : { problem: `invalid path ${path} in rollout` };
  return Object.keys(map)
    .sort()
    .map((name) => `${name}=${JSON.stringify(map[name])}`)
    .join('\n');
}

/** A key in quotes may have dots, as in `labels['app.kubernetes.io/name']`. */
export function segmentsOf(path: string): string[] {
  return [...path.matchAll(/'([^']*)'|"([^"]*)"|[^.[\]]+/g)].map(
    ([plain, single, double]) => single ?? double ?? plain,
  );
}

function walk(rollout: Rollout, path: string): Lookup {
  let here: unknown = rollout;
  for (const segment of segmentsOf(path)) {
    if (Array.isArray(here)) {
      if (!/^[-+]?\d+$/.test(segment)) return { problem: `invalid index '${segment}'` };
      const index = Number(segment);
      if (index < 0 || index >= here.length) return { problem: `index ${index} out of range` };
      here = here[index];
    } else if (isJsonObject(here) && Object.hasOwn(here, segment)) here = here[segment];
    else return { problem: `invalid path ${path} in rollout` };
  }
  if (typeof here === 'number') return formatDecimal(here);
  if (typeof here === 'string' || typeof here === 'boolean') return String(here);
  return { problem: `path ${path} in rollout must terminate in a primitive value` };
}
