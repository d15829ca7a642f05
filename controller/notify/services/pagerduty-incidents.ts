// An incident through PagerDuty's REST API. The recipient is a service's id.
import { endpoint, postJson } from '../../clients/http/requests.ts';
import { apiOf, requestOptionsOf, sending } from './request.ts';
import { clip, type Service } from './service.ts';

export const pagerDutyIncidents: Service = (options, { recipient, text, block }) => {
  const url = endpoint(apiOf(options, 'https://api.pagerduty.com'), '/incidents');
  const [urgency, priority] = [block.optional('urgency')?.trim(), block.optional('priorityID')?.trim()];
  if (urgency !== undefined && !/^(high|low)$/.test(urgency)) {
    throw new Error(`pagerduty.urgency is "${urgency}": write high or low`);
  }
  const incident = {
    type: 'incident',
    title: clip(block.optional('title') ?? (text || block.required('title')), 1024),
    service: { type: 'service_reference', id: recipient.trim() || options.required('serviceID') },
    urgency,
    priority: priority && { type: 'priority_reference', id: priority },
    body: { type: 'incident_body', details: block.optional('body') ?? text },
  };
  const headers = {
    accept: 'application/vnd.pagerduty+json;version=2',
    authorization: `Token token=${options.required('token')}`,
    from: options.required('from'),
  };
  return sending(postJson(url, { incident }, headers), requestOptionsOf(options));
};
