// A bot's message through Telegram's Bot API.
import { endpoint, postJson } from '../../clients/http/requests.ts';
import { reasonOf } from './fields.ts';
import { apiOf, deliver, requestOptionsOf } from './request.ts';
import { clip, type Service } from './service.ts';

export const telegram: Service = (options, { recipient, text }) => {
  const url = endpoint(apiOf(options, 'https://api.telegram.org'), `/bot${options.required('token')}/sendMessage`);
  const [, id, name, thread] = /^(?:(-?\d+)|@?(\w+))(?:\|(\d+))?$/.exec(recipient) ?? [];
  if (id === undefined && name === undefined) {
    throw new Error(`"${recipient}" is no Telegram chat: write a channel's name or a chat's id, and |N for a topic`);
  }
  const message = { chat_id: id ?? `@${name}`, message_thread_id: thread && Number(thread), text: clip(text, 4096) };
  const policy = requestOptionsOf(options);
  return async (courier) => {
    await deliver(postJson(url, { ...message, parse_mode: 'Markdown' }), policy, courier).catch((error: unknown) => {
      // One stray underscore, as in an image's name, makes Telegram refuse the whole message.
      if (!reasonOf(error).includes("can't parse entities")) throw error;
      return deliver(postJson(url, message), policy, courier);
    });
  };
};
