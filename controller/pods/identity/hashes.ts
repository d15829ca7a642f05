// The two hashes that Argo Rollouts writes, bit for bit, and Outrider's own digest.
import { hash } from 'node:crypto';
import { canonicalJson, type JsonObject } from '../../api/json.ts';
import { memoize } from '../../api/memoize.ts';
import type { HashDialect } from '../../api/settings.ts';
import { goJson, type Encoding } from './go-json.ts';
import { POD_TYPES } from './pod-fields.ts';
import { STEP_TYPES } from './step-fields.ts';

export const HASH_DIALECTS: readonly HashDialect[] = ['v1.9', 'v1.8'];

const falseClusterScope = ({ clusterScope }: JsonObject): string | undefined =>
  clusterScope ? undefined : 'clusterScope';

const ENCODINGS: Readonly<Record<HashDialect, Encoding>> = {
  'v1.9': {},
  'v1.8': {
    defaults: { ObjectMeta: () => ({ creationTimestamp: null }), Analysis: () => ({ analysisRunMetadata: {} }) },
    omits: { TemplateReference: falseClusterScope, ExperimentAnalysis: falseClusterScope },
  },
};

const FNV_OFFSET = 2166136261;
const FNV_PRIME = 16777619;

function fnv1a(bytes: Uint8Array, state = FNV_OFFSET): number {
  for (const byte of bytes) state = Math.imul(state ^ byte, FNV_PRIME);
  return state >>> 0;
}

/** Digits are replaced by characters that cannot spell a word. */
const toLabel = (sum: number): string => String(sum).replace(/\d/g, (digit) => '456789bcdf'.charAt(Number(digit)));

function memoizeByDialect<Input extends object>(
  encode: (input: Input, encoding: Encoding) => string,
): (input: Input, dialect: HashDialect) => number {
  const sumsOf = memoize<Input, Partial<Record<HashDialect, number>>>(() => ({}));
  return (input, dialect) => (sumsOf(input)[dialect] ??= fnv1a(Buffer.from(encode(input, ENCODINGS[dialect]))));
}

const sumOfTemplate = memoizeByDialect((template, encoding) => goJson(template, POD_TYPES.PodTemplateSpec, encoding));

const sumOfSteps = memoizeByDialect((steps: readonly unknown[], encoding) =>
  steps.length === 0 ? 'null' : `[${steps.map((step) => goJson(step ?? {}, STEP_TYPES.Step, encoding)).join(',')}]`,
);

/** The `rollouts-pod-template-hash` of a template as stored. A `collisionCount` of 0 differs from none. */
export function podTemplateHash(template: object, dialect: HashDialect, collisionCount?: number | null): string {
  const sum = sumOfTemplate(template, dialect);
  if (collisionCount == null) return toLabel(sum);
  const suffix = Buffer.alloc(8);
  suffix.writeUInt32LE(collisionCount >>> 0);
  return toLabel(fnv1a(suffix, sum));
}

/** The `status.currentStepHash` of a canary's steps. */
export function stepHash(steps: readonly unknown[] | null | undefined, dialect: HashDialect): string {
  return toLabel(sumOfSteps(steps ?? [], dialect));
}

/** SHA-256 of a template with sorted keys and no nulls. It depends on no table, so no upgrade can change it. */
export const templateDigest: (template: object) => string = memoize((template) =>
  hash('sha256', canonicalJson(template)),
);
