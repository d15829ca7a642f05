import type { Caller } from '../../clients/http/client.ts';
import type { Fields } from './fields.ts';

export interface Message {
  readonly recipient: string;
  readonly text: string;
  /** The templates' block for this type of service, filled in. */
  readonly block: Fields;
  /** The name of the first template. */
  readonly template: string;
  /** The settings are a namespace's own, and must not borrow the controller's cloud identity or read its files. */
  readonly selfService: boolean;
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

/** Cuts a text to a service's limit, between characters. */
export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}
