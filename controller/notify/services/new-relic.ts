// A deployment marker through New Relic's REST API v2. The recipient is an application's id.
import { endpoint, postJson } from '../../clients/http/requests.ts';
import { apiOf, requestOptionsOf, sending } from './request.ts';
import { clip, type Service } from './service.ts';

export const newRelic: Service = (options, { recipient, text, block }) => {
  if (!/^\d+$/.test(recipient)) throw new Error(`"${recipient}" is not the id of a New Relic application`);
  const url = endpoint(apiOf(options, 'https://api.newrelic.com'), `/v2/applications/${recipient}/deployments.json`);
  const deployment = {
    revision: clip(block.required('revision'), 127),
    description: block.optional('description') ?? text,
    changelog: block.optional('changelog'),
    user: clip(block.text('user'), 31) || undefined,
  };
  return sending(postJson(url, { deployment }, { 'api-key': options.required('apiKey') }), requestOptionsOf(options));
};
