// Completes the last of the words that were typed. An argument or a flag's value that is named for a kind, such as
// `<rollout>`, is completed from the cluster.
import type { Command, Option } from 'commander';
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  defineResource,
  DEPLOYMENTS,
  EXPERIMENTS,
  ROLLOUTS,
  type Resource,
} from '../../../controller/api/resources.ts';
import type { ConnectionOptions } from '../../../controller/kube/connection.ts';
import { printable } from '../../terminal/printable.ts';

const NAMESPACES: Resource = { ...defineResource('v1', 'namespaces', 'Namespace'), clusterScoped: true };
const NAMED_KINDS = [ROLLOUTS, EXPERIMENTS, ANALYSIS_RUNS, ANALYSIS_TEMPLATES, DEPLOYMENTS, NAMESPACES];

type Candidate = readonly [word: string, description?: string];

interface Position {
  readonly command: Command;
  readonly options: readonly Option[];
  readonly operands: readonly string[];
  readonly values: Readonly<Record<string, string>>;
  /** The flag whose value comes next. */
  readonly pending?: Option;
}

function positionAfter(program: Command, words: readonly string[]): Position {
  let command = program;
  let pending: Option | undefined;
  const options = [...program.options];
  const operands: string[] = [];
  const values: Record<string, string> = {};
  for (const word of words) {
    if (pending !== undefined) {
      values[pending.attributeName()] = word;
      pending = undefined;
    } else if (word.startsWith('-')) {
      const [, flag, value] = /^(--[^=]*|-.?)=?(.+)?$/s.exec(word) ?? [];
      const option = options.find((it) => (it.long === flag || it.short === flag) && (it.required || it.optional));
      if (value === undefined) pending = option;
      else if (option !== undefined) values[option.attributeName()] = value;
    } else {
      const next = command.commands.find((it) => it.name() === word || it.aliases().includes(word));
      if (next === undefined) operands.push(word);
      else options.push(...(command = next).options);
    }
  }
  return { command, options, operands, values, pending };
}

async function namesOf(placeholder: string, flags: ConnectionOptions): Promise<Candidate[]> {
  const resource = NAMED_KINDS.find(({ kind }) => kind.toLowerCase() === placeholder);
  if (resource === undefined) return [];
  const { connect } = await import('../../../controller/kube/client.ts');
  const client = connect({ requestTimeout: '3s', ...flags });
  try {
    return (await client.list({ resource, namespace: client.namespace })).map(({ metadata }) => [metadata.name]);
  } finally {
    client.close();
  }
}

async function candidatesAt(position: Position, current: string): Promise<Candidate[] | 'files'> {
  const { command, options, operands, values, pending } = position;
  if (pending === undefined && current.startsWith('-')) {
    return options.flatMap(({ long, description, hidden }) => (long && !hidden ? [[long, description] as const] : []));
  }
  if (pending === undefined && command.commands.length > 0) {
    return command.commands.map((it) => [it.name(), it.summary() || it.description()]);
  }
  const { registeredArguments: all } = command;
  const argument = all[operands.length] ?? all.find((it) => it.variadic);
  const choices = (pending ?? argument)?.argChoices;
  if (choices !== undefined) return choices.map((choice) => [choice]);

  const placeholder = pending === undefined ? argument?.name() : /<(\w+)/.exec(pending.flags)?.[1];
  if (placeholder === 'file' || placeholder === 'path') return 'files';
  // Completion never complains: without a cluster there is nothing to offer.
  const names = await namesOf(placeholder ?? '', {
    ...values,
    asGroup: values.asGroup ? [values.asGroup] : undefined,
  }).catch(() => []);
  return names.filter(([name]) => pending !== undefined || !operands.includes(name));
}

export async function complete(program: Command, words: readonly string[]): Promise<string[]> {
  // PowerShell cannot pass an empty word, and passes a blank.
  const current = words.at(-1)?.trim() ?? '';
  const candidates = await candidatesAt(positionAfter(program, words.slice(0, -1)), current);
  if (candidates === 'files') return [':0'];
  const lines = candidates
    .filter(([word]) => word.startsWith(current))
    .map(([word, description]) => printable(word) + (description ? `\t${printable(description)}` : ''));
  return [...lines, ':4'];
}
