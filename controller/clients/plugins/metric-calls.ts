// The methods of a metric plugin.
import type { StringMap } from '../../api/objects.ts';
import type { AnalysisRun, Measurement, Metric } from '../../api/types.ts';
import { goTypeOf } from './go-types.ts';
import { INT, struct } from './gob-encoder.ts';
import type { Call } from './host.ts';
import type { RpcError } from './process.ts';

export interface MetricArguments {
  readonly AnalysisRun?: AnalysisRun;
  readonly Metric: Metric;
  readonly Measurement?: Measurement;
  readonly Limit?: number;
}

export interface GoMeasurement {
  readonly Phase?: string;
  readonly Message?: string;
  readonly Value?: string;
  readonly Metadata?: StringMap;
  readonly ResumeAt?: Buffer;
}

interface Results {
  Run: GoMeasurement;
  Resume: GoMeasurement;
  Terminate: GoMeasurement;
  GarbageCollect: RpcError;
  GetMetadata: StringMap;
}

const ARGUMENT_NAMES: Record<keyof Results, string> = {
  Run: 'RunArgs',
  Resume: 'TerminateAndResumeArgs',
  Terminate: 'TerminateAndResumeArgs',
  GarbageCollect: 'GarbageCollectArgs',
  GetMetadata: 'GetMetadataArgs',
};

/** One type serves for all, since a plugin skips the fields that a method does not have. */
const ARGUMENTS = struct({
  AnalysisRun: goTypeOf('AnalysisRun'),
  Metric: goTypeOf('AnalysisRun', 'spec', 'metrics', 0),
  Measurement: goTypeOf('AnalysisRun', 'status', 'metricResults', 0, 'measurements', 0),
  Limit: INT,
});

export function callMetric<Method extends keyof Results>(
  call: Call,
  method: Method,
  value: MetricArguments,
): Promise<Results[Method]> {
  return call(method, { name: ARGUMENT_NAMES[method], type: ARGUMENTS, value });
}
