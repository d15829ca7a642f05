// What each proxy does with one request, given the objects of a cluster. The models follow the proxies' sources and
// specifications, and share no code with the routers.
import type { Json } from './router-fixtures.ts';

export interface Request {
  readonly host?: string;
  readonly path: string;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly query?: Readonly<Record<string, string>>;
}

export interface Backend {
  /** `<namespace>/<service>`, and then `#<subset>` or `@<kind>` if it has one. */
  readonly to: string;
  readonly share: number;
  readonly port?: number;
  /** The `Set-Cookie` of its responses. */
  readonly cookie?: string;
}

export interface Outcome {
  readonly backends: readonly Backend[];
  /** The path that a backend sees, and the route's timeouts and the like. */
  readonly treatment?: Json;
  readonly mirrors?: readonly string[];
}

export type Proxy = (objects: readonly Json[], request: Request) => Outcome;

const NOT_FOUND = { backends: [] };
const ofKind = (objects, kind) => objects.filter((it) => it.kind === kind);
const whole = (pattern, text) => text !== undefined && new RegExp(`^(?:${pattern})$`).test(text);
const isBelow = (path, prefix) => `${path}/`.startsWith(prefix.replace(/\/?$/, '/'));
const cookieOf = ({ headers }: Request, name) => new URLSearchParams(headers?.cookie?.replaceAll('; ', '&')).get(name);

function weighted(entries): Backend[] {
  const total = entries.reduce((sum, { weight }) => sum + weight, 0);
  return entries.filter(({ weight }) => weight > 0).map(({ weight, ...rest }) => ({ ...rest, share: weight / total }));
}

/** The first of those with the highest rank. */
function best(candidates, rankOf) {
  const compare = (a, b) =>
    rankOf(b)
      .map((rank, at) => rank - rankOf(a)[at])
      .find(Boolean) ?? 0;
  return candidates.toSorted(compare)[0];
}

export const gateway: Proxy = (objects, request) => {
  const [route] = objects.filter(({ kind }) => /^(HTTP|GRPC|TCP|TLS)Route$/.test(kind));
  if (route.spec.rules.length > 16) throw new Error('the API server refuses more than 16 rules');
  const names = route.spec.rules.flatMap(({ name }) => name ?? []);
  if (new Set(names).size < names.length) throw new Error('the API server refuses two rules of one name');
  const passes = (tests = [], values = {}) =>
    tests.every(({ name, type, value }) =>
      type === 'RegularExpression' ? whole(value, values[name.toLowerCase()]) : values[name.toLowerCase()] === value,
    );
  const found = route.spec.rules
    .flatMap((rule) =>
      (rule.matches ?? [{}]).map((match) => ({ rule, path: { type: 'PathPrefix', value: '/' }, ...match })),
    )
    .map((it) => (it.method?.service ? { ...it, method: undefined, path: { value: `/${it.method.service}` } } : it))
    .filter(({ path }) => (path.type === 'Exact' ? request.path === path.value : isBelow(request.path, path.value)))
    .filter(({ method = request.method }) => method === request.method)
    .filter(({ headers, queryParams }) => passes(headers, request.headers) && passes(queryParams, request.query));
  const { rule } =
    best(found, ({ path, method, headers = [], queryParams = [] }) => [
      ...[Number(path.type === 'Exact'), path.value.length],
      ...[Number(method !== undefined), headers.length, queryParams.length],
    ]) ?? {};
  if (!rule) return NOT_FOUND;
  const backends = rule.backendRefs.map(
    ({ namespace = route.metadata.namespace, name, kind = 'Service', ...rest }) => ({
      to: `${namespace}/${name}${kind === 'Service' ? '' : `@${kind}`}`,
      port: rest.port,
      weight: rest.weight ?? 1,
      cookie: rest.filters?.flatMap((it) => it.responseHeaderModifier?.add ?? []).find((it) => it.name === 'Set-Cookie')
        ?.value,
    }),
  );
  return { backends: weighted(backends), treatment: [rule.filters, rule.timeouts] };
};

export const istio: Proxy = (objects, request) => {
  const [{ metadata, spec }] = ofKind(objects, 'VirtualService');
  const passes = (test, text) =>
    !test || (test.regex ? whole(test.regex, text) : test.prefix ? text?.startsWith(test.prefix) : text === test.exact);
  const addressOf = ({ host, subset }) => {
    const [name, namespace = metadata.namespace] = host.split('.');
    return `${namespace}/${name}${subset ? `#${subset}` : ''}`;
  };
  for (const route of spec.http) {
    const match = (route.match ?? [{}]).find(
      ({ uri, method, authority, headers = {} }) =>
        passes(uri, request.path) &&
        passes(method, request.method) &&
        passes(authority, request.host) &&
        Object.entries(headers).every(([name, test]) => passes(test, request.headers?.[name])),
    );
    if (!match) continue;
    const matched = match.uri ? (match.uri.prefix ?? request.path) : '/';
    const path = route.rewrite ? route.rewrite.uri + request.path.slice(matched.length) : request.path;
    const backends = route.route.map(({ destination, weight = 0, headers }) => ({
      to: addressOf(destination),
      port: destination.port?.number,
      weight: route.route.length === 1 ? 1 : weight,
      cookie: headers?.response?.add?.['set-cookie'],
    }));
    const mirrors = [route.mirror ?? [], (route.mirrors ?? []).map((it) => it.destination)].flat().map(addressOf);
    return { backends: weighted(backends), mirrors, treatment: [path, route.timeout, route.retries, route.corsPolicy] };
  }
  return NOT_FOUND;
};

const pathsFor = (ingress, { host }: Request) =>
  ingress.spec.rules.filter((it) => it.host === host).map((it) => it.http.paths);
const takes = ({ path, pathType }, request: Request) =>
  pathType === 'Prefix' ? isBelow(request.path, path) : whole(path.replaceAll('*', '.*'), request.path);

/** Each side has a cookie value of its own. One that names a side which can take requests decides. */
function sticky(backends, request, name, isOpen): Backend[] {
  if (name === undefined) return weighted(backends);
  const kept = backends.find((it) => cookieOf(request, name) === it.to && isOpen(it));
  return weighted(kept ? [{ ...kept, weight: 1 }] : backends.map((it) => ({ ...it, cookie: `${name}=${it.to}` })));
}

export const nginx: Proxy = (objects, request) => {
  const setting = (ingress, key) => ingress?.metadata.annotations?.[`nginx.ingress.kubernetes.io/${key}`];
  const paths = ofKind(objects, 'Ingress').flatMap((ingress) =>
    pathsFor(ingress, request)
      .flat()
      .map((it) => ({ ...it, ingress, to: `${ingress.metadata.namespace}/${it.backend.service.name}` })),
  );
  const primaries = paths.filter((it) => !setting(it.ingress, 'canary') && takes(it, request));
  const primary = best(primaries, (it) => [Number(it.pathType === 'Exact'), it.path.length]);
  if (!primary) return NOT_FOUND;
  const canary = paths.find(
    (it) => setting(it.ingress, 'canary') && it.path === primary.path && it.pathType === primary.pathType,
  );
  if (!canary || canary.to === primary.to) return { backends: [{ to: primary.to, share: 1 }] };

  const weight = Number(setting(canary.ingress, 'canary-weight'));
  const total = Math.max(100, Number(setting(canary.ingress, 'canary-weight-total') ?? 100));
  const name =
    setting(primary.ingress, 'affinity') && (setting(primary.ingress, 'session-cookie-name') ?? 'INGRESSCOOKIE');
  const isOpen = ({ to }) => to === primary.to || setting(canary.ingress, 'affinity-canary-behavior') !== 'legacy';
  return {
    backends: sticky(
      [
        { to: primary.to, weight: total - weight },
        { to: canary.to, weight },
      ],
      request,
      name,
      isOpen,
    ),
  };
};

export const alb: Proxy = (objects, request) => {
  const [ingress] = ofKind(objects, 'Ingress');
  const { namespace, annotations } = ingress.metadata;
  const setting = (sort, { backend }) =>
    JSON.parse(annotations[`alb.ingress.kubernetes.io/${sort}.${backend.service.name}`]?.toLowerCase() ?? 'null');
  const holds = ({ httpheaderconfig: header, httprequestmethodconfig: method }) =>
    header
      ? header.values.includes(request.headers?.[header.httpheadername])
      : method.values.includes(request.method?.toLowerCase());
  const rankOf = ({ pathType, path }) => [Number(pathType === 'Exact'), pathType === 'Prefix' ? path.length : 0];
  const matching = (paths) =>
    paths.filter((it) => takes(it, request) && (setting('conditions', it) ?? []).every(holds));
  const path = pathsFor(ingress, request)
    .map((paths) => best(matching(paths), rankOf))
    .find(Boolean);
  if (!path) return NOT_FOUND;
  const { name, port } = path.backend.service;
  const groups =
    port.name === 'use-annotation'
      ? setting('actions', path).forwardconfig.targetgroups
      : [{ servicename: name, weight: 1 }];
  if (groups.some(({ weight }) => !Number.isInteger(weight) || weight > 999))
    throw new Error('AWS refuses this weight');
  const backends = groups.map((it) => ({
    to: it.targetgrouparn ?? `${namespace}/${it.servicename}`,
    port: Number(it.serviceport ?? 0),
    weight: it.weight,
  }));
  return { backends: weighted(backends), treatment: setting('transforms', path) };
};

export const traefik: Proxy = (objects, request) => {
  const [{ metadata, spec }] = ofKind(objects, 'TraefikService');
  const backends = spec.weighted.services.map(
    ({ namespace = metadata.namespace, name, kind = 'Service', weight = 1 }) => ({
      to: `${namespace}/${name}${kind === 'Service' ? '' : `@${kind}`}`,
      weight,
    }),
  );
  return { backends: sticky(backends, request, spec.weighted.sticky?.cookie.name, ({ weight }) => weight > 0) };
};

/** The request's host is the Service that the client calls. */
export const smi: Proxy = (objects, { host }) => {
  const split = ofKind(objects, 'TrafficSplit').find(
    ({ metadata, spec }) => host === `${metadata.namespace}/${spec.service}`,
  );
  if (!split) return { backends: [{ to: host, share: 1 }] };
  const backends = split.spec.backends.map((it) => ({
    to: `${split.metadata.namespace}/${it.service}`,
    weight: Number(it.weight),
  }));
  return { backends: weighted(backends) };
};

/** Mappings with the same match form a group, in which those without a weight share what is left. */
export const ambassador: Proxy = (objects, request) => {
  const matching = ofKind(objects, 'Mapping').filter(
    ({ spec }) => request.path.startsWith(spec.prefix) && (spec.method ?? request.method) === request.method,
  );
  const first = best(matching, ({ spec }) => [spec.prefix.length, Number(spec.method !== undefined)])?.spec;
  const group = matching.filter(({ spec }) => spec.prefix === first.prefix && spec.method === first.method);
  const left = group.reduce((rest, { spec }) => rest - (spec.weight ?? 0), 100);
  const backends = group.map(({ metadata, spec }) => {
    const [name, namespace = metadata.namespace] = spec.service.split(':')[0].split('.');
    return {
      to: `${namespace}/${name}`,
      weight: spec.weight ?? left / group.filter((it) => it.spec.weight === undefined).length,
    };
  });
  return { backends: weighted(backends), treatment: first?.timeout_ms };
};

/** The exact path wins, then the longest prefix, and among rules for that path the highest priority. */
export const apisix: Proxy = (objects, request) => {
  const found = ofKind(objects, 'ApisixRoute')
    .flatMap(({ metadata, spec }) =>
      spec.http.flatMap((rule) => rule.match.paths.map((path) => ({ ...rule, ...metadata, path }))),
    )
    .filter(
      ({ path, match }) =>
        whole(path.replace('*', '.*'), request.path) && (match.hosts?.includes(request.host) ?? true),
    )
    .filter(({ match }) =>
      (match.exprs ?? []).every(({ subject, value }) => request.headers?.[subject.name] === value),
    );
  const rule = best(found, ({ path, priority = 0 }) => [Number(!path.endsWith('*')), path.length, priority]);
  if (!rule) return NOT_FOUND;
  const backends = rule.backends.map(({ serviceName, weight = 100 }) => ({
    to: `${rule.namespace}/${serviceName}`,
    weight,
  }));
  return { backends: weighted(backends), treatment: rule.timeout };
};

export function shareOf({ backends }: Outcome, to: string): number {
  return backends.reduce((sum, it) => sum + (it.to === to ? it.share : 0), 0);
}

/** A take-over narrows Istio's header and mirror routes, so in their place stands where our own requests go. */
export function comparableSpec(object: Json): Json {
  if (object.kind !== 'VirtualService') return object.spec;
  const outcomes = [{}, { 'x-beta': 'yes' }].map((headers) => istio([object], { path: '/', method: 'GET', headers }));
  return {
    ...object.spec,
    http: object.spec.http.filter(({ name }) => name !== 'beta' && name !== 'mirror'),
    outcomes: outcomes.map(({ backends, mirrors }) => ({ backends, mirrors })),
  };
}
