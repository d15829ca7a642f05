import type { Command } from 'commander';
import { messageOf } from '../../../controller/kube/errors.ts';
import { compose, prepare, redactorFor } from '../../../controller/notify/compose.ts';
import { type Config, CONFIG_MAP_NAME, parseDestination } from '../../../controller/notify/config.ts';
import { defaultEntries } from '../../../controller/notify/defaults.ts';
import { mapStrings } from '../../../controller/notify/services/fields.ts';
import { subscriptionsOf } from '../../../controller/notify/subscriptions.ts';
import { triggerEvaluator } from '../../../controller/notify/triggers.ts';
import type { TriggerContext } from '../../../controller/notify/variables.ts';
import { printData, printLines, printNote } from '../../terminal/output.ts';
import { printable } from '../../terminal/printable.ts';
import { renderTable } from '../../terminal/style.ts';
import { loadConfig, loadOccasion, type Options } from './inputs.ts';

function fail(config: Config, problems: readonly string[]): void {
  const redact = redactorFor(config);
  for (const problem of problems) printNote(`Error: ${redact(problem)}`);
  if (problems.length > 0) process.exitCode = 1;
}

export async function list(rollout: string | undefined, command: Command): Promise<void> {
  const config = await loadConfig(command);
  if (rollout !== undefined) return listSubscriptions(config, await loadOccasion(rollout, command));
  const services = [...config.services].map(([name, { type }]) => [name, type]);
  const triggers = [...config.triggers].flatMap(([name, entries]) =>
    entries.map(({ send, when, description }) => [name, send.join(','), description || when]),
  );
  printLines([
    ...renderTable([['SERVICE', 'TYPE'], ...services]),
    '',
    ...renderTable([['TRIGGER', 'TEMPLATES', 'WHEN'], ...triggers]),
    '',
    ...renderTable([
      ['TEMPLATE', 'FIELDS'],
      ...[...config.templates].map(([name, it]) => [name, Object.keys(it.members).join(',')]),
    ]),
  ]);
  fail(config, config.problems);
}

function listSubscriptions(config: Config, triggerContext: TriggerContext): void {
  const found = subscriptionsOf(triggerContext.rollout.metadata, config);
  const [judge, redact] = [triggerEvaluator(triggerContext, config, Date.now()), redactorFor(config)];
  const problems = new Set(found.problems);
  const rows = found.list.map(({ trigger, service, recipient }) => {
    if (!config.services.has(service)) problems.add(`there is no service "${service}"`);
    if (!config.triggers.has(trigger)) problems.add(`there is no trigger.${trigger}`);
    const states = (config.triggers.get(trigger) ?? []).map((entry) => {
      const { holds, error } = judge(entry);
      return entry.when === '' ? 'on its event' : error === undefined ? String(holds) : `false (${redact(error)})`;
    });
    return [trigger, service, recipient, states.join(', ')];
  });
  printLines(renderTable([['TRIGGER', 'SERVICE', 'RECIPIENT', 'WHEN'], ...rows]));
  fail(config, [...problems]);
}

export async function render(template: string, rollout: string, command: Command): Promise<void> {
  const [config, triggerContext] = [await loadConfig(command), await loadOccasion(rollout, command)];
  const { recipient: destinations = [''] } = command.opts<Options>();
  const redact = redactorFor(config);
  for (const destination of destinations.map(parseDestination)) {
    // A type stands for a service that is not set up yet.
    const type = config.services.get(destination.service)?.type ?? destination.service;
    try {
      const { text, block } = compose(
        config,
        { ...destination, templates: [template] },
        type,
        triggerContext,
        Date.now(),
      );
      const shown = { message: text, ...(type !== '' && { [type]: block.members }) };
      await printData(mapStrings(shown, redact), 'yaml', destinations.length > 1);
    } catch (error) {
      fail(config, [messageOf(error)]);
    }
  }
}

export async function send(template: string, rollout: string, command: Command): Promise<void> {
  const [config, triggerContext] = [await loadConfig(command), await loadOccasion(rollout, command)];
  for (const destination of command.opts<Options>().recipient ?? []) {
    try {
      const sender = prepare(
        config,
        { ...parseDestination(destination), templates: [template] },
        triggerContext,
        Date.now(),
      );
      await sender({ signal: new AbortController().signal, environment: process.env, threads: new Map() });
      printLines([printable(`sent ${template} to ${destination}`)]);
    } catch (error) {
      fail(config, [`${destination}: ${messageOf(error)}`]);
    }
  }
}

export function printDefaults(): Promise<void> {
  return printData(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: CONFIG_MAP_NAME }, data: defaultEntries() },
    'yaml',
  );
}
