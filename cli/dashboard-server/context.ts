import type { Client } from '../../controller/kube/client.ts';
import type { Named } from '../operations/operation.ts';
import type { Fleet } from './fleet.ts';
import type { Exchange } from './http.ts';

export interface Context {
  readonly client: Client;
  /** The kubeconfig's default namespace. */
  readonly namespace: string;
  readonly fleet: Fleet;
  /** The path prefix that the dashboard is served under: empty, or with a leading slash and no trailing one. */
  readonly root: string;
  readonly hosts: readonly string[];
  readonly token: string;
  readonly readOnly: boolean;
  readonly log: (line: string) => void;
}

export interface Call extends Context, Exchange {
  /** The path's `:namespace` and `:name`. */
  readonly named: Named;
  readonly params: Readonly<Record<string, string>>;
}

/** A handler returns the JSON to send, or nothing once its stream has ended. */
export type Route = readonly [method: 'GET' | 'PUT' | 'POST', path: string, handler: (call: Call) => unknown];
