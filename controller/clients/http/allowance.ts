/** What a request that is made for one object waits for, so that it takes nothing from other objects. */
export interface Allowance {
  /** The thread, for reading a reply. */
  turn(): Promise<void>;
  roomForLargeReply(): Promise<void>;
  /** Resolves with the function to call when the lookup has ended. */
  turnForDns(): Promise<() => void>;
  /** A request has failed for want of something in the controller, which says nothing about its service. */
  noteOverload(why: string): void;
}
