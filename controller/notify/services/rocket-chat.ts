// A message through Rocket.Chat's REST API, as a user who logs in for it.
import { dig, jsonOf, textIn } from '../../clients/http/replies.ts';
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { deliver, requestOptionsOf } from './request.ts';
import type { Service } from './service.ts';

export const rocketChat: Service = (options, { recipient, text, block }) => {
  const server = parseAddress(options.text('serverUrl'), 'serverUrl');
  const login = { user: options.required('email'), password: options.required('password') };
  const message = {
    [/^[#@]/.test(recipient) ? 'channel' : 'roomId']: recipient,
    text,
    alias: options.optional('alias'),
    emoji: options.optional('icon'),
    avatar: options.optional('avatar'),
    attachments: block.jsonList('attachments'),
  };
  const policy = requestOptionsOf(options);
  return async (courier) => {
    const call = (method: string, body: object, headers = {}, retries = policy.retries): ReturnType<typeof deliver> =>
      deliver(postJson(endpoint(server, `/api/v1/${method}`), body, headers), { ...policy, retries }, courier);
    const session = dig(jsonOf(await call('login', login)), 'data');
    const headers = {
      'x-auth-token': textIn(dig(session, 'authToken'), 'an authToken'),
      'x-user-id': textIn(dig(session, 'userId'), 'a userId'),
    };
    try {
      await call('chat.postMessage', message, headers);
    } finally {
      // A session would stay valid for months. Failing to end it is no reason to send the message again.
      await call('logout', {}, headers, 0).catch(() => undefined);
    }
  };
};
