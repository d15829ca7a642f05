import type { JobSpec } from '../../../api/types.ts';
import type { Checker } from './checker.ts';
import { checkTemplate } from './pod.ts';

const COUNTS = [
  'parallelism',
  'completions',
  'backoffLimit',
  'activeDeadlineSeconds',
  'ttlSecondsAfterFinished',
] as const;

export function checkJob(job: Partial<JobSpec>, at: Checker): void {
  for (const field of COUNTS) at.at(field).range(job[field], 0);
  if (job.completionMode !== 'Indexed') {
    at.at('backoffLimitPerIndex').forbid(job.backoffLimitPerIndex, 'needs `completionMode: Indexed`');
  }
  if (job.template?.spec?.restartPolicy === 'OnFailure') {
    at.at('podFailurePolicy').forbid(job.podFailurePolicy, "needs `restartPolicy: Never` in the Job's pod");
  }
  if (job.template !== undefined) checkTemplate(job.template, at.at('template'), 'Job');
}
