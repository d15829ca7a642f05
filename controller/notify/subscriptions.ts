// Reads a Rollout's subscriptions: which trigger goes to which service and recipient.
import { Meter } from '../api/budget.ts';
import type { ObjectMeta } from '../api/objects.ts';
import { selectorMatches } from '../api/selector.ts';
import type { Config, Destination } from './config.ts';
import { fieldsOf, listOf, parseYaml, reasonOf, textOf } from './services/fields.ts';

const SUBSCRIBE = 'notifications.argoproj.io/subscribe.';
const SUBSCRIPTIONS = 'notifications.argoproj.io/subscriptions';
const MOST_SUBSCRIPTIONS = 500;

export interface Subscription extends Destination {
  readonly trigger: string;
}

interface Subscriptions {
  readonly list: readonly Subscription[];
  readonly problems: readonly string[];
}

/** A cheap pre-check. It may be true without a subscription, but is never false with one. */
export function maySubscribe({ annotations = {}, labels }: ObjectMeta, config: Config): boolean {
  return (
    Object.keys(annotations).some((key) => key.startsWith(SUBSCRIBE) || key === SUBSCRIPTIONS) ||
    config.subscriptions.some(({ selector }) => selectorMatches(selector, labels))
  );
}

/** A subscription that is written twice counts once. */
export function subscriptionsOf({ annotations = {}, labels }: ObjectMeta, config: Config): Subscriptions {
  const found = new Map<string, Subscription>();
  const problems = new Set<string>();
  let written = 0;
  const add = (named: readonly string[], { service, recipient }: Destination): void => {
    const triggers =
      named.length > 0 ? named : (config.defaultTriggers.get(service) ?? config.defaultTriggers.get('') ?? []);
    written += Math.max(triggers.length, 1);
    if (written > MOST_SUBSCRIPTIONS) throw new Error(`only the first ${MOST_SUBSCRIPTIONS} subscriptions count`);
    for (const trigger of triggers) found.set(`${trigger}\n${service}\n${recipient}`, { trigger, service, recipient });
  };
  const orReport = (place: string, read: () => void): void => {
    try {
      new Meter().run(read);
    } catch (error) {
      problems.add(`${place}: ${reasonOf(error)}`);
    }
  };

  orReport('subscriptions', () => {
    for (const { selector, triggers, destinations } of config.subscriptions) {
      if (selectorMatches(selector, labels)) for (const destination of destinations) add(triggers, destination);
    }
  });
  orReport(`${SUBSCRIBE}*`, () => {
    for (const [key, value] of Object.entries(annotations).filter(([name]) => name.startsWith(SUBSCRIBE))) {
      const [first = '', second] = key.slice(SUBSCRIBE.length).split('.');
      for (const recipient of recipientsIn(value.split(';'))) {
        add(second === undefined ? [] : [first], { service: second ?? first, recipient });
      }
    }
  });
  orReport(SUBSCRIPTIONS, () => {
    const text = annotations[SUBSCRIPTIONS];
    for (const entry of text === undefined ? [] : listOf(parseYaml(text), fieldsOf)) {
      const triggers = entry.list('trigger', textOf);
      for (const destination of entry.list('destinations', fieldsOf)) {
        const service = destination.required('service');
        for (const recipient of recipientsIn(destination.list('recipients', textOf)))
          add(triggers, { service, recipient });
      }
    }
  });
  return { list: [...found.values()], problems: [...problems] };
}

/** No recipients become one empty recipient, which is the usual form for a webhook. */
function recipientsIn(written: readonly string[]): string[] {
  const recipients = written.map((it) => it.trim()).filter(Boolean);
  return recipients.length === 0 ? [''] : recipients;
}
