import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { isIPv6, type AddressInfo } from 'node:net';
import type { Command } from 'commander';
import { messageOf } from '../../../controller/kube/errors.ts';
import { Fleet } from '../../dashboard-server/fleet.ts';
import { dashboardServer } from '../../dashboard-server/server.ts';
import { printable } from '../../terminal/printable.ts';
import { withCluster } from '../shared/session.ts';

interface Flags {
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

function givenToken(): string | undefined {
  const token = process.env.OUTRIDER_DASHBOARD_TOKEN?.trim();
  if (token === undefined || /^[!-~]{16,}$/.test(token)) return token;
  throw new Error('OUTRIDER_DASHBOARD_TOKEN must have 16 or more ASCII characters, and no space');
}

export async function runDashboard(command: Command): Promise<void> {
  const flags = command.optsWithGlobals<Flags>();
  if (flags.port > 65535) throw new Error(`--port ${flags.port} is not a port: write one up to 65535`);
  const root = rootOf(flags.rootPath);
  const everywhere = ['0.0.0.0', '::'].includes(flags.address);
  const host = everywhere ? 'localhost' : isIPv6(flags.address) ? `[${flags.address}]` : flags.address;
  const hosts = [host, ...(flags.allowedHost ?? [])].map(hostOf);
  const given = givenToken();
  const token = given ?? randomBytes(24).toString('base64url');
  const log = (line: string): void => console.error(printable(line));

  await withCluster(command, async ({ client, namespace }) => {
    const fleet = new Fleet(client, namespace);
    const readOnly = flags.readOnly === true;
    const server = dashboardServer({ client, namespace, fleet, root, hosts, token, readOnly, log });
    try {
      await fleet.start();
      await once(server.listen(flags.port, flags.address), 'listening').catch((error: unknown) => {
        throw new Error(`${messageOf(error)}. Choose another --port or --address.`);
      });
      const { port } = server.address() as AddressInfo;
      const filter = flags.namespace ? `?namespace=${encodeURIComponent(flags.namespace)}` : '';
      console.log(`The dashboard is at http://${host}:${port}${root}/${filter}${given ? '' : `#token=${token}`}`);
      if (fleet.onlyNamespace) log(`These credentials cannot watch every namespace, so it lists only ${namespace}.`);
      await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
    } finally {
      fleet.stop();
      server.close().closeAllConnections();
    }
  });
}
