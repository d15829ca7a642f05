import type { JsonObject } from '../../controller/api/json.ts';
import { describeProblem, type PathSegment } from '../../controller/api/problem.ts';
import type { Position } from '../../controller/languages/yaml/positions.ts';
import { type FileProblem, formatPlace } from '../../controller/languages/yaml/problems.ts';

/** One object of a file. It has a string `apiVersion` and `kind`; nothing else has been checked. */
export interface Manifest {
  /** Aliases share their values, so it must not be changed in place. */
  readonly object: JsonObject & { readonly apiVersion: string; readonly kind: string };
  readonly file: string;
  /** Where a scalar is written, or the key of anything else. A path that is not there gives its nearest parent. */
  locate(path: readonly PathSegment[], part?: 'key' | 'value'): Position;
}

export interface Manifests {
  readonly manifests: readonly Manifest[];
  /** A document with an error is left out of `manifests`; the others are still read. */
  readonly problems: readonly FileProblem[];
}

/** For commands that act on what they read, and so must have all of it. */
export function wholeManifests({ manifests, problems }: Manifests): readonly Manifest[] {
  const errors = problems.filter((problem) => problem.severity === 'error');
  if (errors.length === 0) return manifests;
  throw new Error(errors.map((problem) => `${formatPlace(problem)} ${describeProblem(problem)}`).join('\n'));
}
