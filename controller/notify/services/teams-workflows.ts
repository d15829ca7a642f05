// Microsoft Teams through a workflow's webhook, which takes an Adaptive Card.
import { dig } from '../../clients/http/replies.ts';
import { parseAddress, postJson } from '../../clients/http/requests.ts';
import { listOf } from './fields.ts';
import { requestOptionsOf, sending } from './request.ts';
import { entryFor, type Message, type Service } from './service.ts';

const COLORS = ['Default', 'Dark', 'Light', 'Accent', 'Good', 'Warning', 'Attention'];

export const teamsWorkflows: Service = (options, message) => {
  const { recipient, block } = message;
  const url = parseAddress(entryFor(options, 'recipientUrls', recipient), `recipientUrls.${recipient}`);
  const content = block.json('adaptiveCard') ?? block.json('template') ?? cardOf(message);
  const wrapped = {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }],
  };
  const asItIs = options.flag('rawCardPayload') || dig(content, 'type') === 'message';
  return sending(postJson(url, asItIs ? content : wrapped), requestOptionsOf(options));
};

/** From the fields of a connector's card, so that a template moves over unchanged. */
function cardOf({ text, block }: Message): object {
  const title = block.text('title');
  // An Adaptive Card takes only named colours.
  const color = COLORS.find((it) => it.toLowerCase() === block.text('themeColor').toLowerCase());
  const factSets = [block.jsonList('facts'), ...(block.jsonList('sections') ?? []).map((it) => dig(it, 'facts'))]
    .map((facts) => listOf(facts, (it) => ({ title: dig(it, 'name'), value: dig(it, 'value') }), 'facts'))
    .filter((facts) => facts.length > 0);
  const actions = (block.jsonList('potentialAction') ?? [])
    .filter((it) => dig(it, '@type') === 'OpenUri')
    .map((it) => ({ type: 'Action.OpenUrl', title: dig(it, 'name'), url: dig(it, 'targets', 0, 'uri') }));
  return {
    type: 'AdaptiveCard',
    version: '1.4',
    body: [
      ...(title === '' ? [] : [{ type: 'TextBlock', text: title, size: 'Large', weight: 'Bolder', wrap: true, color }]),
      { type: 'TextBlock', text: block.text('text') || text, wrap: true },
      ...factSets.map((facts) => ({ type: 'FactSet', facts })),
    ],
    actions: actions.length > 0 ? actions : undefined,
  };
}
