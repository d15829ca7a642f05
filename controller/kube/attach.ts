// Connects streams to a running container. This is the only module that uses @kubernetes/client-node, and it is loaded
// on demand. It imports two files of the package, whose index would load every generated model as well.
import type { Readable, Writable } from 'node:stream';
import { Attach } from '@kubernetes/client-node/dist/attach.js';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { WebSocketHandler, type WebSocketInterface } from '@kubernetes/client-node/dist/web-socket-handler.js';
import type { Client } from './client.ts';
import type { Status } from './replies.ts';

export interface ContainerAddress {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
}

interface AttachStreams {
  readonly stdin: Readable;
  /** If it is a terminal, the container's terminal is kept at its size. */
  readonly stdout: Writable;
  readonly stderr: Writable;
  /** Whether the container has a terminal. */
  readonly tty: boolean;
}

/** The part of a `ws` socket that is used here. */
interface Socket {
  once(event: 'close', listener: () => void): void;
  ping(): void;
}

const HANDSHAKE_TIMEOUT_MS = 35_000;
/** Load balancers drop a connection that is idle, as a shell often is. */
const PING_EVERY_MS = 15_000;

/** Resolves when the node ends the session, and rejects if it refuses or the connection breaks. */
export async function attach(client: Client, address: ContainerAddress, streams: AttachStreams): Promise<void> {
  const handler = new WebSocketHandler(await configOf(client));
  let status: (Status & { status?: string }) | undefined;
  // `Attach` discards the closing status, which tells the end of a session from a broken connection.
  const keepingStatus: WebSocketInterface = {
    connect: (path, onText, onData) =>
      handler.connect(path, onText, (channel, data) => {
        if (channel !== WebSocketHandler.StatusStream) return onData?.(channel, data) ?? true;
        if (data.length > 0) status = JSON.parse(data.toString()) as Status;
        return true;
      }),
  };

  const { stdin, stdout, stderr, tty } = streams;
  const socket = (await new Attach(handler.config, keepingStatus)
    // A terminal has one output, and the server refuses a second.
    .attach(address.namespace, address.pod, address.container, stdout, tty ? null : stderr, stdin, tty)
    .catch((cause: { message: string }) => {
      const hint = cause.message.endsWith(' 403') ? ' (you need the rights to get and create pods/attach)' : '';
      throw new Error(cause.message + hint, { cause });
    })) as Socket;
  const pings = setInterval(() => socket.ping(), PING_EVERY_MS);
  await new Promise<void>((resolve) => socket.once('close', resolve));
  clearInterval(pings);
  if (status?.status !== 'Success') throw new Error(status?.message ?? 'the connection was lost');
}

/** Gives the library our credentials, TLS settings and proxy. It would merge kubeconfig files differently. */
async function configOf(client: Client): Promise<KubeConfig> {
  const { server, requestTimeoutMs = HANDSHAKE_TIMEOUT_MS } = client.connection;
  const options = { ...(await client.upgradeOptions()), handshakeTimeout: requestTimeoutMs };
  const config: Pick<KubeConfig, 'getCurrentCluster' | 'applyToHTTPSOptions'> = {
    getCurrentCluster: () => ({ name: '', server: server.href.replace(/\/$/, ''), skipTLSVerify: false }),
    applyToHTTPSOptions: (target) => Promise.resolve(void Object.assign(target, options)),
  };
  return config as KubeConfig;
}
