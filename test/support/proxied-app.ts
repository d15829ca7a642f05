// A Rollout of real containers behind Traefik, under steady load from another process.
import { join } from 'node:path';
import { HASH_LABEL } from '../../controller/api/keys.ts';
import type { Pod } from '../../controller/api/types.ts';
import {
  eventually,
  PODS,
  rollout,
  service,
  type ControllerProcess,
  type Manifest,
  type TestNamespace,
} from './index.ts';
import { boxImage } from './real-node.ts';
import * as fixtures from './router-fixtures.ts';
import { CANARY, manifest, STABLE } from './router-fixtures.ts';
import type { Traefik } from './traefik.ts';

export interface Front {
  readonly fixture: fixtures.RouterFixture;
  objects(host: string): Manifest[];
}

const backends = [
  { name: STABLE, port: 80, weight: 100 },
  { name: CANARY, port: 80, weight: 0 },
];

export const BY_HTTP_ROUTE: Front = {
  fixture: fixtures.GATEWAY_HTTP,
  objects: (host) => [
    manifest(fixtures.HTTP_ROUTES, 'web', {
      parentRefs: [{ name: 'edge', namespace: 'default' }],
      hostnames: [host],
      rules: [{ backendRefs: backends }],
    }),
  ],
};

export const BY_TRAEFIK_SERVICE: Front = {
  fixture: fixtures.TRAEFIK_SERVICE,
  objects: (host) => [
    manifest(fixtures.TRAEFIK_SERVICES, 'web', { weighted: { services: backends } }),
    manifest({ ...fixtures.TRAEFIK_SERVICES, kind: 'IngressRoute' }, 'web', {
      routes: [{ kind: 'Rule', match: `Host(\`${host}\`)`, services: [{ name: 'web', kind: 'TraefikService' }] }],
    }),
  ],
};

export const BY_NGINX_INGRESS: Front = {
  fixture: fixtures.NGINX,
  objects(host) {
    const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: STABLE, port: { number: 80 } } } }];
    return [manifest(fixtures.INGRESSES, 'web', { ingressClassName: 'nginx', rules: [{ host, http: { paths } }] })];
  },
};

const servePage = (version: string): string => `echo ${version} >/tmp/index.html; exec httpd -f -p 8080 -h /tmp`;
export const DRAIN_SECONDS = 3;
export const PATIENCE = { timeoutMs: 180_000 };

/**
 * httpd ignores SIGTERM, so it serves through its grace period. A pod that leaves a Service with traffic needs that:
 * the kubelet and the proxy hear of it at the same time, and a busy proxy takes seconds to act.
 */
const podSpec = (command: string, container = {}): object => ({
  terminationGracePeriodSeconds: 15,
  automountServiceAccountToken: false,
  containers: [
    {
      name: 'app',
      image: boxImage(1),
      command: ['sh', '-c', command],
      ports: [{ name: 'http', containerPort: 8080 }],
      startupProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1, failureThreshold: 120 },
      ...container,
    },
  ],
});

/** For an Ingress of NGINX, Traefik sends requests to a terminating pod for as long as that is ready. */
const podSpecTurningUnready = (command: string): object =>
  podSpec(`touch /tmp/ready; trap 'rm /tmp/ready' TERM; (${command}) & until wait; do :; done`, {
    readinessProbe: {
      httpGet: { path: '/ready', port: 8080 },
      periodSeconds: 1,
      timeoutSeconds: 60,
      failureThreshold: 1,
    },
  });

export interface AppOptions {
  readonly replicas: number;
  readonly canary: object;
  /** The shell command that serves a version on port 8080. */
  readonly serve?: (version: string) => string;
  readonly requestsPerSecond?: number;
  readonly annotations?: object;
}

export class ProxiedApp {
  readonly host: string;
  controller!: ControllerProcess;
  /** What the stable pods answer. */
  stable = 'v1';
  private versions = 1;
  private output = (): string => '';
  private linesTaken = 0;

  constructor(
    readonly ns: TestNamespace,
    readonly traefik: Traefik,
    readonly front: Front,
    private readonly options: AppOptions,
  ) {
    this.host = `${ns.name}.example.test`;
  }

  async start(): Promise<this> {
    const { ns, traefik, host } = this;
    this.controller = await ns.startController();
    await ns.apply(service(STABLE), service(CANARY), ...this.front.objects(host));
    await this.apply(this.stable);
    await ns.waitForPhase('web', 'Healthy', PATIENCE);
    await this.waitForAnswer(this.stable);
    const { requestsPerSecond = 25 } = this.options;
    const args = [join(import.meta.dirname, 'steady-load.js'), traefik.port, host, requestsPerSecond].map(String);
    const load = ns.start([process.execPath, ...args], { timeoutMs: 3_600_000 });
    this.output = () => load.stdout();
    await load.waitForOutput('\n');
    return this;
  }

  async apply(version: string): Promise<void> {
    const { replicas, canary, serve = servePage } = this.options;
    const annotations = { 'outrider/drain-seconds': String(DRAIN_SECONDS), ...this.options.annotations };
    const strategy = { ...this.front.fixture.canary, ...canary };
    const pod = (this.front === BY_NGINX_INGRESS ? podSpecTurningUnready : podSpec)(serve(version));
    await this.ns.apply(rollout({ replicas, annotations, proxy: false, podSpec: pod, canary: strategy }));
  }

  /** Applies a new version, and waits until it is paused and gets requests. */
  async release(): Promise<string> {
    const version = `v${++this.versions}`;
    await this.apply(version);
    await this.ns.waitForPhase('web', 'Paused', PATIENCE);
    await eventually(`the load to reach ${version}`, () => this.output().includes(` 200 ${version}\n`), PATIENCE);
    return version;
  }

  async waitForAnswer(version: string): Promise<void> {
    const answers = async (): Promise<boolean> => (await this.traefik.ask(this.host)) === `200 ${version}`;
    await eventually(`${this.host} to answer ${version}`, answers, PATIENCE);
  }

  /** Waits until the stable revision is all that is left, but for terminating pods. */
  async settle(phase: 'Healthy' | 'Degraded'): Promise<void> {
    const { status } = await this.ns.waitForPhase('web', phase, PATIENCE);
    const alone = (pods: Pod[]): boolean => {
      const hashes = pods.flatMap(({ metadata }) =>
        metadata.deletionTimestamp ? [] : [metadata.labels?.[HASH_LABEL]],
      );
      return hashes.length === this.options.replicas && hashes.every((hash) => hash === status?.stableRS);
    };
    await this.ns.waitForList<Pod>(PODS, alone, PATIENCE);
  }

  async outlastTerminatingPods(): Promise<void> {
    await this.ns.waitForList<Pod>(PODS, (pods: Pod[]) => pods.length === this.options.replicas, PATIENCE);
  }

  /** The load's outcomes since the last call, each as `<time> <status> <body>`. */
  takeOutcomes(): string[] {
    const lines = this.output().split('\n').slice(this.linesTaken, -1);
    this.linesTaken += lines.length;
    return lines;
  }
}

export const failuresAmong = (outcomes: readonly string[]): string[] => outcomes.filter((it) => !/ 200 v\d+$/.test(it));
