// An annotation through Grafana's HTTP API. The recipient is its tags, joined by `|`.
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { bearerOf, requestOptionsOf, sending } from './request.ts';
import type { Service } from './service.ts';

export const grafana: Service = (options, { recipient, text }) => {
  const address = parseAddress(options.text('apiUrl'), 'apiUrl');
  const url = endpoint(address, /\/api\/?$/.test(address.pathname) ? '/annotations' : '/api/annotations');
  const tags = recipient.split('|').flatMap((tag) => tag.trim() || []);
  const annotation = { time: Date.now(), tags, text };
  return sending(postJson(url, annotation, bearerOf(options, 'apiKey')), requestOptionsOf(options));
};
