// Whether the load balancer's rules have the weights that the Ingress asks for.
import { answerTo, warning } from '../../../api/plan.ts';
import type { RolloutStatus } from '../../../api/types.ts';
import type { RouteResult, RouteRequest } from '../../core/definition.ts';
import type { Ingress } from '../../core/ingress.ts';
import { pingPongServices } from '../../core/routed-rollout.ts';
import { pending } from '../../core/verdicts.ts';
import { readForward } from './actions.ts';
import type { AwsResource, LoadBalancer, LoadBalancerQuestion } from './questions.ts';
import { liveAction, ownServices } from './root-action.ts';

export function verifyWeights(request: RouteRequest, ingress: Ingress): RouteResult {
  const { name } = ingress.metadata;
  const hostname = ingress.status?.loadBalancer?.ingress?.find((it) => it.hostname)?.hostname;
  if (hostname === undefined) return { verdict: pending(`Ingress "${name}" has no load balancer in its status yet`) };

  // The key includes the Ingress's version, so an answer from before the last write cannot verify that write.
  const key = `router/alb/${request.namespace}/${name}/${ingress.metadata.resourceVersion}/${hostname}`;
  const question: LoadBalancerQuestion = { kind: 'albLoadBalancer', key, hostname };
  const again = [{ ...question, refreshMs: request.world.options.verifyRetryMs }];
  const answer = answerTo<LoadBalancer | undefined>(request.previous, question);
  if (!answer) return { questions: again, verdict: pending(`the weights of Ingress "${name}" are being verified`) };
  if (!answer.ok || !answer.value) {
    const notice = answer.ok
      ? warning('LoadBalancerNotFound', `Failed to find load balancer: ${hostname}`)
      : warning('WeightVerifyError', `Failed to verify weight: ${answer.message}`);
    return { questions: again, verdict: pending(notice.message), notices: [notice] };
  }

  const balancer = answer.value;
  const own = ownServices(request, ingress);
  const written = readForward(liveAction(request, ingress)).targets.filter(({ service }) => own.includes(service));
  const targets = written.map((target) => {
    const id = `${request.namespace}/${name}-${target.service}:${target.port}`;
    return { ...target, group: balancer.targetGroups.find(({ resourceId }) => resourceId === id) };
  });
  const pair = pingPongServices(request);
  const [canary, stable] = [pair.canary, pair.stable].map((it) => targets.find(({ service }) => service === it)?.group);
  const status = {
    alb: {
      ingress: name,
      loadBalancer: describe(balancer),
      ...(canary && { canaryTargetGroup: describe(canary) }),
      ...(stable && { stableTargetGroup: describe(stable) }),
    },
  };

  // A header route forwards to the canary alone, so the weighted rules are those that have both groups.
  const forwards = balancer.forwards.filter((it) => canary && stable && canary.arn in it && stable.arn in it);
  const applied = targets.every(({ group, weight }) => group && forwards.every((it) => it[group.arn] === weight));
  if (forwards.length > 0 && applied) return { questions: [question], status };
  const reason = `load balancer "${balancer.name}" does not have the weights of Ingress "${name}" yet`;
  return { questions: again, status, verdict: pending(reason) };
}

type ResourceStatus = NonNullable<RolloutStatus['alb']>['loadBalancer'];

/** `fullName` is the end of the ARN, as CloudWatch names it: `app/<name>/<id>`, `targetgroup/<name>/<id>`. */
function describe({ name, arn }: AwsResource): ResourceStatus {
  return { name, arn, fullName: arn.slice(arn.lastIndexOf(':') + 1).replace(/^loadbalancer\//, '') };
}
