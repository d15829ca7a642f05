// The validating webhook's answer. It refuses only errors that this request introduces, and only in the object itself.
import { isJsonObject, jsonEqual } from '../api/json.ts';
import { INSTANCE_ID_LABEL } from '../api/keys.ts';
import { controllerOf, type KubeObject } from '../api/objects.ts';
import { describeProblem, formatPath, isError, type Problem } from '../api/problem.ts';
import { API_VERSION } from '../api/resources.ts';
import { SETTING_PREFIX } from '../api/settings.ts';

type Admitted = KubeObject & { readonly spec?: unknown };

export interface AdmissionRequest {
  readonly uid: string;
  readonly operation?: string;
  /** Those of a deletion. */
  readonly options?: { readonly propagationPolicy?: string; readonly orphanDependents?: boolean } | null;
  readonly subResource?: string;
  readonly object?: Admitted | null;
  readonly oldObject?: Admitted | null;
}

export interface AdmissionResponse {
  readonly uid: string;
  readonly allowed: boolean;
  readonly warnings?: readonly string[];
  readonly status?: {
    readonly code: number;
    readonly reason: string;
    readonly message: string;
    readonly details?: object;
  };
}

/** kubectl prints each on a line, and the API server cuts warnings off at 4,096 characters in all. */
const MOST_SHOWN = 20;

/** The object to validate, or undefined if the request is allowed without validation. */
export function objectToValidate(request: AdmissionRequest, instanceId: string | undefined): Admitted | undefined {
  const { object, oldObject, subResource } = request;
  if (subResource || object?.apiVersion !== API_VERSION || !isJsonObject(object.metadata)) return undefined;
  const { labels, deletionTimestamp } = object.metadata;
  if (deletionTimestamp || labels?.[INSTANCE_ID_LABEL] !== (instanceId || undefined)) return undefined;
  // AnalysisRuns and Experiments that the controller creates report errors in their status. A refusal would hide those.
  if (['Rollout', 'Experiment'].includes(controllerOf(object)?.kind ?? '') && object.kind !== 'Rollout') {
    return undefined;
  }
  const same = oldObject && jsonEqual(object.spec, oldObject.spec) && jsonEqual(settings(object), settings(oldObject));
  return same ? undefined : object;
}

function settings({ metadata }: KubeObject): object {
  const annotations = Object.entries(metadata.annotations ?? {});
  return Object.fromEntries(annotations.filter(([key]) => key.startsWith(SETTING_PREFIX)));
}

/** `before` lists the stored object's problems. One that the update does not introduce is only a warning. */
export function admit(
  request: AdmissionRequest,
  found: readonly Problem[],
  before: readonly Problem[],
): AdmissionResponse {
  const inherited = new Map<string, number>();
  for (const problem of before.filter(isError)) {
    inherited.set(identity(problem), (inherited.get(identity(problem)) ?? 0) + 1);
  }
  const refused: Problem[] = [];
  const warned: Problem[] = [];
  for (const problem of found) {
    const left = isError(problem) ? (inherited.get(identity(problem)) ?? 0) : 0;
    if (left > 0) inherited.set(identity(problem), left - 1);
    (isError(problem) && left === 0 ? refused : warned).push(problem);
  }

  const warnings = lines(warned);
  const response = { uid: request.uid, allowed: refused.length === 0, ...(warnings.length > 0 && { warnings }) };
  if (response.allowed) return response;

  const { kind, metadata } = request.object ?? {};
  const causes = refused.slice(0, MOST_SHOWN).map((problem) => ({
    reason: 'FieldValueInvalid',
    field: formatPath(problem.path),
    message: oneLine(describeProblem({ ...problem, path: [] })),
  }));
  const message = `The ${kind} "${metadata?.name}" is invalid: ${lines(refused).join('; ')}`;
  const details = { group: 'argoproj.io', kind, name: metadata?.name, causes };
  return { ...response, status: { code: 422, reason: 'Invalid', message, details } };
}

/** Identifies a problem across an update. List indexes are left out, so inserting a step above a bad one is allowed. */
function identity({ code, path, message }: Problem): string {
  return JSON.stringify([code, path.filter((segment) => typeof segment === 'string'), message]);
}

function lines(problems: readonly Problem[]): string[] {
  const shown = problems.slice(0, MOST_SHOWN).map((problem) => oneLine(describeProblem(problem)));
  const more = problems.length - shown.length;
  return more === 0 ? shown : [...shown, `and ${more} more: \`outrider lint\` lists them all`];
}

/** The API server drops a warning that has a control character. */
function oneLine(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}
