// An alert through Opsgenie's Alert API. The recipient is a team's name or id.
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { fieldsOf, textOf } from './fields.ts';
import { requestOptionsOf, sending } from './request.ts';
import { clip, entryFor, type Service } from './service.ts';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const opsgenie: Service = (options, { recipient, text, block }) => {
  // Settings for Argo Rollouts name a bare host.
  const host = options.text('apiUrl').trim() || 'api.opsgenie.com';
  const api = parseAddress(host.includes('://') ? host : `https://${host}`, 'apiUrl');
  const priority = block.optional('priority')?.trim();
  if (priority !== undefined && !/^P[1-5]$/.test(priority)) {
    throw new Error(`opsgenie.priority is "${priority}": write P1 to P5`);
  }
  const visibleTo = block.list('visibleTo', fieldsOf).map((it) => ({
    type: it.required('type'),
    id: it.optional('id'),
    name: it.optional('name'),
    username: it.optional('username'),
  }));
  const alert = {
    message: clip(text.trim(), 130),
    description: clip(block.optional('description') ?? text, 15_000),
    responders: [{ type: 'team', [UUID.test(recipient) ? 'id' : 'name']: recipient }],
    source: 'Outrider',
    priority,
    visibleTo,
    ...Object.fromEntries(['alias', 'note', 'entity', 'user'].map((key) => [key, block.optional(key)])),
    actions: block.list('actions', textOf),
    tags: block.list('tags', textOf),
    details: block.map('details').texts(),
  };
  const authorization = `GenieKey ${entryFor(options, 'apiKeys', recipient)}`;
  return sending(postJson(endpoint(api, '/v2/alerts'), alert, { authorization }), requestOptionsOf(options));
};
