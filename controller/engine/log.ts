import { destination, type DestinationStream, type Logger, pino, stdTimeFunctions } from 'pino';

export type { Logger };

/** Argo Rollouts takes the level names of Go's logrus, so those are mapped to ours. */
const LEVELS = new Map([
  ...['trace', 'debug', 'info', 'warn', 'error', 'fatal'].map((level) => [level, level] as const),
  ['warning', 'warn'],
  ['panic', 'fatal'],
]);

export function createLogger(
  options: { readonly loglevel?: string; readonly logformat?: string },
  output: DestinationStream = destination({ fd: 2, sync: true }),
): Logger {
  const level = LEVELS.get((options.loglevel || 'info').toLowerCase());
  if (level === undefined) {
    throw new Error(`--loglevel ${JSON.stringify(options.loglevel)} is not known: write debug, info, warn or error`);
  }
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => output.write(escaped(options.logformat === 'json' ? line : asText(line))) },
  );
}

/** JSON leaves these as they are, and a terminal would obey them. They only occur in quotes, where the escape is valid. */
function escaped(line: string): string {
  return line.replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** `key=value` pairs on one line, whatever the values hold. */
function asText(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as Record<string, unknown>;
  const pairs = Object.entries({ time, level, msg, ...fields }).map(([key, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value ?? '');
    return `${key}=${/^[\w./:@+-]+$/.test(text) ? text : JSON.stringify(text)}`;
  });
  return `${pairs.join(' ')}\n`;
}

/** True for the 1st, 2nd, 4th, 8th... failure in a row, so that a lasting failure does not flood the log. */
export function worthLogging(failures: number): boolean {
  return Number.isInteger(Math.log2(failures));
}
