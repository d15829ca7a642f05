import type { Caller } from '../../clients/http/client.ts';
import type { Fields } from './fields.ts';

export interface Message {
  readonly recipient: string;
  readonly text: string;
  /** The templates' block for this type of service, filled in. */
  readonly block: Fields;
  /** The name of the first template. */
  readonly template: string;
}

/** The first message of each Slack thread. */
export type Threads = Map<string, { readonly channel: string; readonly ts: string }>;

export interface Courier extends Caller {
  readonly threads: Threads;
}

export type Sender = (courier: Courier) => Promise<void>;

/** Checks the options and builds the request. What is wrong with either is thrown before anything is sent. */
export type Service = (options: Fields, message: Message) => Sender;

/** For an option that maps recipients to addresses or keys. */
export function entryFor(options: Fields, option: string, recipient: string): string {
  const entry = options.map(option).text(recipient).trim();
  if (entry === '') throw new Error(`${option} has no entry for the recipient "${recipient}"`);
  return entry;
}
