// The requests that both a user's route and a step match, written as one match of a VirtualService.
import { jsonEqual } from '../../../api/json.ts';
import { RouteFault } from '../../core/definition.ts';
import type { StringMatch } from '../../core/header-match.ts';
import type { IstioRoute, RouteMatch } from './virtual-service.ts';

/** The text that every matching value begins with. */
function headOf({ exact, prefix, regex = '' }: StringMatch): string {
  return exact ?? prefix ?? (regex.includes('|') ? '' : (/^\^?((?:[\w/-](?![*?{]))*)/.exec(regex)?.[1] ?? ''));
}

/** Null if no value matches both. Istio has room for one test of each part of a request. */
function both(
  part: string,
  given: StringMatch | undefined,
  wanted: StringMatch | undefined,
  ignoreCase = false,
): StringMatch | undefined | null {
  if (!given || !wanted || jsonEqual(given, wanted)) return given ?? wanted;
  const head = (match: StringMatch): string => (ignoreCase ? headOf(match).toLowerCase() : headOf(match));
  const covers = (wide: StringMatch, narrow: StringMatch): boolean =>
    Object.keys(wide).length === 0 ||
    wide.regex === '.*' ||
    (part === 'uri' && (wide.prefix === '/' || wide.regex === '/.*')) ||
    (wide.prefix !== undefined && head(narrow).startsWith(head(wide))) ||
    (wide.exact !== undefined && narrow.exact !== undefined && head(wide) === head(narrow));
  if (covers(wanted, given)) return given;
  if (covers(given, wanted)) return wanted;
  const mayContinue = (short: StringMatch, long: StringMatch): boolean =>
    head(long).startsWith(head(short)) &&
    (short.exact === undefined || (head(long) === head(short) && long.exact === undefined));
  if (!mayContinue(given, wanted) && !mayContinue(wanted, given)) return null;
  const tests = `${JSON.stringify(wanted)} cannot be combined with the route's own ${JSON.stringify(given)}`;
  throw new RouteFault(`its ${part} ${tests}. Write an exact or a prefix match`);
}

function combined(given: RouteMatch, wanted: RouteMatch): RouteMatch[] {
  const uri = both('uri', given.uri, wanted.uri, given.ignoreUriCase);
  const method = uri === null ? null : both('method', given.method, wanted.method);
  if (uri === null || method === null) return [];
  const headers = { ...given.headers };
  for (const [name, test] of Object.entries(wanted.headers ?? {})) {
    const key = Object.keys(headers).find((it) => it.toLowerCase() === name.toLowerCase()) ?? name;
    const result = both(`header ${name}`, headers[key], test);
    if (result === null) return [];
    headers[key] = result ?? test;
  }
  return [{ ...given, uri, method, ...(wanted.headers && { headers }) }];
}

/** A rewrite replaces the prefix that matched. With `/shop` rewritten to `/v2`, the narrower `/shop/cart` needs `/v2/cart`. */
function rewriteFor({ rewrite }: IstioRoute, given: RouteMatch, { uri }: RouteMatch): IstioRoute['rewrite'] {
  if (!rewrite?.uri || uri === undefined || uri === given.uri) return rewrite;
  if (given.uri?.regex !== undefined) return rewrite;
  const path = uri.exact ?? uri.prefix;
  if (path !== undefined) return { ...rewrite, uri: rewrite.uri + path.slice((given.uri?.prefix ?? '/').length) };
  throw new RouteFault(
    "a regular expression for its path would change the route's rewrite. Write an exact or a prefix match",
  );
}

/** The route, for only those of its requests that one of `wanted` matches too. */
export function narrowed(route: IstioRoute, wanted: readonly RouteMatch[]): IstioRoute[] {
  const parts = (route.match?.length ? route.match : [{}]).flatMap((given) =>
    wanted.flatMap((it) => combined(given, it)).map((match) => ({ match, rewrite: rewriteFor(route, given, match) })),
  );
  if (parts.some(({ rewrite }) => rewrite !== route.rewrite)) {
    return parts.map(({ match, rewrite }) => ({ ...route, match: [match], rewrite }));
  }
  return parts.length === 0 ? [] : [{ ...route, match: parts.map(({ match }) => match) }];
}
