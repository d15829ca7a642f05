// A message to a Google Pub/Sub topic, through its REST API. The recipient, if there is one, names the topic.
import { endpoint, postJson } from '../../clients/http/requests.ts';
import { googleToken } from './google-login.ts';
import { apiOf, deliver, requestOptionsOf } from './request.ts';
import type { Service } from './service.ts';

export const pubSub: Service = (options, { recipient, text, block, selfService }) => {
  if (selfService && options.optional('credentials') === undefined) {
    throw new Error(
      "credentials must be set: a namespace's own settings cannot use the controller's files or identity",
    );
  }
  const [project, topic] = [options.required('project'), recipient.trim() || options.required('topic')];
  const path = `/v1/projects/${encodeURIComponent(project)}/topics/${encodeURIComponent(topic)}:publish`;
  const url = endpoint(apiOf(options, 'https://pubsub.googleapis.com'), path);
  const messages = [{ data: Buffer.from(text).toString('base64'), attributes: block.map('attributes').texts() }];
  return async (courier) => {
    const authorization = `Bearer ${await googleToken(options, 'https://www.googleapis.com/auth/pubsub', courier)}`;
    await deliver(postJson(url, { messages }, { authorization }), requestOptionsOf(options), courier);
  };
};
