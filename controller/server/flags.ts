// The controller's flags. Those of Argo Rollouts keep their names and meanings, so that an existing Deployment works.
import { ANNOTATION_SETTINGS, DEFAULT_VALUES } from '../api/settings.ts';
import { DEFAULT_LIMITS } from '../kube/limiter.ts';

export interface Flag {
  /** Without its dashes. */
  readonly name: string;
  /** A `count` is at least 1. A `list` may be repeated or hold commas. An array names the choices. */
  readonly takes: 'switch' | 'text' | 'number' | 'count' | 'rate' | 'port' | 'duration' | 'list' | readonly string[];
  readonly description: string;
  readonly default?: unknown;
  /** Accepted, and left out of the help text. */
  readonly hidden?: boolean;
}

const flag = (name: string, takes: Flag['takes'], description: string, value?: unknown): Flag => ({
  name,
  takes,
  description,
  default: value,
});
const hidden = (shown: Flag): Flag => ({ ...shown, hidden: true });

// prettier-ignore
export const FLAGS: readonly Flag[] = [
  flag('namespaced', 'switch', "watch one namespace: the controller's own, or --namespace"),
  flag('instance-id', 'text', 'handle only objects with this instance label (default: only those without one)'),
  flag('selector', 'text', 'handle only Rollouts that match this label selector, under a Lease of their own'),
  flag('controllers', 'list', '"analysis" runs AnalysisRuns and nothing else'),
  flag('freezes', 'switch', 'obey freezes, which needs the right to list and watch ConfigMaps', true),
  flag('rollout-resync', 'number', 'seconds between fresh lists of everything (0: never)', 900),

  flag('hash-dialect', ['detect', 'v1.8', 'v1.9'], 'the Argo Rollouts release whose hashes to write', DEFAULT_VALUES.hashDialect),
  ...ANNOTATION_SETTINGS.map(({ key, name, choices, description }) => flag(name, choices ?? 'number', description, DEFAULT_VALUES[key])),

  flag('logformat', ['text', 'json', ''], 'the form of log lines', 'text'),
  flag('bind-address', 'text', 'the address that every port listens on (default: all)'),
  flag('healthzPort', 'port', 'the port of /healthz and /readyz', 8080),
  flag('metricsPort', 'port', 'the port of /metrics', 8090),
  hidden(flag('metricsport', 'port', 'the older spelling of --metricsPort')),

  flag('webhook-port', 'port', 'the HTTPS port of the validating webhook (default: no webhook)'),
  flag('webhook-service', 'text', "the webhook's Service, in the controller's namespace", 'outrider-webhook'),
  flag('webhook-secret', 'text', "the Secret that keeps the webhook's certificate", 'outrider-webhook'),
  flag('webhook-configuration', 'text', 'the ValidatingWebhookConfiguration whose caBundle to keep', 'outrider-webhook'),
  flag('webhook-cert-dir', 'text', 'serve tls.crt and tls.key from this folder, and make no certificate'),

  flag('qps', 'rate', 'requests a second to the API server (0: no limit)', DEFAULT_LIMITS.qps),
  flag('burst', 'count', 'requests that may start at once after a quiet time', DEFAULT_LIMITS.burst),
  flag('max-in-flight', 'count', 'requests that may await a reply at once', DEFAULT_LIMITS.maxInFlight),
  flag('rollout-threads', 'count', 'Rollouts worked on at once', 16),
  flag('experiment-threads', 'count', 'Experiments worked on at once', 10),
  flag('analysis-threads', 'count', 'AnalysisRuns worked on at once', 30),
  flag('service-threads', 'count', 'Services of deleted Rollouts released at once', 10),
  hidden(flag('ingress-threads', 'number', "no effect: an Ingress is written in its Rollout's pass")),
  flag('ephemeral-metadata-threads', 'count', 'writes for one object in flight at once, such as pod labels', 10),
  flag('ephemeral-metadata-update-pod-retries', 'number', 'tries for an update of a pod that others are changing', 3),

  flag('leader-elect', 'switch', 'work only while holding the Lease', true),
  flag('leader-election-namespace', 'text', "the Lease's namespace (default: the controller's own)"),
  flag('leader-election-lease-duration', 'duration', 'how long a standby waits for a silent leader', 15_000),
  flag('leader-election-renew-deadline', 'duration', 'how long a leader may write without renewing', 10_000),
  flag('leader-election-retry-period', 'duration', 'the time between renewals, and between looks by a standby', 2000),

  flag('self-service-notification-enabled', 'switch', "also read notification settings from each Rollout's namespace"),
  flag('allowed-addresses', 'list', 'the only hosts, *.domains and IP ranges that metrics and self-service notifications may call (default: any)'),
  flag('allow-metadata-addresses', 'switch', "let those call link-local addresses and clouds' metadata services"),

  flag('istio-api-version', 'text', 'the version of networking.istio.io', 'v1alpha3'),
  flag('traffic-split-api-version', 'text', 'the version of split.smi-spec.io', 'v1alpha1'),
  flag('ambassador-api-version', 'text', "the apiVersion of Ambassador's Mappings", 'getambassador.io/v2'),
  flag('appmesh-crd-version', 'text', 'the version of appmesh.k8s.aws', 'v1beta2'),
  flag('traefik-api-group', 'text', 'the API group of TraefikServices', 'traefik.io'),
  flag('traefik-api-version', 'text', 'the apiVersion of TraefikServices', 'traefik.io/v1alpha1'),
  hidden(flag('ingress-api-version', 'text', 'no effect: every supported Kubernetes has networking.k8s.io/v1')),
  flag('alb-ingress-classes', 'list', 'the Ingress classes of the AWS Load Balancer Controller', ['alb']),
  flag('nginx-ingress-classes', 'list', 'the Ingress classes of ingress-nginx', ['nginx']),
  flag('aws-verify-target-group', 'switch', 'check weights and targets with AWS before going on'),
  hidden(flag('alb-verify-weight', 'switch', 'the older name of --aws-verify-target-group')),
  flag('aws-target-group-binding-api-version', 'text', 'the apiVersion of TargetGroupBindings', 'elbv2.k8s.aws/v1beta1'),
  flag('alb-tag-key-resource-id', 'text', 'the tag that ties a target group to its Service', 'ingress.k8s.aws/resource'),
  hidden(flag('enable-pprof-address', 'text', 'no effect: profile with node --cpu-prof or --inspect')),
];
