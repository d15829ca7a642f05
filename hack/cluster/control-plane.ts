// A real etcd, kube-apiserver and kube-controller-manager on loopback.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type Client } from '../../controller/kube/client.ts';
import { writeKubeconfig, type ClusterAccess } from './access.ts';
import { applyObjects, type Manifest } from './manifests.ts';
import { freePort } from './ports.ts';
import { Daemon, temporaryFolder, type TemporaryFolder } from './processes.ts';
import { findPrograms } from './programs.ts';
import { controlPlaneTools, NEWEST_MINOR, type KubernetesMinor } from './toolsets.ts';

export interface ApiServerOptions {
  readonly minor?: KubernetesMinor;
  readonly featureGates?: Readonly<Record<string, boolean>>;
  /** They come last, and so overrule ours. */
  readonly apiServerFlags?: readonly string[];
}

export interface ControlPlaneOptions extends ApiServerOptions {
  /** Applied before the garbage collector starts, which would otherwise learn of a CRD up to 30 s late. */
  readonly manifests?: readonly Manifest[];
  readonly auditLog?: boolean;
  /** Spends memory to save processor time, and queues no request. For tests, and not for benchmarks. */
  readonly tuned?: boolean;
  /** Added to the usual ones. `false` starts no kube-controller-manager. */
  readonly controllers?: readonly string[] | false;
  readonly controllerManagerFlags?: readonly string[];
  /** Only inside a network namespace of our own may this be other than loopback. */
  readonly network?: { readonly server: string; readonly serviceRange: string };
  /** By default `ServiceAccount`: a simulated pod needs no token, and so need not wait for its account. */
  readonly disabledAdmissionPlugins?: readonly string[];
}

/** No `endpointslice`: the API server refuses the loopback addresses of simulated pods in an EndpointSlice. */
const CONTROLLERS = [
  ...['replicaset', 'deployment', 'job', 'garbagecollector', 'namespace', 'serviceaccount'],
  ...['horizontalpodautoscaling', 'disruption', 'resourcequota', 'clusterrole-aggregation'],
];
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};
/** No proxy settings, and some memory traded for processor time. */
const SERVER_ENV = { GOGC: '200' };
const TUNED_SERVER_ENV = { GOGC: '400' };
const NO_QUEUES = [
  '--enable-priority-and-fairness=false',
  '--max-requests-inflight=0',
  '--max-mutating-requests-inflight=0',
];

function writeCredentials({ folder, token }: ClusterAccess): void {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(folder, 'sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(join(folder, 'tokens.csv'), `${token},admin,1,system:masters\n`);
  writeFileSync(join(folder, 'audit-policy.json'), JSON.stringify(AUDIT_POLICY));
}

function apiServerArguments(access: ClusterAccess, etcdUrl: string, options: ControlPlaneOptions): string[] {
  const { hostname, port } = new URL(access.server);
  // WatchList needs progress reports that etcd gives only from 3.4.31. Without them, some watches time out.
  const gates = Object.entries({ WatchList: false, ...options.featureGates }).map(([gate, on]) => `${gate}=${on}`);
  return [
    `--feature-gates=${gates.join(',')}`,
    `--etcd-servers=${etcdUrl}`,
    '--cert-dir=certs',
    `--bind-address=${hostname}`,
    `--advertise-address=${hostname}`,
    `--secure-port=${port || 443}`,
    '--endpoint-reconciler-type=none',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--service-account-key-file=sa.key',
    '--service-account-signing-key-file=sa.key',
    '--service-account-issuer=https://kubernetes.default.svc',
    // A webhook's Service is dialled at its cluster IP, and that call must not leave the machine.
    `--service-cluster-ip-range=${options.network?.serviceRange ?? '127.96.0.0/16'}`,
    `--disable-admission-plugins=${(options.disabledAdmissionPlugins ?? ['ServiceAccount']).join(',')}`,
    '--kubelet-preferred-address-types=InternalIP',
    ...(access.auditLog
      ? ['--audit-policy-file=audit-policy.json', `--audit-log-path=${access.auditLog}`, '--audit-log-maxsize=100000']
      : []),
    ...(options.tuned ? NO_QUEUES : []),
    ...(options.apiServerFlags ?? []),
  ];
}

function controllerManagerArguments(access: ClusterAccess, options: ControlPlaneOptions): string[] {
  return [
    `--kubeconfig=${access.kubeconfig}`,
    `--controllers=${[...CONTROLLERS, ...(options.controllers || [])].join(',')}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=1000',
    '--kube-api-burst=2000',
    '--horizontal-pod-autoscaler-sync-period=1s',
    ...(options.controllerManagerFlags ?? []),
  ];
}

export class ControlPlane {
  /** An administrator's. */
  client!: Client;
  etcd!: Daemon;
  apiServer!: Daemon;
  controllerManager?: Daemon;

  private constructor(
    readonly access: ClusterAccess,
    private readonly folder: TemporaryFolder,
    readonly etcdUrl: string,
    private options: ControlPlaneOptions,
  ) {}

  static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const minor = options.minor ?? NEWEST_MINOR;
    const programs = await findPrograms(controlPlaneTools(minor));
    const folder = temporaryFolder('cluster');
    const access: ClusterAccess = {
      minor,
      folder: folder.path,
      server: options.network?.server ?? `https://127.0.0.1:${await freePort()}`,
      caFile: join(folder.path, 'certs', 'apiserver.crt'),
      token: randomBytes(16).toString('hex'),
      kubeconfig: join(folder.path, 'kubeconfig'),
      kubectl: programs.kubectl,
      auditLog: options.auditLog ? join(folder.path, 'audit.log') : undefined,
    };
    writeCredentials(access);
    writeKubeconfig(access.kubeconfig, access);

    const plane = new ControlPlane(access, folder, `http://127.0.0.1:${await freePort()}`, options);
    try {
      await plane.startEtcd(programs.etcd);
      await plane.startApiServer();
      await applyObjects(plane.client, options.manifests ?? []);
      if (options.controllers !== false) await plane.startControllerManager(programs['kube-controller-manager']);
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** On the same port and data, after `apiServer.stop()`. Another minor makes it an upgrade. */
  async startApiServer(changes: ApiServerOptions = {}): Promise<void> {
    this.options = { ...this.options, ...changes };
    const { 'kube-apiserver': program } = await findPrograms(controlPlaneTools(this.options.minor));
    const args = apiServerArguments(this.access, this.etcdUrl, this.options);
    this.apiServer = this.daemon('kube-apiserver', program, args).start();
    // The certificate is whole once the key, which is written after it, is there.
    await this.apiServer.waitUntil('its certificate', () =>
      existsSync(join(this.folder.path, 'certs', 'apiserver.key')),
    );
    this.client ??= connect({ kubeconfig: this.access.kubeconfig });
    await this.waitUntilReady();
  }

  /** Kills it, as a crash does. */
  async restartApiServer(changes?: ApiServerOptions): Promise<void> {
    await this.apiServer.stop();
    await this.startApiServer(changes);
  }

  async restartEtcd(): Promise<void> {
    await this.etcd.stop('SIGTERM');
    this.etcd.start();
    await this.waitUntilReady();
  }

  async stop(): Promise<void> {
    this.client?.close();
    await Promise.all([this.controllerManager?.stop(), this.apiServer?.stop(), this.etcd?.stop()]);
    this.folder.remove();
  }

  private async waitUntilReady(): Promise<void> {
    await this.apiServer.waitUntil('/readyz', () => this.client.request({ method: 'GET', path: '/readyz' }));
  }

  private async startEtcd(program: string): Promise<void> {
    this.etcd = this.daemon('etcd', program, [
      '--data-dir=etcd-data',
      '--unsafe-no-fsync',
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=http://127.0.0.1:${await freePort()}`,
    ]).start();
    // An API server that comes too early backs off for a second.
    await this.etcd.waitUntil('/health', async () => (await fetch(`${this.etcdUrl}/health`)).ok);
  }

  private async startControllerManager(program: string): Promise<void> {
    const args = controllerManagerArguments(this.access, this.options);
    this.controllerManager = this.daemon('kube-controller-manager', program, args).start();
    const path = '/api/v1/namespaces/default/serviceaccounts/default';
    await this.controllerManager.waitUntil('its first write', () => this.client.request({ method: 'GET', path }));
  }

  /** A further server, which logs beside the others. */
  daemon(name: string, program: string, args: readonly string[]): Daemon {
    const cwd = this.folder.path;
    const env = this.options.tuned ? TUNED_SERVER_ENV : SERVER_ENV;
    return new Daemon({ program, args, cwd, env, logFile: join(cwd, `${name}.log`) });
  }
}
