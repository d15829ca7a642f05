import type { Command } from 'commander';
import { CLI_MANAGER } from '../../../controller/api/signature.ts';
import { VERSION } from '../../../controller/api/version.ts';
import { connect, type Client, type ConnectionOptions } from '../../../controller/kube/client.ts';

export interface Session {
  readonly client: Client;
  readonly namespace: string;
}

/** Connects as the command's flags say. The caller closes the client. */
export function connectAs(command: Command): Client {
  const { cluster, ...flags } = command.optsWithGlobals<
    Omit<ConnectionOptions, 'cluster'> & { cluster?: string | true }
  >();
  return connect({
    ...flags,
    cluster: cluster === true ? undefined : cluster,
    userAgent: `${CLI_MANAGER}/${VERSION}`,
  });
}

/** Connects for as long as the work takes. */
export async function withCluster<Result>(
  command: Command,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const client = connectAs(command);
  try {
    return await work({ client, namespace: client.namespace });
  } finally {
    client.close();
  }
}
