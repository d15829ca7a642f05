// Checks pod templates and Job specs without a cluster: a release's schema, then the rules that a schema cannot express.
import { isJsonObject, jsonEqual, withoutNulls, type JsonObject } from '../../api/json.ts';
import { schemaAt, valueAt, type Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { resolveSchema, type Schema } from '../../api/schema.ts';
import { gateOf, howToEnable, isOffByDefault } from '../../schema/feature-gates.ts';
import { schemaAround } from '../../schema/field-hints.ts';
import { schemaOfObject } from '../../schema/object-structure.ts';
import type { PodSchema } from '../../schema/pod-schema.ts';
import { checkStructure, nestingProblems } from '../../schema/structure.ts';
import { malformedResources } from './malformed-resources.ts';
import {
  fieldsOf,
  isHarmless,
  TEMPLATE_KINDS,
  templateSites,
  type TemplateKind,
} from '../../schema/template-fields.ts';
import { Checker } from './rules/checker.ts';
import { checkJob } from './rules/job.ts';
import { checkTemplate } from './rules/pod.ts';

export interface TemplateCheckOptions {
  readonly schema: PodSchema;
  /**
   * Defaults to `error`. `errorIfNearMiss` is for a release newer than the schema: a name that resembles no known
   * field may be a new one, and is only a warning.
   */
  readonly unknownFields?: 'error' | 'errorIfNearMiss' | 'warning';
}

/** The template of a ReplicaSet or Deployment, found at `path` in its object. */
export function checkPodTemplate(template: unknown, path: Path, options: TemplateCheckOptions): Problem[] {
  return checkTemplateOfKind('PodTemplateSpec', template, path, options);
}

/** Every pod template and Job spec in an object of one of the five kinds. */
export function checkEmbeddedTemplates(object: unknown, options: TemplateCheckOptions): Problem[] {
  const root = schemaOfObject(object);
  // Tools that print typed objects leave an empty template beside a workloadRef. It is not used, so it is not checked.
  if (root === undefined || valueAt(object, ['spec', 'workloadRef']) != null) return [];
  return templateSites(object, root).flatMap(({ templateKind, value, path }) =>
    checkTemplateOfKind(templateKind, value, path, options, root),
  );
}

export function checkTemplateOfKind(
  templateKind: TemplateKind,
  written: unknown,
  path: Path,
  { schema, unknownFields = 'error' }: TemplateCheckOptions,
  root: Schema = schemaAround(path, TEMPLATE_KINDS[templateKind]),
): Problem[] {
  const tooDeep = nestingProblems(written, path);
  if (tooDeep.length > 0) return tooDeep;

  const value = withoutNulls(written);
  const check = {
    schema: TEMPLATE_KINDS[templateKind],
    definitions: schema.definitions,
    path,
    context: { root, ...schema },
  };
  const ofRollout = jsonEqual(path, ['spec', 'template']) && templateKind !== 'JobSpec';
  const droppable = new Set(ofRollout ? malformedResources(value).map((it) => it.join()) : []);
  const structural = checkStructure(value, check).map((problem): Problem => {
    if (droppable.has(problem.path.slice(path.length).join())) return { ...problem, stricterThanArgo: true };
    if (problem.code !== 'UnknownField') return problem;
    // Only a field that is misspelt, misplaced or from another release has a hint.
    const mayBeNew = unknownFields === 'errorIfNearMiss' && problem.hint === undefined;
    const tolerated =
      mayBeNew || unknownFields === 'warning' || isHarmless(templateKind, problem.path.slice(path.length));
    const hint = mayBeNew ? { hint: `it may be newer than Kubernetes ${schema.kubernetes}` } : {};
    return { ...problem, ...hint, severity: tolerated ? 'warning' : 'error', stricterThanArgo: true };
  });
  if (!isJsonObject(value)) return structural;

  // The rules assume correct types. Values of the wrong type are blanked first, and problems under them are dropped.
  const mistyped = structural.filter(({ code }) => code === 'WrongType');
  for (const problem of mistyped) blankOut(value, problem.path.slice(path.length), templateKind, schema);
  const checker = new Checker(schema, path);
  if (templateKind === 'JobSpec') checkJob(value, checker);
  else checkTemplate(value, checker, 'ReplicaSet');

  const isNew = isOutside(structural.filter(({ code }) => code !== 'UnknownField'));
  const found = [...structural, ...checker.problems.filter(isNew)];
  return [...found, ...gateWarnings(templateKind, value, path, schema).filter(isOutside(found))];
}

/** A test for a problem that is neither at nor under one of these. */
function isOutside(reported: readonly Problem[]): (problem: Problem) => boolean {
  const places = new Set(reported.map(({ path }) => JSON.stringify(path)));
  return ({ path }) => !path.some((_, index) => places.has(JSON.stringify(path.slice(0, index + 1))));
}

function blankOut(root: JsonObject, path: Path, templateKind: TemplateKind, { definitions }: PodSchema): void {
  const parent = valueAt(root, path.slice(0, -1));
  const last = path.at(-1) ?? '';
  if (isJsonObject(parent)) delete parent[last];
  else if (Array.isArray(parent)) {
    const { type } = resolveSchema(schemaAt(TEMPLATE_KINDS[templateKind], definitions, path) ?? {}, definitions);
    parent[Number(last)] = type === 'object' ? {} : '';
  }
}

/** Whether a gate is on cannot be seen from here, so a field that is dropped by default gets only a warning. */
function gateWarnings(templateKind: TemplateKind, value: unknown, base: Path, schema: PodSchema): Problem[] {
  return fieldsOf(value, TEMPLATE_KINDS[templateKind], schema.definitions).flatMap((field): Problem[] => {
    const gate = field.known ? gateOf(field.definition, field.path, field.value) : undefined;
    if (gate === undefined || field.value === gate.resetTo || !isOffByDefault(gate, schema.kubernetes)) return [];
    const message = `Kubernetes ${schema.kubernetes} drops this field by default`;
    return [
      { severity: 'warning', code: 'GatedField', path: [...base, ...field.path], message, hint: howToEnable(gate) },
    ];
  });
}
