// Whether a Service's pods are registered in its AWS target groups, so that the pods they replace may go.
import { answerTo, normal, warning, type PlannedEvent, type PreviousResults } from '../../../api/plan.ts';
import type { Rollout } from '../../../api/types.ts';
import type { RouterWorld, TargetsPlan } from '../../core/router.ts';
import { IN_FORCE, pending } from '../../core/verdicts.ts';
import type { Registrations, RegistrationsQuestion } from './questions.ts';

interface TargetsRequest {
  readonly rollout: Rollout;
  readonly serviceName: string;
  /** The hash that the Service must select. Defaults to `status.currentPodHash`. */
  readonly podTemplateHash?: string;
  readonly world: RouterWorld | undefined;
  readonly previous: PreviousResults;
  readonly now: number;
}

export function verifyTargets({ rollout, serviceName, podTemplateHash, world, previous }: TargetsRequest): TargetsPlan {
  const { blueGreen, canary } = rollout.spec.strategy ?? {};
  if (!world?.options.awsVerifyTargetGroup || !(blueGreen ?? canary?.trafficRouting?.alb)) {
    return { verdict: IN_FORCE, questions: [], notices: [] };
  }

  const { namespace = 'default' } = rollout.metadata;
  const hash = podTemplateHash ?? rollout.status?.currentPodHash;
  const key = `router/alb-targets/${namespace}/${serviceName}/${hash}`;
  const question: RegistrationsQuestion = { kind: 'albRegistrations', key, namespace, serviceName };
  const waiting = (reason: string, ...notices: PlannedEvent[]): TargetsPlan => ({
    verdict: pending(reason),
    questions: [{ ...question, refreshMs: world.options.verifyRetryMs }],
    notices,
  });

  const answer = answerTo<Registrations>(previous, question);
  if (!answer) return waiting(`the target groups of Service "${serviceName}" are being verified`);
  if (!answer.ok) {
    const message = `Failed to verify target group: ${answer.message}`;
    return waiting(message, warning('TargetGroupVerifyError', message));
  }
  const { groups, selectedHash, endpointsCurrent } = answer.value;
  if (groups.length > 0 && (selectedHash !== hash || !endpointsCurrent)) {
    return waiting(`the endpoints of Service "${serviceName}" are not yet those of the new pods`);
  }

  const notices = groups.map(({ arn, endpoints, registered }) => {
    const count = `${registered}/${endpoints} endpoints registered`;
    return registered < endpoints
      ? warning('TargetGroupUnverified', `Service ${serviceName} (target group ${arn}) not verified: ${count}`)
      : normal('TargetGroupVerified', `Service ${serviceName} (target group ${arn}) verified: ${count}`);
  });
  const unverified = notices.find(({ type }) => type === 'Warning');
  return unverified ? waiting(unverified.message, ...notices) : { verdict: IN_FORCE, questions: [question], notices };
}
