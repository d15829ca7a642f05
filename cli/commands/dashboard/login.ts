// From the flags and the environment to the way in which people log in.
import { randomBytes } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import type { Login } from '../../dashboard-server/login.ts';

export interface LoginFlags {
  readonly login: Login['kind'];
  readonly trustedProxy?: readonly string[];
  readonly userHeader?: string;
  readonly groupsHeader?: string;
  readonly allowedGroup?: readonly string[];
}

function secretIn(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const secret = env[name]?.trim();
  if (secret === undefined || /^[!-~]{16,}$/.test(secret)) return secret;
  throw new Error(`${name} must have 16 or more ASCII characters, and no space`);
}

function addressesOf(ranges: readonly string[]): BlockList {
  if (ranges.length === 0)
    throw new Error('--login=proxy needs --trusted-proxy: the address that the proxy calls from');
  const addresses = new BlockList();
  for (const range of ranges) {
    const [, address = '', length] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
    const longest = isIP(address) === 6 ? 128 : 32;
    const prefix = Number(length ?? longest);
    if (isIP(address) === 0 || prefix > longest) {
      throw new Error(`--trusted-proxy ${JSON.stringify(range)} is not an address: write 127.0.0.1 or 10.0.8.0/24`);
    }
    if (prefix === 0) throw new Error(`--trusted-proxy ${range} would let anyone be any user: name the proxy's range`);
    addresses.addSubnet(address, prefix, longest === 128 ? 'ipv6' : 'ipv4');
  }
  return addresses;
}

function headerOf(flag: string, name: string): string {
  if (/^[\w-]+$/.test(name)) return name;
  throw new Error(`${flag} ${JSON.stringify(name)} is not a header's name: write one such as X-Forwarded-Email`);
}

export function loginOf(flags: LoginFlags, env: NodeJS.ProcessEnv): Login {
  const { login: kind, trustedProxy, userHeader, groupsHeader, allowedGroup } = flags;
  const token = secretIn(env, 'OUTRIDER_DASHBOARD_TOKEN');
  if (kind !== 'proxy' && (trustedProxy ?? userHeader ?? groupsHeader ?? allowedGroup) !== undefined) {
    throw new Error('--trusted-proxy, --user-header, --groups-header and --allowed-group need --login=proxy');
  }
  if (kind === 'shared') return { kind, token: token ?? randomBytes(24).toString('base64url') };
  if (token !== undefined) throw new Error(`--login=${kind} has no shared token: unset OUTRIDER_DASHBOARD_TOKEN`);
  if (kind === 'kubernetes') return { kind };

  const reserved = allowedGroup?.find((group) => group.startsWith('system:'));
  if (reserved) throw new Error(`--allowed-group ${reserved} is reserved for Kubernetes: bind a group of your own`);
  return {
    kind,
    addresses: addressesOf(trustedProxy ?? []),
    secret: secretIn(env, 'OUTRIDER_DASHBOARD_PROXY_SECRET'),
    userHeader: headerOf('--user-header', userHeader ?? 'X-Forwarded-User'),
    groupsHeader: headerOf('--groups-header', groupsHeader ?? 'X-Forwarded-Groups'),
    groups: allowedGroup ?? [],
  };
}
