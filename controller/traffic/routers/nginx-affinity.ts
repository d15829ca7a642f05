// ingress-nginx gives the canary the session affinity of the stable Ingress, and reads none from the canary's own.
import type { Write } from '../../api/plan.ts';
import { noted, withAdditions } from '../core/additions.ts';
import type { RouteRequest, RoutedRollout } from '../core/definition.ts';
import { INGRESSES, pathsOf, serviceOf, type Ingress } from '../core/ingress.ts';
import { update, withMetadata } from '../core/objects.ts';
import { namedServices } from '../core/routed-rollout.ts';
import type { RouterVerdict } from '../core/router.ts';
import { affinityOf, COOKIE_SECONDS, type Affinity } from '../core/session-affinity.ts';
import { rejected } from '../core/verdicts.ts';

export function hasOwnAffinity(routed: RoutedRollout, stable: Ingress, prefix: string): boolean {
  const key = `${prefix}/affinity`;
  return stable.metadata.annotations?.[key] !== undefined && !noted(routed, stable, 'annotations').includes(key);
}

function withAffinity(request: RouteRequest, stable: Ingress, prefix: string, affinity?: Affinity): Ingress {
  const before = noted(request, stable, 'annotations');
  if (!affinity && before.length === 0) return stable;
  const bare = withMetadata(stable, 'annotations', Object.fromEntries(before.map((key) => [key, undefined])));
  const wanted = affinity && {
    [`${prefix}/affinity`]: 'cookie',
    [`${prefix}/session-cookie-name`]: affinity.cookieName,
    [`${prefix}/session-cookie-max-age`]: String(COOKIE_SECONDS),
  };
  const added = Object.entries(wanted ?? {}).filter(([key]) => bare.metadata.annotations?.[key] === undefined);
  return withAdditions(request, withMetadata(bare, 'annotations', Object.fromEntries(added)), {
    annotations: added.map(([key]) => key),
    affinity: affinity?.record ?? [],
  });
}

export function planAffinity(
  request: RouteRequest,
  stable: Ingress,
  prefix: string,
): { writes: Write[]; verdict?: RouterVerdict } {
  const affinity = hasOwnAffinity(request, stable, prefix) ? undefined : affinityOf(request, stable);
  const ours: (string | undefined)[] = Object.values({ ...namedServices(request) });
  const other = stable.spec?.rules
    ?.flatMap(pathsOf)
    .map(serviceOf)
    .find((name) => name && !ours.includes(name));
  if (!affinity || other === undefined) {
    return { writes: update(INGRESSES, stable, withAffinity(request, stable, prefix, affinity)) };
  }
  const found = `session affinity on Ingress "${stable.metadata.name}" would apply to Service "${other}" too`;
  return {
    writes: update(INGRESSES, stable, withAffinity(request, stable, prefix)),
    verdict: rejected(`${found}. Move its paths to another Ingress`),
  };
}
