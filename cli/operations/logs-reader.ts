// Reads the log of one container, and follows it through restarts and broken connections.
import { PODS } from '../../controller/api/resources.ts';
import type { ContainerStatus, Pod } from '../../controller/api/types.ts';
import type { ContainerAddress } from '../../controller/kube/attach.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import type { Client } from '../../controller/kube/client.ts';
import { type Clock, sleep } from '../../controller/kube/clock.ts';
import { objectPath } from '../../controller/kube/paths.ts';

export interface LogLine {
  readonly pod: string;
  readonly container: string;
  /** RFC 3339 with nanoseconds, by the node's clock. */
  readonly time: string;
  readonly text: string;
}

/** Reading waits for a promise that it returns, so a slow reader does not fill our memory. */
export type OnLine = (line: LogLine) => void | Promise<void>;

export interface ReadOptions {
  readonly follow?: boolean;
  readonly previous?: boolean;
  /** Start with this many of the last lines. It counts only until the first line has been read. */
  readonly tail?: number;
  readonly signal?: AbortSignal;
}

const TIMESTAMPED = /^(\d{4}-\d\d-\d\dT\S+) (.*?)\r?$/s;
const NEXT_LOOK_MS = 500;

/** Remembers how far it has read, so that each `read` gives only new lines. */
export class ContainerLog {
  private lastTime?: string;

  constructor(
    private readonly client: Pick<Client, 'lines'>,
    readonly address: ContainerAddress,
    private readonly onLine: OnLine,
  ) {}

  async read({ follow, previous, tail, signal }: ReadOptions = {}): Promise<void> {
    const { namespace, pod, container } = this.address;
    let readUpTo = this.lastTime;
    const query = {
      container,
      timestamps: 'true',
      follow: follow ? 'true' : undefined,
      previous: previous ? 'true' : undefined,
      sinceTime: readUpTo,
      tailLines: readUpTo === undefined ? tail?.toString() : undefined,
    };
    const path = objectPath({ resource: PODS, namespace, name: pod }, 'log');
    for await (const line of this.client.lines({ method: 'GET', path, query, signal })) {
      const [, time, text = ''] = TIMESTAMPED.exec(line) ?? [];
      // The kubelet has already answered 200 when it finds that it cannot read a log, and writes its error as the body.
      if (time === undefined) throw new Error(line);
      // `sinceTime` is rounded down to a second, so some lines come again.
      if (readUpTo !== undefined && !isLater(time, readUpTo)) continue;
      readUpTo = undefined;
      this.lastTime = time;
      await this.onLine({ pod, container, time, text });
    }
  }
}

function isLater(time: string, than: string): boolean {
  const fraction = (text: string): number => Number(/\.\d+/.exec(text)?.[0] ?? 0);
  return (Date.parse(time) - Date.parse(than) || fraction(time) - fraction(than)) > 0;
}

export function containerStatus({ status }: Pod, container: string): ContainerStatus | undefined {
  const { initContainerStatuses = [], containerStatuses = [], ephemeralContainerStatuses = [] } = status ?? {};
  return [...initContainerStatuses, ...containerStatuses, ...ephemeralContainerStatuses].find(
    ({ name }) => name === container,
  );
}

/** Between two runs of a container, the kubelet serves the log of the one that ended. */
export function hasLog(status: ContainerStatus | undefined): status is ContainerStatus {
  return (status?.state?.running ?? status?.state?.terminated ?? status?.lastState?.terminated) !== undefined;
}

export interface FollowLogOptions {
  /** The pod as it is now, from a cache. Undefined once it is gone. */
  readonly currentPod: () => Pod | undefined;
  /** The restart count of the first run to show. */
  readonly firstRun: number;
  /** For the first run. */
  readonly tail?: number;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  /** Told of the first of several failures in a row. */
  readonly onTrouble: (error: unknown) => void;
}

/** Resolves when the pod is gone or the signal fires. It rejects only if the user may not read the log. */
export async function followLog(log: ContainerLog, options: FollowLogOptions): Promise<void> {
  const { currentPod, firstRun, signal, clock, onTrouble } = options;
  const tailOf = (run: number): number | undefined => (run === firstRun ? options.tail : undefined);
  let latestRun = firstRun;
  let finishedRun: number | undefined;
  let failures = 0;

  for (let pod = currentPod(); pod !== undefined && !signal.aborted; pod = currentPod()) {
    const status = containerStatus(pod, log.address.container);
    const run = status?.restartCount ?? 0;
    if (hasLog(status) && (status.state?.running !== undefined || run !== finishedRun)) {
      try {
        // A short run can begin and end between two looks. The node may have removed its log already.
        if (run > latestRun) await log.read({ previous: true, tail: tailOf(run - 1), signal }).catch(() => undefined);
        latestRun = run;
        await log.read({ follow: true, tail: tailOf(run), signal });
        finishedRun = status.state?.running === undefined ? run : undefined;
        failures = 0;
      } catch (error) {
        if (hasCode(error, 401, 403)) throw error;
        const leaving = hasCode(error, 404) || (currentPod() ?? pod).metadata.deletionTimestamp !== undefined;
        if (++failures === 1 && !signal.aborted && !leaving) onTrouble(error);
      }
    }
    await sleep(clock, NEXT_LOOK_MS * Math.min(1 + failures, 10), signal);
  }
}
