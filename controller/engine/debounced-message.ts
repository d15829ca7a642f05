/**
 * Keeps the message of a repeating failure stable. Messages can differ at each attempt, by a port or a request id, and
 * every change would cost an event and a status write. So a new message is reported only if the 4xx code changes, or
 * once it comes twice in a row.
 */
export class DebouncedMessage {
  private told?: { readonly refusal?: number; readonly message: string };
  private last?: string;

  next(code: number | undefined, message: string): string {
    // An unhealthy server alternates between 5xx errors and timeouts, so those count as the same failure.
    const refusal = code !== undefined && code < 500 ? code : undefined;
    if (this.told === undefined || refusal !== this.told.refusal || message === this.last)
      this.told = { refusal, message };
    this.last = message;
    return this.told.message;
  }
}
