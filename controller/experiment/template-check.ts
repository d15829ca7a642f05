// Dry-runs every ReplicaSet of an Experiment before creating any, to check that the API server drops no field.
import type { ReplicaSet } from '../api/objects.ts';
import { answerTo } from '../api/plan.ts';
import type { Problem } from '../api/problem.ts';
import { templateDigest } from '../pods/identity/hashes.ts';
import { judgeTemplate, type TemplateQuestion, type TemplateVerdict } from '../pods/template/verdict.ts';
import { freshHashes, replicaSetFor } from './objects.ts';
import type { ExperimentSnapshot } from './snapshot.ts';
import { replicaSetOf } from './template-state.ts';

export interface TemplateCheck {
  readonly questions: readonly TemplateQuestion[];
  readonly problems: readonly Problem[];
  /** A dry run has not been answered yet. */
  readonly pending: boolean;
  /** Why a dry run could not be made. */
  readonly obstacle?: string;
  /** By the template's index. Empty until all have passed, since an Experiment with a template missing is useless. */
  readonly approved: ReadonlyMap<number, ReplicaSet>;
}

export const NOTHING_TO_CHECK: TemplateCheck = { questions: [], problems: [], pending: false, approved: new Map() };

export function checkTemplates(snapshot: ExperimentSnapshot): TemplateCheck {
  const { experiment, settings, dialect } = snapshot;
  const { templates } = experiment.spec;
  if (templates.every(({ name }) => replicaSetOf(snapshot, name) !== undefined)) return NOTHING_TO_CHECK;

  const hashes = freshHashes(templates, dialect);
  const { name: rolloutName, namespace } = experiment.metadata;
  const questions: TemplateQuestion[] = [];
  const problems: Problem[] = [];
  const approved = new Map<number, ReplicaSet>();
  let obstacle: string | undefined;
  for (const [index, template] of templates.entries()) {
    if (replicaSetOf(snapshot, template.name) !== undefined) continue;
    const replicaSet = replicaSetFor(experiment, template, hashes[index] ?? '');
    const key = `template/${templateDigest(template)}`;
    const question: TemplateQuestion = { kind: 'checkTemplate', key, replicaSet, owner: experiment };
    questions.push(question);
    const answer = answerTo<TemplateVerdict>(snapshot, question);
    if (answer?.ok !== true) {
      obstacle ??= answer?.message;
      continue;
    }
    const path = ['spec', 'templates', index, 'template'];
    const options = { settings, alreadyLost: [], rolloutName, namespace, kind: 'experiment', path };
    problems.push(...judgeTemplate(answer.value, options).problems);
    approved.set(index, replicaSet);
  }
  const pending = approved.size < questions.length;
  const passed = !pending && problems.every(({ severity }) => severity !== 'error');
  return { questions, problems, pending, obstacle, approved: passed ? approved : new Map() };
}
