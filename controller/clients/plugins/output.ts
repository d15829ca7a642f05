// What a plugin prints. One process serves every namespace, so its lines are cleaned of the secrets of all its callers.
import { redactor } from '../redact.ts';

const LONGEST_LINE = 4096;
const MOST_SECRETS = 256;
/** A shorter line of a secret, such as a brace, is no secret. */
const SHORTEST_SECRET_LINE = 8;

/** The secrets that plugins were given most recently. */
export class GivenSecrets {
  private readonly secrets = new Set<string>();
  private hide?: (text: string) => string;

  add(secrets: Iterable<string>): void {
    for (const secret of secrets) {
      if (!this.secrets.delete(secret)) this.hide = undefined;
      this.secrets.add(secret);
    }
    for (const oldest of this.secrets) {
      if (this.secrets.size <= MOST_SECRETS) break;
      this.secrets.delete(oldest);
    }
  }

  readonly redact = (line: string): string => {
    const linesOf = (secret: string): string[] => secret.split('\n').filter((it) => it.length >= SHORTEST_SECRET_LINE);
    this.hide ??= redactor([...this.secrets].flatMap((secret) => [secret, ...linesOf(secret)]));
    return this.hide(line);
  };
}

/** Joins one stream's chunks into lines, since a secret may straddle two chunks. */
export class Lines {
  private rest = '';

  constructor(private readonly onLine: (line: string) => void) {}

  readonly push = (bytes: Buffer | string): void => {
    const lines = (this.rest + bytes.toString()).split('\n').map((line) => line.slice(0, LONGEST_LINE));
    this.rest = lines.pop() ?? '';
    for (const line of lines) if (line.trim() !== '') this.onLine(line.trim());
  };
}
