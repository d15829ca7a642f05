// The result of a dry run of a pod template or Job spec, and the errors and warnings that its owner gets from it.
import type { KubeObject, ReplicaSet } from '../../api/objects.ts';
import type { Path } from '../../api/paths.ts';
import type { Question } from '../../api/plan.ts';
import type { Problem } from '../../api/problem.ts';
import type { Settings } from '../../api/settings.ts';
import { definitionsOfAllReleases } from '../../schema/bundled-schemas.ts';
import { findLostFields, type LostField } from './lost-fields.ts';

/** Would the API server store this ReplicaSet whole? Answered with a `TemplateVerdict`. */
export interface TemplateQuestion extends Question {
  readonly kind: 'checkTemplate';
  readonly replicaSet: ReplicaSet;
  /** The Rollout, for paths and for the command in a hint. */
  readonly owner: KubeObject;
}

/** Paths start at the template or Job spec. It does not depend on settings, so it stays valid when they change. */
export interface TemplateVerdict {
  /** Errors are why the server refused it. Warnings are the server's own, such as those of Pod Security. */
  readonly problems: readonly Problem[];
  readonly lost: readonly (LostField & { readonly hint?: string })[];
}

export interface JudgeOptions {
  readonly settings: Pick<Settings, 'policy' | 'droppedFields'>;
  /** The fields that the stable revision lost too: the `lost` of an earlier decision. */
  readonly alreadyLost: readonly string[];
  /** The name of the owner, for the command in a hint. */
  readonly rolloutName: string;
  readonly namespace?: string;
  /** The owner's kind as kubectl takes it. Defaults to `rollout`. */
  readonly kind?: string;
  /** Where the template or Job spec is in its owner. Defaults to `spec.template`. */
  readonly path?: Path;
}

interface TemplateDecision {
  /** An error means that nothing may be created from the template. */
  readonly problems: Problem[];
  /** Everything that is lost, tolerated or not, for `alreadyLost` later on. */
  readonly lost: string[];
}

const MOST_LISTED = 100;
const LOSSES = {
  unknown: { code: 'UnknownField', message: 'the API server does not know this field, and would drop it' },
  gate: { code: 'LostField', message: 'the API server would drop this field' },
  admission: { code: 'RemovedByAdmission', message: 'an admission webhook or policy removes this field' },
};

export function judgeTemplate(verdict: TemplateVerdict, options: JudgeOptions): TemplateDecision {
  const { settings, alreadyLost, rolloutName, namespace, kind = 'rollout', path = ['spec', 'template'] } = options;
  const tolerant = settings.droppedFields === 'warn' || !settings.policy.refusesDroppedFields;
  const accepted = new Set(alreadyLost);
  const losses = verdict.lost.map(({ id, cause, path: at, hint }): Problem => ({
    severity: tolerant || cause === 'admission' || accepted.has(id) ? 'warning' : 'error',
    ...LOSSES[cause],
    path: at,
    ...(hint !== undefined && { hint }),
    ...(cause !== 'admission' && { stricterThanArgo: true }),
  }));
  const problems = shortened([...verdict.problems, ...losses]);

  const last = problems.findLast(({ severity, stricterThanArgo }) => severity === 'error' && stricterThanArgo);
  const command = `kubectl annotate ${kind} ${rolloutName}${namespace ? ` -n ${namespace}` : ''} outrider/dropped-fields=warn`;
  const override = `to go on without ${losses.length > 1 ? 'these fields' : 'it'}: ${command}`;
  return {
    problems: problems.map((problem) => ({
      ...problem,
      path: [...path, ...problem.path],
      ...(problem === last && { hint: problem.hint === undefined ? override : `${problem.hint}; ${override}` }),
    })),
    lost: verdict.lost.map(({ id }) => id),
  };
}

/** The problems end up in a status and in events, which are limited in size. */
function shortened(problems: Problem[]): Problem[] {
  if (problems.length <= MOST_LISTED) return problems;
  const errorsFirst = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  const severity = errorsFirst[MOST_LISTED]?.severity ?? 'warning';
  const message = `has ${problems.length - MOST_LISTED} more problems`;
  return [...errorsFirst.slice(0, MOST_LISTED), { severity, code: 'TooManyProblems', path: [], message }];
}

/** What a ReplicaSet that another controller made lacks of its template, in the form that `alreadyLost` takes. */
export function lostPathsBetween(sentTemplate: unknown, storedTemplate: unknown): string[] {
  return findLostFields('PodTemplateSpec', sentTemplate, storedTemplate, definitionsOfAllReleases()).map(
    ({ id }) => id,
  );
}
