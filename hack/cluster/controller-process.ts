// The built controller, as a process of this machine under a service account of a local cluster.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { writeKubeconfig, type ClusterAccess } from './access.ts';
import { AuditTrail, isWrite, type ApiRequest } from './audit-log.ts';
import { freePort } from './ports.ts';
import { Daemon } from './processes.ts';
import { OUTRIDER } from './project.ts';
import { CONTROLLER_NAMESPACE, createControllerAccount, type Account } from './role.ts';

export const ON_LOOPBACK = '--bind-address=127.0.0.1';
/** So that the pauses of a busy machine cost no leader its Lease. */
export const PATIENT_LEASE = ['--leader-election-lease-duration=80s', '--leader-election-renew-deadline=70s'];

export interface ControllerOptions extends Partial<Account> {
  /** They come last, and so overrule ours. */
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly instanceId?: string;
  /** Off unless set. */
  readonly leaderElect?: boolean;
  /** In place of `node dist/outrider.js controller`. */
  readonly command?: readonly [string, ...string[]];
  /** Such as a proxy in front of the API server. */
  readonly server?: string;
}

/** Plain JSON, for other processes. */
export interface ControllerAccess {
  readonly user: string;
  readonly kubeconfig: string;
  readonly logFile: string;
  readonly healthzPort: number;
  readonly metricsPort: number;
  readonly auditLog?: string;
}

/** What can be seen of a controller from outside. */
export class ControllerView {
  private trail?: AuditTrail;

  constructor(readonly access: ControllerAccess) {}

  log(): string {
    return readFileSync(this.access.logFile, 'utf8');
  }

  async metrics(): Promise<string> {
    return (await fetch(`http://127.0.0.1:${this.access.metricsPort}/metrics`)).text();
  }

  /** Every request so far, from the API server's audit log. */
  requests(namespace?: string): ApiRequest[] {
    if (this.access.auditLog === undefined) throw new Error('this cluster was started without `auditLog`');
    this.trail ??= new AuditTrail(this.access.auditLog, this.access.user);
    return this.trail.requests().filter((it) => namespace === undefined || it.namespace === namespace);
  }

  /** Refused writes and events count. Dry runs and the renewal of its Lease do not. */
  writes(namespace?: string): ApiRequest[] {
    return this.requests(namespace).filter((it) => isWrite(it) && it.resource !== 'leases');
  }
}

export class ControllerProcess extends ControllerView {
  private constructor(
    access: ControllerAccess,
    readonly daemon: Daemon,
  ) {
    super(access);
  }

  static async start(
    cluster: ClusterAccess,
    admin: KubeClient,
    options: ControllerOptions = {},
  ): Promise<ControllerProcess> {
    const { namespace = CONTROLLER_NAMESPACE, name = 'outrider', instanceId, leaderElect = false } = options;
    const token = await createControllerAccount(admin, { ...options, namespace, name });
    const [healthzPort, metricsPort] = [await freePort(), await freePort()];
    const stem = join(cluster.folder, `${namespace}-${name}-${healthzPort}`);
    const access: ControllerAccess = {
      user: `system:serviceaccount:${namespace}:${name}`,
      kubeconfig: writeKubeconfig(`${stem}.kubeconfig`, cluster, { token, namespace, server: options.server }),
      logFile: `${stem}.log`,
      healthzPort,
      metricsPort,
      auditLog: cluster.auditLog,
    };
    const [program, ...command] = options.command ?? [process.execPath, OUTRIDER, 'controller', ON_LOOPBACK];
    const args = [
      ...command,
      `--kubeconfig=${access.kubeconfig}`,
      `--leader-elect=${leaderElect}`,
      ...(leaderElect ? PATIENT_LEASE : []),
      `--healthzPort=${healthzPort}`,
      `--metricsPort=${metricsPort}`,
      ...(instanceId === undefined ? [] : [`--instance-id=${instanceId}`]),
      ...(options.args ?? []),
    ];
    // Nothing is inherited, so that no credential or proxy of this machine reaches a metric provider.
    const env = { HOME: cluster.folder, POD_NAMESPACE: namespace, AWS_EC2_METADATA_DISABLED: 'true', ...options.env };
    const controller = new ControllerProcess(access, new Daemon({ program, args, env, logFile: access.logFile }));
    await controller.start();
    return controller;
  }

  /** Starts it again after `kill` or `stop`, and waits for its health port. */
  async start(moreArgs: readonly string[] = []): Promise<void> {
    this.daemon.start([...this.daemon.options.args, ...moreArgs]);
    const url = `http://127.0.0.1:${this.access.healthzPort}/healthz`;
    await this.daemon.waitUntil("the controller's /healthz", async () => (await fetch(url)).ok);
  }

  kill(): Promise<number> {
    return this.daemon.stop('SIGKILL');
  }

  /** SIGTERM. Resolves with the exit code. */
  stop(): Promise<number> {
    return this.daemon.stop('SIGTERM');
  }

  async restart(moreArgs?: readonly string[]): Promise<void> {
    await this.kill();
    await this.start(moreArgs);
  }
}
