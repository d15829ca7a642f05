// The triggers and templates that `outrider.defaults: "true"` adds to a ConfigMap. They use the names that
// subscriptions for Argo Rollouts have. Every value that goes into JSON passes through `toJson`.
import { stringify } from 'yaml';

interface Default {
  /** The trigger's name without `on-`. */
  readonly name: string;
  readonly template?: string;
  /** The text that follows the Rollout's name in the headline. */
  readonly news: string;
  readonly tone: keyof typeof TONES;
  readonly description: string;
  readonly condition?: { readonly when: string; readonly oncePer: string };
}

const TONES = {
  plain: { color: '2f6fdb', cardColor: 'Accent', severity: 'info' },
  good: { color: '1f9d55', cardColor: 'Good', severity: 'info' },
  waiting: { color: 'e3a008', cardColor: 'Warning', severity: 'warning' },
  bad: { color: 'd92d20', cardColor: 'Attention', severity: 'error' },
};

/** What `status.message` says of a container that fails. One that is merely slow ends in the progress deadline. */
const FAILING =
  '(sidecar|container) "[^"]+" (is crash-looping|cannot pull|cannot start|has exited|has run out of memory)';
const HELD = {
  when: `(rollout.status?.message ?? '') matches '${FAILING}' && rollout.status.currentPodHash != rollout.status.stableRS`,
  oncePer: 'rollout.metadata.annotations["rollout.argoproj.io/revision"]',
};

// prettier-ignore
const DEFAULTS: readonly Default[] = [
  { name: 'rollout-updated', news: 'has begun a release', tone: 'plain', description: 'A release begins' },
  { name: 'rollout-step-completed', news: 'has finished a step', tone: 'plain', description: 'A canary step ends' },
  { name: 'rollout-paused', news: 'is paused', tone: 'waiting', description: 'A pause begins' },
  { name: 'rollout-held', news: 'is held by a failing container', tone: 'bad', description: 'A container of the new revision fails', condition: HELD },
  { name: 'progress-deadline-exceeded', news: 'has stopped making progress', tone: 'bad', description: 'The progress deadline passes' },
  { name: 'rollout-completed', news: 'is fully released', tone: 'good', description: 'A revision becomes stable' },
  { name: 'rollout-aborted', news: 'has aborted its release', tone: 'bad', description: 'A release is aborted' },
  { name: 'scaling-replica-set', template: 'scaling-replicaset', news: 'is scaling', tone: 'plain', description: 'A ReplicaSet is scaled' },
  { name: 'analysis-run-running', news: 'is being analysed', tone: 'plain', description: 'An analysis begins' },
  { name: 'analysis-run-failed', news: 'has failed its analysis', tone: 'bad', description: 'An analysis fails' },
  { name: 'analysis-run-error', news: 'could not be analysed', tone: 'bad', description: 'An analysis cannot measure' },
];

const ROLLOUT = '{{.rollout.metadata.namespace}}/{{.rollout.metadata.name}}';
const REVISION = '(dig "metadata" "annotations" "rollout.argoproj.io/revision" "1" .rollout)';
const IMAGES =
  '{{- $images := list}}{{range .rollout.spec.template.spec.containers}}{{$images = append $images .image}}{{end}}' +
  '{{$images = $images | join ", " | default "none"}}';

function templateOf({ name, news, tone, condition }: Default): object {
  const { color, cardColor, severity } = TONES[tone];
  const headline = `${ROLLOUT} ${news}`;
  const detail = `(coalesce ${condition ? '' : '.event.message '}.rollout.status.message "No details")`;
  const attachment = (text: (value: string) => string): string =>
    `${IMAGES}[{"color": "#${color}", "text": {{${text(detail)} | toJson}}, "fields": [` +
    `{"title": "Revision", "value": {{${text(REVISION)} | toJson}}, "short": true}, ` +
    `{"title": "Images", "value": {{${text('$images')} | toJson}}, "short": true}]}]`;
  const withoutMentions = { attachments: attachment((it) => `${it} | replace "@" "@\\u200b" | replace "<" "&lt;"`) };
  const card = {
    title: headline,
    text: `{{${detail}}}`,
    facts: `${IMAGES}[{"name": "Revision", "value": {{toJson ${REVISION}}}}, {"name": "Images", "value": {{toJson $images}}}]`,
  };
  const body =
    `{{dict "trigger" "on-${name}" "namespace" .rollout.metadata.namespace "name" .rollout.metadata.name ` +
    `"revision" ${REVISION} "message" ${detail} | toJson}}`;
  return {
    message: headline,
    // Without these replacements, a message could mention a whole channel.
    slack: { attachments: attachment((it) => `${it} | replace "&" "&amp;" | replace "<" "&lt;" | replace ">" "&gt;"`) },
    mattermost: withoutMentions,
    rocketchat: withoutMentions,
    teams: { ...card, summary: headline, text: `{{${detail} | html}}`, themeColor: color },
    'teams-workflows': { ...card, themeColor: cardColor },
    googlechat: {
      cardsV2: `[{"sections": [{"widgets": [{"textParagraph": {"text": {{${detail} | html | toJson}} }}]}]}]`,
    },
    email: {
      // A service that is set to HTML would otherwise turn a message into markup.
      html: 'false',
      subject: headline,
      body: `${IMAGES}${headline}.\n\n{{${detail}}}\n\nRevision: {{${REVISION}}}\nImages: {{$images}}\n`,
    },
    pagerdutyv2: { summary: `${headline}: {{${detail}}}`, source: ROLLOUT, severity, class: name },
    pagerduty: { title: headline, body: `{{${detail}}}`, urgency: tone === 'bad' ? 'high' : 'low' },
    opsgenie: { description: `{{${detail}}}`, priority: tone === 'bad' ? 'P2' : 'P5', entity: ROLLOUT },
    newrelic: { revision: `{{${REVISION}}}`, changelog: `{{${detail}}}` },
    awssqs: { messageGroupId: '{{.rollout.metadata.uid}}' },
    alertmanager: {
      labels: {
        alertname: name,
        severity,
        namespace: '{{.rollout.metadata.namespace}}',
        rollout: '{{.rollout.metadata.name}}',
      },
      annotations: { summary: headline, description: `{{${detail}}}` },
    },
    webhook: { '*': { method: 'POST', body } },
  };
}

const toYaml = (value: unknown): string => stringify(value, { lineWidth: 0 });

export function defaultEntries(): Record<string, string> {
  const entries = DEFAULTS.flatMap((it): [string, string][] => {
    const { name, template = name, description, condition } = it;
    return [
      [`trigger.on-${name}`, toYaml([{ description, ...condition, send: [template] }])],
      [`template.${template}`, toYaml(templateOf(it))],
    ];
  });
  const usual = ['rollout-held', 'progress-deadline-exceeded', 'rollout-aborted', 'rollout-completed'];
  return { defaultTriggers: toYaml(usual.map((name) => `on-${name}`)), ...Object.fromEntries(entries) };
}
