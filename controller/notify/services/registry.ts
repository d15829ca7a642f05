import { alertmanager } from './alertmanager.ts';
import { email } from './email.ts';
import { github } from './github.ts';
import { googleChat } from './google-chat.ts';
import { grafana } from './grafana.ts';
import { mattermost } from './mattermost.ts';
import { nats } from './nats.ts';
import { newRelic } from './new-relic.ts';
import { opsgenie } from './opsgenie.ts';
import { pagerDutyEvents } from './pagerduty-events.ts';
import { pagerDutyIncidents } from './pagerduty-incidents.ts';
import { pubSub } from './pub-sub.ts';
import { pushover } from './pushover.ts';
import { rocketChat } from './rocket-chat.ts';
import type { Service } from './service.ts';
import { slack } from './slack.ts';
import { sqs } from './sqs.ts';
import { teamsWorkflows } from './teams-workflows.ts';
import { teams } from './teams.ts';
import { telegram } from './telegram.ts';
import { webex } from './webex.ts';
import { webhook } from './webhook.ts';

/** A type's name is also that of its block in a template. */
export const SERVICE_TYPES: ReadonlyMap<string, Service> = new Map([
  ['webhook', webhook],
  ['slack', slack],
  ['teams', teams],
  ['teams-workflows', teamsWorkflows],
  ['email', email],
  ['googlechat', googleChat],
  ['mattermost', mattermost],
  ['pagerdutyv2', pagerDutyEvents],
  ['alertmanager', alertmanager],
  ['pagerduty', pagerDutyIncidents],
  ['opsgenie', opsgenie],
  ['telegram', telegram],
  ['webex', webex],
  ['rocketchat', rocketChat],
  ['pushover', pushover],
  ['grafana', grafana],
  ['newrelic', newRelic],
  ['github', github],
  ['awssqs', sqs],
  ['gcppubsub', pubSub],
  ['nats', nats],
]);
