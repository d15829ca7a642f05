import type { Client } from '../../controller/kube/client.ts';
import type { Named } from '../operations/outcome.ts';
import type { Fleet } from './fleet.ts';
import type { Exchange } from './http.ts';

export interface Context {
  readonly client: Client;
  /** The kubeconfig's. */
  readonly namespace: string;
  readonly fleet: Fleet;
  /** Empty, or a path with a leading slash only. */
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
