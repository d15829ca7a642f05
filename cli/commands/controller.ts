import { type Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration } from '../../controller/api/time.ts';
import type { ControllerOptions } from '../../controller/manager/options.ts';
import { type Flag, FLAGS } from '../../controller/server/flags.ts';
import { duration, wholeNumber } from './common/flags.ts';

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = wholeNumber(text);
    if (value < least || value > most) throw new InvalidArgumentError(`Write a number from ${least} to ${most}.`);
    return value;
  };
}

function rate(text: string): number {
  // To Go's client a negative rate means no limit.
  if (!/^-?\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Write a number.');
  return Math.max(Number(text), 0);
}

const PARSERS = {
  text: String,
  number: wholeNumber,
  count: between(1, 1_000_000),
  port: between(0, 65_535),
  rate,
  duration,
};

function optionFor({ name, takes, description, default: value, hidden = false }: Flag): Option {
  const placeholder = takes === 'switch' ? '' : ` <${typeof takes === 'string' ? takes : 'choice'}>`;
  const option = new Option(`--${name}${placeholder}`, description).hideHelp(hidden);
  // Commander would take `--no-data` for the negation of `--data`.
  option.negate = false;
  if (value !== undefined) option.default(value, takes === 'duration' ? formatDuration(Number(value)) : undefined);
  if (typeof takes !== 'string') return option.choices(takes);
  if (takes === 'switch') return option;
  if (takes !== 'list') return option.argParser<unknown>(PARSERS[takes]);
  return option.argParser((text, earlier: string[] = []) => [
    ...(earlier === value ? [] : earlier),
    ...text.split(','),
  ]);
}

export function register(program: Command): void {
  const command = program.command('controller').description('Run the controller');
  for (const flag of FLAGS) command.addOption(optionFor(flag));
  command.action(async () => {
    const { runController } = await import('../../controller/server/main.ts');
    const stop = new AbortController();
    // A second signal ends the process at once.
    for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());
    const exitReason = await runController(command.optsWithGlobals<ControllerOptions>(), stop.signal);
    // A measurement or a notification that is still under way must not keep a controller without a Lease alive.
    process.exit(exitReason === 'stopped' ? 0 : 1);
  });
}
