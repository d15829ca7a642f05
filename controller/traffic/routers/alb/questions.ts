// The questions that the ALB router asks of AWS. The engine answers them in the background.
import type { Question } from '../../../api/plan.ts';

/** Answered with a `LoadBalancer`, or undefined if none has that host name. */
export interface LoadBalancerQuestion extends Question {
  readonly kind: 'albLoadBalancer';
  readonly hostname: string;
}

export interface AwsResource {
  readonly name: string;
  readonly arn: string;
}

export interface LoadBalancer extends AwsResource {
  /** `resourceId` is the tag `<namespace>/<ingress>-<service>:<port>`. */
  readonly targetGroups: readonly (AwsResource & { readonly resourceId?: string })[];
  /** For each forward action of each listener rule, its weights by target group ARN. */
  readonly forwards: readonly Readonly<Record<string, number>>[];
}

/** Answered with `Registrations`. */
export interface RegistrationsQuestion extends Question {
  readonly kind: 'albRegistrations';
  readonly namespace: string;
  readonly serviceName: string;
}

export interface Registrations {
  /** The hash that the Service selected when it was read. */
  readonly selectedHash?: string;
  /** Whether its endpoints are those of the pods that it selects. They lag a change of selector. */
  readonly endpointsCurrent: boolean;
  /** One for each TargetGroupBinding of the Service that targets pod addresses. */
  readonly groups: readonly { readonly arn: string; readonly endpoints: number; readonly registered: number }[];
}
