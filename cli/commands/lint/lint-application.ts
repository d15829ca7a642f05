// One run of lint: every manifest for each Kubernetes release, then the rules that take several.
import { applyCompat } from '../../../controller/validation/compat.ts';
import type { Manifests } from '../../manifests/manifest.ts';
import { autoscalerProblems } from './autoscalers.ts';
import type { Target } from './choose-schema.ts';
import { groupProblems } from './groups.ts';
import { handOverProblems } from './hand-over.ts';
import {
  type Finding,
  findingIn,
  inReadingOrder,
  type LintContext,
  lintManifests,
  type LintResult,
} from './lint-manifests.ts';

export interface Report extends LintResult {
  /** The release of the schema that was used; of several, the last. */
  readonly kubernetes?: string;
  /** The releases that were checked, if there were several. */
  readonly kubeVersions?: readonly string[];
}

export function lintApplication(
  read: Manifests,
  targets: readonly Target[],
  context: Omit<LintContext, keyof Target>,
): Report {
  const between = [autoscalerProblems, handOverProblems, groupProblems]
    .flatMap((check) => check(read.manifests, context))
    .flatMap(([manifest, problem]) => applyCompat([problem], context.settings).map((it) => findingIn(manifest, it)));
  const runs = targets.map(({ minor = '', ...schema }) => {
    const result = lintManifests(read, { ...context, ...schema });
    return { ...result, minor, findings: [...result.findings, ...between] };
  });

  const { checked = 0, skipped = 0, findings = [] } = runs[0] ?? {};
  const report = { checked, skipped, kubernetes: targets.at(-1)?.podSchema.kubernetes };
  if (runs.length === 1) return { ...report, findings: inReadingOrder(findings) };
  return { ...report, kubeVersions: runs.map(({ minor }) => minor), findings: inReadingOrder(mergeRuns(runs)) };
}

/** A problem that several releases have is reported once, with those releases. */
function mergeRuns(runs: readonly { minor: string; findings: readonly Finding[] }[]): Finding[] {
  const merged = new Map<string, Finding>();
  for (const { minor, findings } of runs) {
    for (const finding of findings) {
      const { file, position, severity, code, path, message } = finding;
      const key = JSON.stringify([file, position, severity, code, path, message]);
      const earlier = merged.get(key)?.kubeVersions ?? [];
      merged.set(key, { ...finding, kubeVersions: [...new Set([...earlier, minor])] });
    }
  }
  return [...merged.values()];
}
