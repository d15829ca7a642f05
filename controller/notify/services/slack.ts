// Slack's Web API: chat.postMessage and chat.update.
import { dig, excerpt, jsonOf, textIn } from '../../clients/http/replies.ts';
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { deliver, requestOptionsOf } from './request.ts';
import type { Service } from './service.ts';

const MOST_THREADS = 10_000;

export const slack: Service = (options, { recipient, text, block }) => {
  const api = parseAddress(options.text('apiURL') || 'https://slack.com/api/', 'apiURL');
  const headers = { authorization: `Bearer ${options.required('token')}` };
  const policy = requestOptionsOf(options);
  const delivery = block.text('deliveryPolicy') || 'Post';
  if (!/^(Post|Update|PostAndUpdate)$/.test(delivery)) {
    throw new Error(`slack.deliveryPolicy is "${delivery}": write Post, Update or PostAndUpdate`);
  }
  const icon = (block.text('icon') || options.text('icon')).trim();
  const content = { text, attachments: block.jsonList('attachments'), blocks: block.jsonList('blocks') };
  const post = {
    ...content,
    channel: recipient,
    username: block.text('username') || options.text('username') || undefined,
    [icon.startsWith(':') ? 'icon_emoji' : 'icon_url']: icon || undefined,
    ...(options.flag('disableUnfurl') && { unfurl_links: false, unfurl_media: false }),
  };
  const [group, broadcasts] = [block.text('groupingKey'), block.flag('notifyBroadcast')];

  return async (courier) => {
    const call = async (method: string, body: object): Promise<unknown> => {
      const reply = jsonOf(await deliver(postJson(endpoint(api, `/${method}`), body, headers), policy, courier));
      // Slack reports errors in the body, with the status 200.
      if (dig(reply, 'ok') === true) return reply;
      throw new Error(`Slack refused ${method}: ${excerpt(JSON.stringify(dig(reply, 'error') ?? reply))}`);
    };
    const { threads } = courier;
    const key = `${recipient}\n${group}`;
    const first = group === '' ? undefined : threads.get(key);
    if (first !== undefined) {
      if (delivery !== 'Update')
        await call('chat.postMessage', { ...post, thread_ts: first.ts, reply_broadcast: broadcasts });
      if (delivery !== 'Post') await call('chat.update', { ...content, ...first });
      return;
    }
    const reply = await call('chat.postMessage', post);
    if (group === '') return;
    // chat.update takes a channel's id, never its name.
    threads.set(key, {
      channel: textIn(dig(reply, 'channel'), 'a channel'),
      ts: textIn(dig(reply, 'ts'), 'a timestamp'),
    });
    if (threads.size > MOST_THREADS) threads.delete(threads.keys().next().value ?? '');
  };
};
