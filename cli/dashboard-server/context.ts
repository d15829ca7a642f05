import type { Client } from '../../controller/kube/client.ts';
import type { Named } from '../operations/operation.ts';
import type { Fleet } from './fleet.ts';
import type { Exchange } from './http.ts';
import type { Login } from './login.ts';

export interface Context {
  /** With the dashboard's own credentials. */
  readonly client: Client;
  /** The kubeconfig's default namespace. */
  readonly namespace: string;
  /** Started only for the shared token, whose holders all see the same. */
  readonly sharedFleet: Fleet;
  /** The path prefix that the dashboard is served under: empty, or with a leading slash and no trailing one. */
  readonly root: string;
  readonly hosts: readonly string[];
  readonly login: Login;
  readonly readOnly: boolean;
  readonly log: (line: string) => void;
}

export interface Viewer {
  readonly client: Client;
  /** As the cluster knows them. Absent for the shared token. */
  readonly user?: string;
  /** `namespace` is looked at even if the dashboard cannot find it by itself. */
  readonly openFleet: (namespace?: string) => Promise<Fleet>;
}

/** A handler reaches the cluster only as its viewer. */
export interface Call extends Pick<Context, 'namespace' | 'readOnly' | 'log'>, Viewer, Exchange {
  /** The path's `:namespace` and `:name`. */
  readonly named: Named;
  readonly params: Readonly<Record<string, string>>;
}

/** A handler returns the JSON to send, or nothing once its stream has ended. */
export type Route = readonly [method: 'GET' | 'PUT' | 'POST', path: string, handler: (call: Call) => unknown];
