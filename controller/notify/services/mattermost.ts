// A bot's post through Mattermost's REST API. The recipient is a channel's id.
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { bearerOf, requestOptionsOf, sending } from './request.ts';
import type { Service } from './service.ts';

export const mattermost: Service = (options, { recipient, text, block }) => {
  const url = endpoint(parseAddress(options.text('apiURL'), 'apiURL'), '/api/v4/posts');
  const attachments = block.jsonList('attachments');
  const post = { channel_id: recipient, message: text, props: attachments && { attachments } };
  return sending(postJson(url, post, bearerOf(options, 'token')), requestOptionsOf(options));
};
