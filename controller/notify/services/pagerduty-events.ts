// An alert through PagerDuty's Events API v2.
import { endpoint, postJson } from '../../clients/http/requests.ts';
import { apiOf, requestOptionsOf, sending } from './request.ts';
import { entryFor, type Service } from './service.ts';

const LONGEST_SUMMARY = 1024;
const LONGEST_DEDUP_KEY = 255;

export const pagerDutyEvents: Service = (options, { recipient, text, block }) => {
  const api = apiOf(options, 'https://events.pagerduty.com');
  const severity = block.required('severity');
  if (!/^(critical|error|warning|info)$/.test(severity)) {
    throw new Error(`pagerdutyv2.severity is "${severity}": write critical, error, warning or info`);
  }
  const event = {
    routing_key: entryFor(options, 'serviceKeys', recipient),
    event_action: 'trigger',
    dedup_key: block.optional('dedupKey')?.slice(0, LONGEST_DEDUP_KEY),
    client: 'Outrider',
    client_url: block.optional('url'),
    payload: {
      summary: (block.optional('summary') ?? (text || block.required('summary'))).slice(0, LONGEST_SUMMARY),
      source: block.required('source'),
      severity,
      component: block.optional('component'),
      group: block.optional('group'),
      class: block.optional('class'),
    },
  };
  return sending(postJson(endpoint(api, '/v2/enqueue'), event), requestOptionsOf(options));
};
