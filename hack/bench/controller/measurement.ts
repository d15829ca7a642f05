import { type ApiRequest, isWrite } from '../../cluster/audit-log.ts';
import type { ControllerProcess } from '../../cluster/controller-process.ts';
import type { Contender } from './contenders.ts';
import type { Stage } from './stage.ts';

export interface Sizes {
  readonly rollouts: number;
  readonly replicas: number;
  readonly fleets: readonly number[];
  readonly peerFleet: number;
  readonly samples: number;
  readonly releases: number;
  readonly neighbourReleases: number;
  /** Seconds. */
  readonly cap: number;
}

export type Figures = Readonly<Record<string, number | undefined>>;
export type Measurement = (contender: Contender, sizes: Sizes) => Promise<Figures>;

export function controllerOn({ controller }: Stage): ControllerProcess {
  if (controller === undefined) throw new Error('this measurement needs a controller of Rollouts');
  return controller;
}

/** Refused writes count. Watches do not. */
export function countRequests(
  requests: readonly ApiRequest[],
): Record<'writes' | 'events' | 'dryRuns' | 'reads', number> {
  const count = (holds: (request: ApiRequest) => boolean): number => requests.filter(holds).length;
  return {
    writes: count((it) => isWrite(it) && it.resource !== 'events'),
    events: count((it) => isWrite(it) && it.resource === 'events'),
    dryRuns: count((it) => it.uri.includes('dryRun=')),
    reads: count((it) => it.verb === 'get' || it.verb === 'list'),
  };
}

/** One of the controller's own series without labels, if it has it. */
export async function metricOf(controller: ControllerProcess, name: string): Promise<number | undefined> {
  const value = new RegExp(`^${name} (\\S+)$`, 'm').exec(await controller.metrics())?.[1];
  return value === undefined ? undefined : Number(value);
}
