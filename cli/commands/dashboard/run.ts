import { once } from 'node:events';
import { isIPv6, type AddressInfo } from 'node:net';
import type { Command } from 'commander';
import { messageOf } from '../../../controller/kube/errors.ts';
import { Fleet } from '../../dashboard-server/fleet.ts';
import { dashboardServer } from '../../dashboard-server/server.ts';
import { printable } from '../../terminal/printable.ts';
import { withCluster } from '../common/session.ts';
import { loginOf, type LoginFlags } from './login.ts';

interface Flags extends LoginFlags {
  readonly port: number;
  readonly address: string;
  readonly rootPath: string;
  readonly readOnly?: boolean;
  readonly allowedHost?: readonly string[];
  readonly namespace?: string;
}

function rootOf(written: string): string {
  const segments = written.split('/').filter(Boolean);
  if (segments.every((segment) => /^[\w~-][\w.~-]*$/.test(segment))) return segments.map((it) => `/${it}`).join('');
  throw new Error(`--root-path ${JSON.stringify(written)} is not a plain path: write one such as tools/rollouts`);
}

function hostOf(written: string): string {
  if (/^(\*\.)?[\w.-]+$|^\[[\da-f:]+]$/i.test(written)) return written.toLowerCase();
  throw new Error(`--allowed-host ${JSON.stringify(written)} is not a host name: write it without scheme or port`);
}

export async function runDashboard(command: Command): Promise<void> {
  const flags = command.optsWithGlobals<Flags>();
  if (flags.port > 65535) throw new Error(`--port ${flags.port} is not a port: write one up to 65535`);
  const root = rootOf(flags.rootPath);
  const everywhere = ['0.0.0.0', '::'].includes(flags.address);
  const host = everywhere ? 'localhost' : isIPv6(flags.address) ? `[${flags.address}]` : flags.address;
  const hosts = [host, ...(flags.allowedHost ?? [])].map(hostOf);
  const login = loginOf(flags, process.env);
  const isRandom = login.kind === 'shared' && process.env.OUTRIDER_DASHBOARD_TOKEN === undefined;
  const log = (line: string): void => console.error(printable(line));

  await withCluster(command, async ({ client, namespace }) => {
    const { server: cluster } = client.connection;
    // No token is sent over plain HTTP, so behind `kubectl proxy` everyone would act as its owner.
    if (login.kind === 'kubernetes' && cluster.protocol !== 'https:') {
      throw new Error(`--login=kubernetes needs an API server with https, and ${cluster.origin} has none`);
    }
    const sharedFleet = new Fleet(client, () => Promise.resolve([namespace]));
    const readOnly = flags.readOnly === true;
    const server = dashboardServer({ client, namespace, sharedFleet, root, hosts, login, readOnly, log });
    try {
      if (login.kind === 'shared') await sharedFleet.start();
      await once(server.listen(flags.port, flags.address), 'listening').catch((error: unknown) => {
        throw new Error(`${messageOf(error)}. Choose another --port or --address.`);
      });
      const { port } = server.address() as AddressInfo;
      const filter = flags.namespace ? `?namespace=${encodeURIComponent(flags.namespace)}` : '';
      console.log(
        `The dashboard is at http://${host}:${port}${root}/${filter}${isRandom ? `#token=${login.token}` : ''}`,
      );
      if (sharedFleet.onlyNamespaces)
        log(`These credentials cannot watch every namespace, so it lists only ${namespace}.`);
      await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
    } finally {
      sharedFleet.stop();
      server.close().closeAllConnections();
    }
  });
}
