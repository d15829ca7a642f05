// Microsoft Teams through an Office 365 connector, which takes a MessageCard.
import { excerpt } from '../../clients/http/replies.ts';
import { parseAddress, postJson } from '../../clients/http/requests.ts';
import { deliver, requestOptionsOf } from './request.ts';
import { entryFor, type Message, type Service } from './service.ts';

export const teams: Service = (options, message) => {
  const url = parseAddress(entryFor(options, 'recipientUrls', message.recipient), `recipientUrls.${message.recipient}`);
  const request = postJson(url, message.block.json('template') ?? cardOf(message));
  const policy = requestOptionsOf(options);
  return async (courier) => {
    // A connector answers 1, and reports a failure as text with the status 200.
    const { text } = await deliver(request, policy, courier);
    if (!/^1?$/.test(text.trim())) throw new Error(`Teams refused the message: ${excerpt(text)}`);
  };
};

function cardOf({ text, block }: Message): object {
  const facts = block.jsonList('facts');
  const sections = [...(block.jsonList('sections') ?? []), ...(facts ? [{ facts }] : [])];
  return {
    '@type': 'MessageCard',
    '@context': 'https://schema.org/extensions',
    title: block.text('title') || undefined,
    summary: block.text('summary') || undefined,
    text: block.text('text') || text,
    themeColor: block.text('themeColor') || undefined,
    sections: sections.length > 0 ? sections : undefined,
    potentialAction: block.jsonList('potentialAction'),
  };
}
