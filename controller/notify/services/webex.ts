// A bot's message through Webex's Messages API. The recipient is a mail address, or a room's id.
import { endpoint, postJson } from '../../clients/http/requests.ts';
import { apiOf, bearerOf, requestOptionsOf, sending } from './request.ts';
import type { Service } from './service.ts';

const MOST_BYTES = 7439;

export const webex: Service = (options, { recipient, text }) => {
  const url = endpoint(apiOf(options, 'https://webexapis.com'), '/v1/messages');
  const markdown = text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(MOST_BYTES)).read);
  const message = { [recipient.includes('@') ? 'toPersonEmail' : 'roomId']: recipient, markdown };
  return sending(postJson(url, message, bearerOf(options, 'token')), requestOptionsOf(options));
};
