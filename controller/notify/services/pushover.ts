// A message through Pushover's API. The recipient is the key of a user or a group.
import { endpoint, postForm } from '../../clients/http/requests.ts';
import { apiOf, requestOptionsOf, sending } from './request.ts';
import { clip, type Service } from './service.ts';

export const pushover: Service = (options, { recipient, text }) => {
  const url = endpoint(apiOf(options, 'https://api.pushover.net'), '/1/messages.json');
  const fields = { token: options.required('token'), user: recipient, message: clip(text, 1024) };
  return sending(postForm(url, fields), requestOptionsOf(options));
};
