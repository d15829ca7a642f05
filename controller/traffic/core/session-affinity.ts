// Sticky canaries: cookies keep each user on one side. They belong to one *draw*, which lasts while the canary has some
// of the weight and that weight does not fall. A new draw ignores all earlier cookies, which frees everyone.
import { SESSION_AFFINITY } from '../../api/keys.ts';
import type { KubeObject } from '../../api/objects.ts';
import { noted } from './additions.ts';
import type { RouteRequest, RoutedRollout } from './definition.ts';

export const COOKIE_SECONDS = 7 * 24 * 3600;

/** How one route divides its requests. Stable gets the rest. */
export interface Shares {
  readonly canary: number;
  /** An Experiment's weight in this route, given its weight among all users. */
  ofExperiment(weight: number): number;
}

/** The users whose `cookie` header matches, and where they go. */
export interface Cohort {
  readonly pattern: string;
  readonly shares: Shares;
}

export interface Affinity {
  /** To keep under `affinity` among the object's additions: the draw, the weight before this one, and this one. */
  readonly record: readonly string[];
  /** For a proxy that sets the cookie itself. */
  readonly cookieName: string;
  /** For a proxy that only matches and adds headers: each side's `Set-Cookie`, and the cohorts, of which the first match counts. */
  readonly setCookie: { readonly stable: string; readonly canary: string };
  readonly cohorts: readonly Cohort[];
}

/** It has no dot, so it can stand in a pattern. No Rollout's prefix is the beginning of another's. */
export function cookiePrefix({ namespace, rollout }: RoutedRollout): string {
  return `outrider_${namespace}_${rollout.metadata.name.replaceAll('.', '_')}__`;
}

export const isOurCookie = (text = ''): boolean => text.startsWith('outrider_');

export const sharesOf = ({ split }: RouteRequest): Shares => ({
  canary: split.canary.weight,
  ofExperiment: (weight) => weight,
});

function drawOf(request: RouteRequest, object: KubeObject): { draw: string; earlier: number } {
  const { weight, podTemplateHash = '' } = request.split.canary;
  // Routes may share a host, and so its cookies. One that joins late takes the draw of the others.
  const records = [object, ...request.world.objects].map((it) => noted(request, it, 'affinity'));
  for (const [draw = '', earlier, last] of records) {
    if (!draw.startsWith(`${podTemplateHash}-`) || !/^[\w-]+$/.test(draw) || !(weight >= Number(last))) continue;
    return { draw, earlier: Number(weight > Number(last) ? last : earlier) || 0 };
  }
  return { draw: `${podTemplateHash}-${Math.floor(request.now).toString(36)}-${weight}`, earlier: 0 };
}

/** Absent while nobody is to be kept on a side. */
export function affinityOf(request: RouteRequest, object: KubeObject): Affinity | undefined {
  const { rollout, split, maxWeight } = request;
  const { weight, podTemplateHash } = split.canary;
  const { abort, currentPodHash } = rollout.status ?? {};
  const isUnderTest = abort !== true && podTemplateHash === currentPodHash && weight > 0 && weight < maxWeight;
  if (rollout.metadata.annotations?.[SESSION_AFFINITY] !== 'cookie' || !isUnderTest) return undefined;

  const { draw, earlier } = drawOf(request, object);
  const prefix = cookiePrefix(request);
  const [canary, stable] = [`${prefix}canary=${draw}`, `${prefix}stable=${draw}_`];
  // Some proxies anchor a pattern and some do not.
  const cohort = (cookie: string, share: number): Cohort => ({
    pattern: `^(.*; *)?${cookie}(;.*)?$`,
    shares: { canary: share, ofExperiment: (all) => Math.floor((all * (maxWeight - share)) / (maxWeight - weight)) },
  });
  // From 20 to 60, the 80 who were left on stable draw again, and 40 of them move: a share of 50.
  const moving = Math.round(((weight - earlier) * maxWeight) / (maxWeight - earlier));
  const attributes = `; Path=/; Max-Age=${COOKIE_SECONDS}; HttpOnly`;
  return {
    record: [draw, String(earlier), String(weight)],
    cookieName: prefix + draw,
    setCookie: { canary: canary + attributes, stable: `${stable}${weight}${attributes}` },
    cohorts: [
      cohort(canary, maxWeight),
      cohort(`${stable}${weight}`, 0),
      ...(earlier > 0 ? [cohort(`${stable}[0-9]+`, moving)] : []),
    ],
  };
}
