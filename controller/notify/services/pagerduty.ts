// An alert through PagerDuty's Events API v2.
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { requestOptionsOf, sending } from './request.ts';
import { entryFor, type Service } from './service.ts';

const LONGEST_SUMMARY = 1024;
const LONGEST_DEDUP_KEY = 255;

export const pagerDuty: Service = (options, { recipient, text, block }) => {
  const api = parseAddress(options.text('apiURL') || 'https://events.pagerduty.com', 'apiURL');
  const severity = block.required('severity');
  if (!/^(critical|error|warning|info)$/.test(severity)) {
    throw new Error(`pagerdutyv2.severity is "${severity}": write critical, error, warning or info`);
  }
  const optional = (key: string): string | undefined => block.text(key) || undefined;
  const event = {
    routing_key: entryFor(options, 'serviceKeys', recipient),
    event_action: 'trigger',
    dedup_key: optional('dedupKey')?.slice(0, LONGEST_DEDUP_KEY),
    client: 'Outrider',
    client_url: optional('url'),
    payload: {
      summary: (optional('summary') ?? (text || block.required('summary'))).slice(0, LONGEST_SUMMARY),
      source: block.required('source'),
      severity,
      component: optional('component'),
      group: optional('group'),
      class: optional('class'),
    },
  };
  return sending(postJson(endpoint(api, '/v2/enqueue'), event), requestOptionsOf(options));
};
