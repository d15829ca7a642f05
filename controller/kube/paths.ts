// API paths, built and read back.
import type { Target } from '../api/plan.ts';
import type { Resource } from '../api/resources.ts';
import { ApiError, type RawRequest } from './client-interface.ts';

/** A name stays one segment, whatever a user wrote in it. */
function segment(name: string): string {
  if (name === '' || name === '.' || name === '..') throw new Error(`${JSON.stringify(name)} is not a valid name`);
  return encodeURIComponent(name);
}

export function collectionPath({ group, version, plural, clusterScoped }: Resource, namespace?: string): string {
  const root = group === '' ? '/api' : `/apis/${segment(group)}`;
  const within = namespace && !clusterScoped ? `/namespaces/${segment(namespace)}` : '';
  return `${root}/${segment(version)}${within}/${segment(plural)}`;
}

export function objectPath({ resource, namespace, name }: Target, subresource?: string): string {
  // The API server decodes %2F, and would read `web/status` as a subresource of `web`. No object has such a name.
  if (name.includes('/')) {
    throw new ApiError(
      404,
      `${resource.plural} ${JSON.stringify(name)} not found: write the name alone, without "/"`,
      'NotFound',
    );
  }
  return `${collectionPath(resource, namespace)}/${segment(name)}${subresource ? `/${subresource}` : ''}`;
}

export function withQuery({ path, query = {} }: RawRequest): string {
  const terms = Object.entries(query).flatMap(([name, value]) => (value ? `${name}=${encodeURIComponent(value)}` : []));
  return terms.length === 0 ? path : `${path}${path.includes('?') ? '&' : '?'}${terms.join('&')}`;
}

/** A request in the words of RBAC. */
export interface RequestSummary {
  readonly verb: string;
  /** `replicasets`, `rollouts/status`, or the path of a request that names no resource. */
  readonly resource: string;
  readonly group?: string;
  readonly namespace?: string;
  readonly name?: string;
}

const RESOURCE_PATH = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(\/.+)?$/;
const VERBS = { GET: 'get', POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' } as const;

export function summarize({ method, path, query }: RawRequest): RequestSummary {
  const [, group, namespace, plural, name, subresource = ''] = RESOURCE_PATH.exec(path) ?? [];
  if (plural === undefined) return { verb: VERBS[method], resource: path };
  const verb = method !== 'GET' || name !== undefined ? VERBS[method] : query?.watch ? 'watch' : 'list';
  return { verb, resource: plural + subresource, group, namespace, name };
}

/** `patch rollouts/status (argoproj.io) "web" in namespace "shop"` */
export function describeRequest(request: RawRequest): string {
  const { verb, resource, group, namespace, name } = summarize(request);
  const parts = [
    verb,
    resource,
    group && `(${group})`,
    name && `"${name}"`,
    namespace && `in namespace "${namespace}"`,
  ];
  return parts.filter(Boolean).join(' ');
}
