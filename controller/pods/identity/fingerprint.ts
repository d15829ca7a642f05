import { hash } from 'node:crypto';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { Affinity } from '../../api/types.ts';
import { withoutInjectedTerm } from './anti-affinity.ts';
import { goJson, type Encoding } from './go-json.ts';
import { POD_DEFAULTS } from './pod-defaults.ts';
import { POD_TYPES } from './pod-fields.ts';

const AFTER_DEFAULTS: Encoding = {
  defaults: POD_DEFAULTS,
  omits: {
    // A deprecated alias, which the defaults have read into `serviceAccountName`.
    PodSpec: () => 'serviceAccount',
  },
  quantity: rememberedValueOf,
  sparse: true,
};

const ON_HOST_NETWORK: Encoding = {
  ...AFTER_DEFAULTS,
  // Every such pod gets this default, and before Kubernetes 1.28 its ReplicaSet did too.
  defaults: { ...POD_DEFAULTS, ContainerPort: ({ containerPort }) => ({ hostPort: containerPort, protocol: 'TCP' }) },
};

/** Equal for pod specs that are equal after defaults, unknown fields included and the injected term aside. */
export function podSpecFingerprint(podSpec: object | null | undefined): string {
  let spec: unknown = podSpec ?? {};
  if (isJsonObject(spec) && isJsonObject(spec.affinity)) spec = { ...spec, affinity: ownAffinity(spec.affinity) };
  const encoding = isJsonObject(spec) && spec.hostNetwork === true ? ON_HOST_NETWORK : AFTER_DEFAULTS;
  return hash('sha256', goJson(spec, POD_TYPES.PodSpec, encoding), 'base64url');
}

/** Nothing shows whether an empty object was there before a term was injected into it, so it counts as missing. */
function ownAffinity(affinity: Affinity): JsonObject | undefined {
  const own: JsonObject = { ...withoutInjectedTerm(affinity) };
  if (isVacant(own.podAntiAffinity)) own.podAntiAffinity = undefined;
  return isVacant(own) ? undefined : own;
}

function isVacant(value: unknown): boolean {
  return (
    isJsonObject(value) &&
    Object.values(value).every((each) => each == null || (Array.isArray(each) && each.length === 0))
  );
}

/** A fleet uses few different quantities, and the exact arithmetic is slow. */
const knownValues = new Map<string, string | undefined>();
const MOST_KNOWN_VALUES = 500;
const LONGEST_KNOWN = 30;

function rememberedValueOf(written: string | number, kind: 'quantity' | 'amount'): string | undefined {
  const key = `${kind} ${written}`;
  if (key.length > LONGEST_KNOWN) return valueOf(written, kind);
  if (knownValues.size >= MOST_KNOWN_VALUES) knownValues.clear();
  if (!knownValues.has(key)) knownValues.set(key, valueOf(written, kind));
  return knownValues.get(key);
}

function valueOf(written: string | number, kind: 'quantity' | 'amount'): string | undefined {
  const nanos = parseQuantity(written)?.nanos;
  if (nanos === undefined) return undefined;
  // The server rounds resource amounts away from zero, to thousandths.
  const value = kind === 'amount' ? (nanos + (nanos < 0n ? -999_999n : 999_999n)) / 1_000_000n : nanos;
  return `${value}${kind === 'amount' ? 'm' : 'n'}`;
}
