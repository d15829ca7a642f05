/**
 * What plans are told of a run of failures. A message may hold a port or a request's id. Taken as news each time, it
 * would cost an event and a status write at every try, and restart the deadline. So new words count once they repeat.
 */
export class SteadyWording {
  private told?: { readonly code?: number; readonly message: string };
  private last?: string;

  next(code: number | undefined, message: string): string {
    if (this.told === undefined || code !== this.told.code || message === this.last) this.told = { code, message };
    this.last = message;
    return this.told.message;
  }
}
