// A service's address by the SDK's rules, which know the partitions, FIPS, dual-stack and AWS_ENDPOINT_URL.
import { CloudWatchClient, GetMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { DescribeRulesCommand, ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { getEndpointFromInstructions } from '@smithy/core/endpoints';
import { parseAddress } from '../http/requests.ts';
import type { QueryService } from './query.ts';
import type { AwsSettings } from './settings.ts';

/** These clients send nothing. All commands of a service have the same address, so any one will do. */
const SERVICES = {
  monitoring: { Client: CloudWatchClient, command: GetMetricDataCommand },
  elasticloadbalancing: { Client: ElasticLoadBalancingV2Client, command: DescribeRulesCommand },
};

export async function endpointOf(service: QueryService['service'], { region, profileName }: AwsSettings): Promise<URL> {
  const { Client, command } = SERVICES[service];
  const { config } = new Client({ region, profile: profileName, defaultsMode: 'standard' });
  const address = await getEndpointFromInstructions({}, command, { ...config }).then(
    ({ url }) => url.href,
    (error: NodeJS.ErrnoException) => {
      if (error.code === 'ERR_INVALID_URL') return 'invalid';
      throw error;
    },
  );
  return parseAddress(address, 'AWS_ENDPOINT_URL');
}
