/**
 * What plans are told of a run of failures. A message may hold a port or a request's id. Taken as news each time, it
 * would cost an event and a status write at every try. So new words count once they repeat.
 */
export class SteadyWording {
  private told?: { readonly refusal?: number; readonly message: string };
  private last?: string;

  next(code: number | undefined, message: string): string {
    // A server in trouble takes turns between its own errors and no reply.
    const refusal = code !== undefined && code < 500 ? code : undefined;
    if (this.told === undefined || refusal !== this.told.refusal || message === this.last)
      this.told = { refusal, message };
    this.last = message;
    return this.told.message;
  }
}
