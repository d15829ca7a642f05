import { once } from 'node:events';
import type { Command } from 'commander';
import { followLogs } from '../../operations/logs-follow.ts';
import type { OnLine } from '../../operations/logs-reader.ts';
import { readLogs } from '../../operations/logs.ts';
import { printNote } from '../../terminal/output.ts';
import { printableLines } from '../../terminal/printable.ts';
import { withCluster } from '../common/session.ts';

interface LogsFlags {
  readonly canary?: boolean;
  readonly stable?: boolean;
  readonly container?: string;
  readonly follow?: boolean;
  readonly previous?: boolean;
  readonly tail?: number;
  readonly timestamps?: boolean;
  readonly prefix: boolean;
}

export function runLogs(command: Command, name: string): Promise<void> {
  const flags = command.opts<LogsFlags>();
  const side = flags.canary ? 'canary' : flags.stable ? 'stable' : undefined;
  let drained: Promise<void> | undefined;
  const onLine: OnLine = ({ pod, container, time, text }) => {
    const start = (flags.prefix ? `[${pod}/${container}] ` : '') + (flags.timestamps ? `${time} ` : '');
    if (process.stdout.write(`${printableLines(start + text)}\n`)) return undefined;
    return (drained ??= once(process.stdout, 'drain').then(() => (drained = undefined)));
  };
  return withCluster(command, ({ client, namespace }) =>
    (flags.follow ? followLogs : readLogs)(client, { namespace, name }, { ...flags, side, onLine, onNote: printNote }),
  );
}
