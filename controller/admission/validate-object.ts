// The entry point of validation. Lint and the webhook call `validateObject` on an object as the user wrote it. The
// controller needs only `checkRules`: the CRD has enforced the object's shape, and templates get a dry run.
import { validateAnalysisRun, validateAnalysisTemplate } from '../analysis/validation/analysis.ts';
import { isJsonObject, withoutNulls, type JsonObject } from '../api/json.ts';
import type { KubeObject, ObjectMeta } from '../api/objects.ts';
import { valueAt, type Path } from '../api/paths.ts';
import type { Problem } from '../api/problem.ts';
import type { References } from '../api/references.ts';
import { settingsFor, type Settings } from '../api/settings.ts';
import type { Rollout } from '../api/types.ts';
import { validateExperiment } from '../experiment/validation.ts';
import { checkEmbeddedTemplates, type TemplateCheckOptions } from '../pods/template/check.ts';
import { validateReferences } from '../rollout/validation/references.ts';
import { validateRollout } from '../rollout/validation/rollout.ts';
import { checkObjectStructure } from '../schema/object-structure.ts';
import type { PodSchema } from '../schema/pod-schema.ts';
import { routerReferenceProblems } from '../traffic/router-problems.ts';
import { settingProblems } from '../validation/annotations.ts';
import { sizeProblems } from '../validation/budget.ts';
import { applyCompat } from '../validation/compat.ts';
import {
  annotationProblems,
  dnsLabelFault,
  dnsSubdomainFault,
  labelProblems,
  nameProblems,
} from '../validation/names.ts';
import { refusal } from '../validation/rule.ts';

export interface ValidationContext {
  readonly podSchema: PodSchema;
  /** The cluster is newer than the schema, so a pod field that resembles none in the schema may be real. */
  readonly schemaIsOlder?: boolean;
  /** The cluster may be older or newer than the schema, so any pod field that the schema lacks may be real. */
  readonly releaseIsUnknown?: boolean;
  /** The controller's flags. The object's annotations go on top. */
  readonly settings: Settings;
  readonly references: References;
}

type Rules = (object: never, references: References) => Problem[];

function withSettings<Item extends KubeObject>(rules: (object: Item, references: References) => Problem[]): Rules {
  return (object: Item, references) => [...settingProblems(object.metadata), ...rules(object, references)];
}

const RULES = new Map<string, Rules>([
  [
    'Rollout',
    (rollout: Rollout, references) => [...validateRollout(rollout), ...validateReferences(rollout, references)],
  ],
  ['AnalysisTemplate', withSettings(validateAnalysisTemplate)],
  ['ClusterAnalysisTemplate', withSettings(validateAnalysisTemplate)],
  ['AnalysisRun', withSettings(validateAnalysisRun)],
  ['Experiment', withSettings(validateExperiment)],
]);

export const VALIDATED_KINDS: readonly string[] = [...RULES.keys()];

/** The rules that a schema cannot express. The object must already match its schema and have no nulls. */
export function checkRules(object: KubeObject, references: References, settings: Settings): Problem[] {
  return applyCompat(RULES.get(object.kind ?? '')?.(object as never, references) ?? [], settings);
}

/**
 * Every problem of one of our five kinds of object, however malformed. Pass `templateProblems` if a dry run on the API
 * server has already checked the pod template.
 */
export function validateObject(
  written: JsonObject,
  context: ValidationContext,
  templateProblems?: readonly Problem[],
): Problem[] {
  const tooLarge = sizeProblems(isJsonObject(written.spec) ? written.spec : undefined);
  if (tooLarge.length > 0) return tooLarge;
  const structural = checkObjectStructure(written);
  if (structural.some(({ code }) => code === 'TooDeep')) return structural;
  const object = wellTyped(written, structural);
  const settings = settingsFor(object.metadata.annotations, context.settings);
  const shape = [
    ...structural,
    ...(templateProblems ?? checkEmbeddedTemplates(written, templateOptions(context, settings))),
  ];

  const faults = shape.filter((problem) => problem.severity === 'error');
  const rules = [metadataProblems(object.metadata)];
  try {
    rules.push(checkRules(object, context.references, settings));
    // The controller skips this check: there, a broken route holds traffic where it is and the spec stays valid.
    if (object.kind === 'Rollout') {
      rules.push(applyCompat(routerReferenceProblems(object as Rollout, context.references), settings));
    }
  } catch (error) {
    // The rules assume the CRD's required fields. If one is missing they may throw, and the missing field is reported.
    if (faults.length === 0) throw error;
  }
  const isEcho = consequenceOf(faults);
  return [...applyCompat(shape, settings), ...rules.flat().filter((problem) => !isEcho(problem))];
}

function metadataProblems(metadata: ObjectMeta & { generateName?: string }): Problem[] {
  const { name, generateName, namespace, labels, annotations } = metadata;
  const unnamed = refusal('MissingField', ['metadata', 'name'], 'is required', 'give the object a name');
  return [
    ...(name || generateName ? [] : [unnamed]),
    ...nameProblems(name || undefined, ['metadata', 'name'], 'name', dnsSubdomainFault),
    ...nameProblems(namespace || undefined, ['metadata', 'namespace'], 'namespace', dnsLabelFault),
    ...labelProblems(labels, ['metadata', 'labels']),
    ...annotationProblems(annotations, ['metadata', 'annotations']),
  ];
}

export function templateOptions(
  { podSchema, schemaIsOlder, releaseIsUnknown }: ValidationContext,
  { droppedFields }: Settings,
): TemplateCheckOptions {
  if (releaseIsUnknown || droppedFields === 'warn') return { schema: podSchema, unknownFields: 'warning' };
  return { schema: podSchema, unknownFields: schemaIsOlder ? 'errorIfNearMiss' : 'error' };
}

/** A copy without the fields of the wrong type, so that the rules can still check the rest. */
function wellTyped(written: JsonObject, structural: readonly Problem[]): KubeObject {
  const copy = withoutNulls(written);
  for (const { path } of structural.filter(({ code }) => code === 'WrongType')) {
    const [parent, last] = [valueAt(copy, path.slice(0, -1)), path.at(-1) ?? ''];
    // Replace a bad list item instead of removing it, so later indexes stay right. The rules read '' like `{}`.
    if (Array.isArray(parent)) parent[Number(last)] = '';
    else if (isJsonObject(parent)) delete parent[last];
  }
  return { spec: {}, ...copy, metadata: { name: '', ...(copy.metadata as object | undefined) } } as KubeObject;
}

/** Codes for something missing or empty, which is often just the result of a misspelt or mistyped field inside it. */
const ABOUT_ABSENCE = ['InvalidStep', 'InvalidSelector', 'MissingField', 'InvalidRouter', 'NoEffect'];

/** One mistake is reported once: `setWieght` is an unknown field, and not also a step that does nothing. */
function consequenceOf(faults: readonly Problem[]): (problem: Problem) => boolean {
  const prefixes = (path: Path): string[] => path.map((_, end) => path.slice(0, end + 1).join('\0'));
  const faulty = new Set(faults.map(({ path }) => path.join('\0')));
  const holdingAFault = new Set(faults.flatMap(({ path }) => prefixes(path).slice(-3)));
  return ({ code, path }) =>
    prefixes(path).some((prefix) => faulty.has(prefix)) ||
    (ABOUT_ABSENCE.includes(code) && holdingAFault.has(path.join('\0')));
}
