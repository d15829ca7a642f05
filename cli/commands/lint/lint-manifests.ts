// Validates each manifest that is Outrider's, and places every problem in its file.
import {
  templateOptions,
  VALIDATED_KINDS,
  validateObject,
  type ValidationContext,
} from '../../../controller/admission/validate-object.ts';
import type { Workload } from '../../../controller/api/objects.ts';
import type { Problem } from '../../../controller/api/problem.ts';
import { UNKNOWN_REFERENCES } from '../../../controller/api/references.ts';
import { API_VERSION, workloadResource } from '../../../controller/api/resources.ts';
import { settingsFor } from '../../../controller/api/settings.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import type { FileProblem } from '../../../controller/languages/yaml/problems.ts';
import { checkPodTemplate } from '../../../controller/pods/template/check.ts';
import { type FreezeConfigMap, isFreeze, readFreeze } from '../../../controller/rollout/freeze/freeze.ts';
import { applyCompat } from '../../../controller/validation/compat.ts';
import { caution, refusal } from '../../../controller/validation/rule.ts';
import { closest, showValue } from '../../../controller/validation/suggest.ts';
import type { Manifest, Manifests } from '../../manifests/manifest.ts';
import { type IndexOptions, ManifestIndex, namesOf } from './file-references.ts';

export interface Finding extends FileProblem {
  /** Absent for a document that could not be read. */
  readonly object?: { readonly kind: string; readonly name?: string; readonly namespace?: string };
  /** The releases on which it is found, if several were checked. */
  readonly kubeVersions?: readonly string[];
}

export interface LintResult {
  /** By file, then by position. */
  readonly findings: readonly Finding[];
  /** How many objects were of the five kinds, and how many were not. */
  readonly checked: number;
  readonly skipped: number;
}

export interface LintContext extends Omit<ValidationContext, 'references'>, IndexOptions {}

/** Problems with these codes point at the key, and all others at the value. */
const ABOUT_THE_KEY = ['UnknownField', 'UnknownSetting', 'MisplacedSetting', 'Unsupported', 'NoEffect'];

export function findingIn(manifest: Manifest, problem: Problem): Finding {
  const position = manifest.locate(problem.path, ABOUT_THE_KEY.includes(problem.code) ? 'key' : 'value');
  return { ...problem, file: manifest.file, position, object: { kind: manifest.object.kind, ...namesOf(manifest) } };
}

export function lintManifests({ manifests, problems }: Manifests, context: LintContext): LintResult {
  const index = new ManifestIndex(manifests, context);
  const findings: Finding[] = [...problems];
  const report = (manifest: Manifest, found: readonly Problem[]): void => {
    for (const problem of found) findings.push(findingIn(manifest, problem));
  };

  const checked = new Set<Manifest>();
  for (const manifest of manifests) {
    const { object } = manifest;
    const mistyped = typeProblem(object);
    if (mistyped !== undefined) report(manifest, [mistyped]);
    const configMap = object as unknown as FreezeConfigMap;
    if (isFreeze(configMap)) {
      checked.add(manifest);
      report(manifest, readFreeze(configMap).problems);
    }
    if (object.apiVersion !== API_VERSION || !VALIDATED_KINDS.includes(object.kind)) continue;

    const full = { ...context, references: index.referencesFrom(manifest) };
    checked.add(manifest);
    report(manifest, validateAmongFiles(object, full));

    const rollout = object as Partial<Rollout>;
    const workload = object.kind === 'Rollout' ? findWorkload(manifest, rollout, index) : undefined;
    if (workload === undefined || checked.has(workload)) continue;
    checked.add(workload);
    report(workload, workloadProblems(workload.object, rollout, full));
  }
  return { findings: inReadingOrder(findings), checked: checked.size, skipped: manifests.length - checked.size };
}

/** No schema has checked the objects of other kinds, so a malformed one can make a rule throw. The run goes on. */
function validateAmongFiles(object: Manifest['object'], context: ValidationContext): Problem[] {
  try {
    return validateObject(object, context);
  } catch (error) {
    const alone = validateObject(object, { ...context, references: UNKNOWN_REFERENCES });
    const message = `its references were not checked, because one of them is malformed: ${messageOf(error)}`;
    return [...alone, caution('UncheckedReferences', [], message, 'check the objects that it names with kubectl')];
  }
}

/** Other kinds are skipped, so a typo in `apiVersion` or `kind` would otherwise pass as a clean file. */
function typeProblem({ apiVersion, kind }: Manifest['object']): Problem | undefined {
  if (VALIDATED_KINDS.includes(kind)) {
    // Other projects have a Rollout or an Experiment too, but Kubernetes' own groups have none.
    const meantOurs =
      /^(apps\/|argoproj|v1|$)/i.test(apiVersion) || closest(apiVersion.normalize('NFKC'), [API_VERSION]) !== undefined;
    if (apiVersion === API_VERSION || !meantOurs) return undefined;
    return refusal('UnknownKind', ['apiVersion'], `${showValue(apiVersion)} has no ${kind}`, `write ${API_VERSION}`);
  }
  const meant = apiVersion === API_VERSION ? closest(kind.normalize('NFKC'), VALIDATED_KINDS) : undefined;
  // Argo Workflows shares the group, and its template kinds are spelt much like ours.
  if (meant === undefined || kind.includes('Workflow')) return undefined;
  return refusal(
    'UnknownKind',
    ['kind'],
    `${API_VERSION} has no kind ${showValue(kind)}`,
    `did you mean \`${meant}\`?`,
  );
}

function findWorkload(from: Manifest, { spec }: Partial<Rollout>, index: ManifestIndex): Manifest | undefined {
  const { apiVersion, kind, name } = spec?.workloadRef ?? {};
  if (typeof apiVersion !== 'string' || typeof name !== 'string') return undefined;
  const resource = workloadResource({ apiVersion, kind });
  return resource && index.find(from, resource, name);
}

function workloadProblems(
  workload: Partial<Workload>,
  rollout: Partial<Rollout>,
  context: ValidationContext,
): Problem[] {
  const settings = settingsFor(rollout.metadata?.annotations, context.settings);
  const [template, path] =
    workload.kind === 'PodTemplate'
      ? [workload.template, ['template']]
      : [workload.spec?.template, ['spec', 'template']];
  return applyCompat(checkPodTemplate(template, path, templateOptions(context, settings)), settings);
}

export function inReadingOrder(findings: Finding[]): Finding[] {
  return findings.sort(
    (a, b) =>
      (a.file < b.file ? -1 : Number(a.file > b.file)) ||
      (a.position?.line ?? 0) - (b.position?.line ?? 0) ||
      (a.position?.column ?? 0) - (b.position?.column ?? 0),
  );
}
