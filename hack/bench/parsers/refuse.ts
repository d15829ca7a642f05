// The child process of `refusalsUnderCap`. A line for each case, so that a crash shows which case it was.
import { writeSync } from 'node:fs';
import { PAST_LIMITS } from './past-limits.ts';
import { cpuMs, type ParserName, read } from './readers.ts';

for (const parser of process.argv.slice(2) as ParserName[]) {
  for (const [name, build] of PAST_LIMITS[parser]) {
    const input = build();
    let message: string | undefined;
    const ms = cpuMs(() => (message = read(parser, input)));
    writeSync(1, `${JSON.stringify({ parser, name, message, ms })}\n`);
  }
}
