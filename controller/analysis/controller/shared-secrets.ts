// The metrics of a run share one reading of its Secrets for a moment, so that the requests do not multiply.
import type { AnalysisRun } from '../../api/types.ts';
import type { Clock } from '../../kube/clock.ts';
import type { ArgumentValues } from '../resolve-metric.ts';

const SHARED_MS = 5000;

type Read = (run: AnalysisRun) => Promise<ArgumentValues>;

export function sharingSecrets(clock: Clock, read: Read): Read {
  /** By the arguments' identity, which the cache keeps for as long as the spec stays the same. */
  const readings = new Map<object, Promise<ArgumentValues>>();
  return (run) => {
    const { args = [] } = run.spec;
    if (!args.some(({ valueFrom }) => valueFrom?.secretKeyRef !== undefined)) return read(run);
    const known = readings.get(args);
    if (known !== undefined) return known;
    const reading = read(run);
    const forget = (): boolean => readings.delete(args);
    readings.set(args, reading);
    reading.then(() => clock.after(SHARED_MS, forget), forget);
    return reading;
  };
}
