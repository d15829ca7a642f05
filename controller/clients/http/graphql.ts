import type { HttpReply } from './client.ts';
import { dig, excerpt, jsonOf, unexpected } from './replies.ts';

/** A GraphQL reply's `data`, which may be null. Data that comes with errors is partial, so it is not returned. */
export function dataOf(reply: HttpReply): unknown {
  const body = jsonOf(reply);
  const errors = dig(body, 'errors');
  if (Array.isArray(errors) && errors.length > 0) {
    const messages = (errors as unknown[])
      .map((error) => dig(error, 'message') ?? error)
      .map((it) => (typeof it === 'string' ? it : JSON.stringify(it)));
    throw new Error(`the query failed: ${excerpt(messages.join('; '))}`);
  }
  const data = dig(body, 'data');
  return data === undefined ? unexpected('"data"', body) : data;
}
