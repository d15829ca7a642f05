// AWS's Query protocol: a signed form goes in, and XML comes back.
import aws4 from 'aws4';
import { XMLParser } from 'fast-xml-parser';
import { isJsonObject } from '../../api/json.ts';
import type { Caller, HttpReply, HttpRequest } from '../http/client.ts';
import { dig, excerpt, isSuccess, statusError, unexpected } from '../http/replies.ts';
import { postForm } from '../http/requests.ts';

export interface AwsCaller extends Caller {
  readonly now: () => number;
}

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  /** Absent for long-term keys. */
  readonly expiration?: Date;
}

export interface QueryService {
  /** The service's name in a signature. `monitoring` is CloudWatch. */
  readonly service: 'monitoring' | 'elasticloadbalancing';
  readonly version: string;
}

export interface Signature {
  readonly service: string;
  readonly region: string;
  readonly credentials: Credentials;
  readonly now: number;
}

export function signed(request: HttpRequest, { service, region, credentials, now }: Signature): HttpRequest {
  const { method = 'GET', url, body } = request;
  const path = url.pathname + url.search.replaceAll('+', '%20');
  const stamp = new Date(now).toISOString().replace(/[-:]|\.\d+/g, '');
  const headers = { ...request.headers, 'X-Amz-Date': stamp };
  const result = aws4.sign({ method, host: url.host, path, body, headers, service, region }, credentials);
  const written = Object.entries(result.headers ?? {}).map(([name, value]) => [name, String(value)] as const);
  return { ...request, url: new URL(url.origin + path), headers: Object.fromEntries(written) };
}

/** Lists and objects among the parameters become `Name.member.1.Field`. */
export function queryRequest(url: URL, { version }: QueryService, action: string, parameters: object): HttpRequest {
  return postForm(url, Object.fromEntries(flattened({ Action: action, Version: version, ...parameters }, [])));
}

function flattened(value: unknown, path: readonly string[]): [string, string][] {
  if (Array.isArray(value)) return value.flatMap((item, at) => flattened(item, [...path, 'member', String(at + 1)]));
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, member]) => flattened(member, [...path, key]));
  return value == null ? [] : [[path.join('.'), typeof value === 'string' ? value : JSON.stringify(value)]];
}

const xml = new XMLParser({ parseTagValue: false, removeNSPrefix: true, isArray: (name) => name === 'member' });

function tryXml(text: string): unknown {
  // AWS sends no DOCTYPE, and entities could multiply a small reply.
  if (text.includes('<!DOCTYPE')) return undefined;
  try {
    return xml.parse(text);
  } catch {
    return undefined;
  }
}

/** The `<action>Result` element. Throws AWS's code and message for an error. */
export function queryResult(action: string, reply: HttpReply): unknown {
  const document = tryXml(reply.text);
  const error = dig(document, 'ErrorResponse', 'Error');
  if (error !== undefined) throw new Error(`${action}: ${textAt(error, 'Code')}: ${excerpt(textAt(error, 'Message'))}`);
  if (!isSuccess(reply)) throw statusError(reply);
  return dig(document, `${action}Response`, `${action}Result`) ?? unexpected(`${action}Result`, reply.text);
}

export function membersOf(holder: unknown, list: string): readonly unknown[] {
  const members = dig(holder, list, 'member');
  return Array.isArray(members) ? members : [];
}

/** Empty if there is no such text. */
export function textAt(holder: unknown, ...path: readonly string[]): string {
  const text = dig(holder, ...path);
  return typeof text === 'string' ? text : '';
}
