// Turns the API server's answer to a dry run into a verdict.
import { parseServerPath, schemaAt, startsWith, valueAt, type Path } from '../../api/paths.ts';
import { formatPath, type Problem } from '../../api/problem.ts';
import type { Schema } from '../../api/schema.ts';
import { gateOf } from '../../schema/feature-gates.ts';
import { unknownFieldHint } from '../../schema/field-hints.ts';
import type { PodSchema } from '../../schema/pod-schema.ts';
import { fieldsOf, membersOf, TEMPLATE_KINDS, type TemplateKind } from '../../schema/template-fields.ts';
import { MOST_GUESSES } from '../../validation/suggest.ts';
import { checkTemplateOfKind } from './check.ts';
import { findLostFields, type LostField } from './lost-fields.ts';
import type { TemplateVerdict } from './verdict.ts';

export interface DryRun {
  readonly templateKind: TemplateKind;
  /** The template or Job spec, without nulls. */
  readonly sent: unknown;
  /** Where it was in the object that was sent. */
  readonly path: Path;
  readonly schema: PodSchema;
  /** The schema of its usual owner and its place there, so that a hint can say where a field belongs. */
  readonly owner: { readonly root: Schema; readonly path: Path };
}

export interface Refusal {
  readonly code: number;
  readonly message: string;
  readonly causes: readonly { readonly field?: string; readonly message?: string }[];
}

/** Whether the answer is about the object. Quotas, permissions, conflicts and outages may pass, and are retried. */
export function isRefusal({ code, message }: Refusal): boolean {
  if (code === 403) return / denied (the )?request/.test(message);
  return code === 400 || code === 413 || code === 422;
}

export function verdictOnAcceptance(
  run: DryRun,
  lost: readonly LostField[],
  warnings: readonly string[],
): TemplateVerdict {
  const problems = warnings
    // Unknown fields are among the lost ones, and the name was made up for the dry run.
    .filter((text) => !/^(unknown field|metadata\.(name|generateName))/.test(text))
    .map((message): Problem => ({ severity: 'warning', code: 'ServerWarning', path: [], message }));
  return { problems, lost: withHints(lost, run) };
}

export function verdictOnRefusal(run: DryRun, refusal: Refusal): TemplateVerdict {
  const ours = checkTemplateOfKind(run.templateKind, run.sent, [], { schema: run.schema }).filter(
    ({ severity, code }) => severity === 'error' && code !== 'UnknownField',
  );
  const hints = new Map(ours.map(({ path, hint }) => [formatPath(path), hint]));
  const causes = refusal.causes.filter(({ field }) => field !== undefined);
  // What the server cannot decode it refuses with no path, and only for the first fault.
  const undecodable = refusal.code === 400 && refusal.message.includes('cannot be handled as') && ours.length > 0;
  const problems = undecodable
    ? ours
    : causes.length > 0
      ? causes.map(({ field = '', message = '' }) => explainCause(run, field, message, hints))
      : [refused([], refusal.message)];

  // Nothing came back to compare with, but the schema tells what the server does not know.
  const unknown = fieldsOf(run.sent, TEMPLATE_KINDS[run.templateKind], run.schema.definitions).filter(
    ({ known }) => !known,
  );
  const kept = structuredClone(run.sent);
  for (const { path } of unknown) {
    const parent = path.slice(0, -1).reduce<unknown>((value, key) => Reflect.get(value as object, key), kept);
    Reflect.deleteProperty(parent as object, path.at(-1) ?? '');
  }
  const lost = findLostFields(run.templateKind, run.sent, kept, run.schema.definitions);
  return {
    problems,
    lost: withHints(
      lost.filter(({ cause }) => cause === 'unknown'),
      run,
    ),
  };
}

function refused(path: Path, message: string, hint?: string): Problem {
  return { severity: 'error', code: 'RefusedByServer', path, message, ...(hint !== undefined && { hint }) };
}

function explainCause(
  run: DryRun,
  field: string,
  message: string,
  hints: ReadonlyMap<string, string | undefined>,
): Problem {
  // The server leaves `metadata` out of the paths of a template's labels and annotations.
  const whole = parseServerPath(field.replace(/^spec\.template\.(?=labels|annotations)/, 'spec.template.metadata.'));
  if (!startsWith(whole, run.path)) {
    return refused(
      [],
      `${run.templateKind === 'JobSpec' ? 'the Job' : 'its ReplicaSet'} is refused: ${field}: ${message}`,
    );
  }
  const path = whole.slice(run.path.length);

  // A gate clears its field before validation, which then complains that nothing is there.
  const cleared = /must specify/.test(message) ? gatedFieldUnder(run, path) : undefined;
  if (cleared !== undefined) {
    return refused(cleared.path, `the API server drops this field, and then says: ${message}`, gateHint(cleared.gate));
  }
  return refused(path, message, hints.get(formatPath(path)));
}

function gatedFieldUnder(
  { templateKind, sent, schema }: DryRun,
  parent: Path,
): { path: Path; gate: string } | undefined {
  const definition = schemaAt(TEMPLATE_KINDS[templateKind], schema.definitions, parent)?.$ref;
  for (const [key, value] of membersOf(valueAt(sent, parent))) {
    const path = [...parent, key];
    const gate = gateOf(definition, path, value);
    if (gate && schemaAt(TEMPLATE_KINDS[templateKind], schema.definitions, path)) return { path, gate: gate.name };
  }
  return undefined;
}

function gateHint(gate: string | undefined): string {
  return gate === undefined ? 'its feature gate is probably off' : `needs the feature gate ${gate}`;
}

function withHints(lost: readonly LostField[], run: DryRun): TemplateVerdict['lost'] {
  return lost.map((field, index) => (index < MOST_GUESSES ? withHint(field, run) : field));
}

function withHint(field: LostField, { schema, owner }: DryRun): TemplateVerdict['lost'][number] {
  const { unconfirmed: _unconfirmed, ...lost } = field;
  if (field.cause === 'admission') return lost;
  if (field.cause === 'gate') return { ...lost, hint: gateHint(field.gate) };
  const hint = unknownFieldHint([...owner.path, ...field.path], { root: owner.root, ...schema });
  return hint === undefined ? lost : { ...lost, hint };
}
