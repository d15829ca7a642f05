// Google Chat through a space's incoming webhook.
import { dig } from '../../clients/http/replies.ts';
import { parseAddress, postJson } from '../../clients/http/requests.ts';
import { at, type Fields, listOf, parseYaml } from './fields.ts';
import { requestOptionsOf, sending } from './request.ts';
import { entryFor, type Service } from './service.ts';

export const googleChat: Service = (options, { recipient, text, block }) => {
  const url = parseAddress(entryFor(options, 'webhooks', recipient), `webhooks.${recipient}`);
  const threadKey = block.text('threadKey');
  // Without this option the key is ignored.
  if (threadKey !== '') url.searchParams.set('messageReplyOption', 'REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD');
  const withId = (card: unknown, index: number): unknown =>
    dig(card, 'card') ? card : { cardId: `card-${index}`, card };
  const body = {
    text,
    cards: cardsIn(block, 'cards'),
    cardsV2: cardsIn(block, 'cardsV2')?.map(withId),
    thread: threadKey === '' ? undefined : { threadKey },
  };
  return sending(postJson(url, body), requestOptionsOf(options));
};

function cardsIn(block: Fields, key: string): unknown[] | undefined {
  const cards = at(`googlechat.${key}`, () => listOf(parseYaml(block.text(key), 'core'), (card) => card));
  return cards.length > 0 ? cards : undefined;
}
