// The few read calls of the Elastic Load Balancing API (version 2015-12-01) that verification needs.
import { awsQueryClient, type QueryCall } from '../../clients/aws/client.ts';
import { membersOf, textAt, type AwsCaller } from '../../clients/aws/query.ts';
import { dig } from '../../clients/http/replies.ts';
import type { LoadBalancer } from '../routers/alb/questions.ts';

const API = { service: 'elasticloadbalancing', version: '2015-12-01' } as const;
const TAGS_AT_ONCE = 20;

/** Serves one question: it loads credentials on the first call, and all its calls share one deadline. */
export class Elb {
  private client?: Promise<QueryCall>;

  constructor(private readonly caller: AwsCaller) {}

  async findLoadBalancer(hostname: string, tagKey: string): Promise<LoadBalancer | undefined> {
    const balancers = await this.list('DescribeLoadBalancers', 'LoadBalancers', {});
    const balancer = balancers.find((it) => textAt(it, 'DNSName').toLowerCase() === hostname.toLowerCase());
    if (balancer === undefined) return undefined;

    const arn = textAt(balancer, 'LoadBalancerArn');
    const groups = await this.list('DescribeTargetGroups', 'TargetGroups', { LoadBalancerArn: arn });
    const named = groups.map((it) => ({ name: textAt(it, 'TargetGroupName'), arn: textAt(it, 'TargetGroupArn') }));
    const tags = await this.tags(
      named.map((it) => it.arn),
      tagKey,
    );
    const targetGroups = named.map((group) => ({ ...group, resourceId: tags.get(group.arn) }));
    return { name: textAt(balancer, 'LoadBalancerName'), arn, targetGroups, forwards: await this.forwards(arn) };
  }

  /** As `<address>:<port>`. A target that is still being registered, or on its way out, gets no request. */
  async registeredTargets(targetGroupArn: string): Promise<Set<string>> {
    const parameters = { TargetGroupArn: targetGroupArn };
    const targets = await this.list('DescribeTargetHealth', 'TargetHealthDescriptions', parameters);
    const serving = targets.filter((it) => !/initial|draining/.test(textAt(it, 'TargetHealth', 'State')));
    return new Set(serving.map((it) => `${textAt(it, 'Target', 'Id')}:${textAt(it, 'Target', 'Port')}`));
  }

  private async tags(arns: readonly string[], key: string): Promise<Map<string, string>> {
    const values = new Map<string, string>();
    for (let first = 0; first < arns.length; first += TAGS_AT_ONCE) {
      const parameters = { ResourceArns: arns.slice(first, first + TAGS_AT_ONCE) };
      for (const description of await this.list('DescribeTags', 'TagDescriptions', parameters)) {
        const tag = membersOf(description, 'Tags').find((it) => textAt(it, 'Key') === key);
        if (tag !== undefined) values.set(textAt(description, 'ResourceArn'), textAt(tag, 'Value'));
      }
    }
    return values;
  }

  private async forwards(loadBalancerArn: string): Promise<LoadBalancer['forwards']> {
    const rules: unknown[] = [];
    for (const listener of await this.list('DescribeListeners', 'Listeners', { LoadBalancerArn: loadBalancerArn })) {
      rules.push(...(await this.list('DescribeRules', 'Rules', { ListenerArn: textAt(listener, 'ListenerArn') })));
    }
    return rules
      .flatMap((rule) => membersOf(rule, 'Actions'))
      .map((action) => membersOf(dig(action, 'ForwardConfig'), 'TargetGroups'))
      .map((groups) => Object.fromEntries(groups.map((it) => [textAt(it, 'TargetGroupArn'), +textAt(it, 'Weight')])));
  }

  private async list(action: string, field: string, parameters: object): Promise<unknown[]> {
    const call = await (this.client ??= awsQueryClient(API, this.caller));
    const items: unknown[] = [];
    let marker: string | undefined;
    do {
      const result = await call(action, { ...parameters, Marker: marker });
      items.push(...membersOf(result, field));
      marker = textAt(result, 'NextMarker');
    } while (marker !== '');
    return items;
  }
}
