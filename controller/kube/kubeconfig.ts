// Reads and merges kubeconfig files as kubectl does.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { isJsonObject, type JsonObject, withoutNulls } from '../api/json.ts';
import { formatPath, type PathSegment } from '../api/problem.ts';
import { parseDocuments } from '../languages/yaml/documents.ts';
import { decodeText } from '../languages/yaml/encoding.ts';
import { formatPlace } from '../languages/yaml/problems.ts';
import { type Clock, sleep } from './clock.ts';
import { messageOf } from './errors.ts';

export interface ClusterEntry {
  readonly server?: string;
  readonly 'certificate-authority'?: string;
  readonly 'certificate-authority-data'?: string;
  readonly 'insecure-skip-tls-verify'?: boolean;
  readonly 'tls-server-name'?: string;
  readonly 'proxy-url'?: string;
  readonly extensions?: readonly { readonly name?: string; readonly extension?: unknown }[];
}

export interface ExecEntry {
  readonly apiVersion?: string;
  readonly command: string;
  readonly args?: readonly string[];
  readonly env?: readonly { readonly name: string; readonly value: string }[];
  readonly installHint?: string;
  readonly provideClusterInfo?: boolean;
  readonly interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
}

export interface UserEntry {
  readonly 'client-certificate'?: string;
  readonly 'client-certificate-data'?: string;
  readonly 'client-key'?: string;
  readonly 'client-key-data'?: string;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly as?: string;
  readonly 'as-uid'?: string;
  readonly 'as-groups'?: readonly string[];
  readonly 'as-user-extra'?: Readonly<Record<string, readonly string[]>>;
  readonly exec?: ExecEntry;
  readonly 'auth-provider'?: AuthProvider;
}

export type AuthSettings = Readonly<Record<string, string>>;

export interface AuthProvider {
  readonly name?: string;
  readonly config?: AuthSettings;
  /** Where it is written, for saving renewed tokens. */
  readonly file: string;
  readonly user: string;
}

interface ContextEntry {
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
}

interface Kubeconfig {
  readonly currentContext?: string;
  readonly clusters: ReadonlyMap<string, ClusterEntry>;
  readonly users: ReadonlyMap<string, UserEntry>;
  readonly contexts: ReadonlyMap<string, ContextEntry>;
}

const FILE_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];
// prettier-ignore
const TEXT_FIELDS = new Set([
  ...FILE_FIELDS, 'current-context', 'name', 'cluster', 'user', 'namespace', 'server', 'tls-server-name', 'proxy-url',
  'token', 'username', 'password', 'as', 'as-uid', 'as-groups', 'command', 'args', 'value', 'client-id', 'client-secret',
]);
const SWITCH_FIELDS = new Set(['insecure-skip-tls-verify', 'provideClusterInfo']);
const LOCK_ATTEMPTS = 20;
const LOCK_RETRY_MS = 100;

/** The first file to set a name wins. A missing file is an error only when the flag names it. */
export function loadKubeconfig(flag: string | undefined, env: NodeJS.ProcessEnv): Kubeconfig {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter((path) => path !== '');
  const usual = listed.length > 0 ? listed : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const files = (flag ? [flag] : usual).map((path) => ({ path, content: readDocument(path, Boolean(flag)) }));

  const merge = (list: string, member: string): Map<string, JsonObject> => {
    const entries = new Map<string, JsonObject>();
    for (const { path, content } of files) {
      const items = content[list] ?? [];
      if (!Array.isArray(items)) throw new Error(`kubeconfig ${path}: "${list}" must be a list`);
      for (const item of items.filter(isJsonObject)) {
        const [name, entry] = [String(item.name), item[member]];
        if (!entries.has(name)) entries.set(name, isJsonObject(entry) ? locatedIn(path, name, entry) : {});
      }
    }
    return entries;
  };
  const current = files.map(({ content }) => content['current-context']).find(Boolean) as string | undefined;
  return {
    currentContext: current,
    clusters: merge('clusters', 'cluster'),
    users: merge('users', 'user'),
    contexts: merge('contexts', 'context'),
  };
}

function readDocument(file: string, required: boolean): JsonObject {
  let text: string;
  try {
    text = decodeText(readFileSync(file));
  } catch (error) {
    if (!required && (error as NodeJS.ErrnoException).code === 'ENOENT') return {};
    throw new Error(`cannot read kubeconfig ${file}: ${messageOf(error)}`, { cause: error });
  }
  const { documents, problems } = parseDocuments(text, file);
  const problem = problems.find(({ severity }) => severity === 'error');
  // The problem's own message may quote the file, which holds credentials.
  if (problem) throw new Error(`cannot read kubeconfig ${formatPlace(problem)}: not valid YAML: ${problem.hint}`);

  const [document] = documents;
  if (document === undefined) return {};
  const { value } = document;
  if (!isJsonObject(value)) throw new Error(`kubeconfig ${file} must be a mapping with clusters, users and contexts`);
  for (const { path, remedy } of mistypedFields(value, [])) {
    const place = formatPlace({ file, position: document.locate(path) });
    throw new Error(`cannot read kubeconfig ${place}: ${formatPath(path)} ${remedy}`);
  }
  return withoutNulls(value);
}

/** kubectl refuses these too. Unchecked, `namespace: no` would be false, and the command would act on `default`. */
function* mistypedFields(value: unknown, path: PathSegment[]): Generator<{ path: PathSegment[]; remedy: string }> {
  const field = String(path.findLast((segment) => typeof segment === 'string'));
  if (value === null || field === 'extensions') return;
  if (typeof value === 'object') {
    for (const [key, member] of Object.entries(value)) {
      yield* mistypedFields(member, [...path, Array.isArray(value) ? Number(key) : key]);
    }
  } else if (TEXT_FIELDS.has(field) && typeof value !== 'string') {
    yield { path, remedy: `must be text, and YAML reads it as a ${typeof value}: put it in quotes` };
  } else if (SWITCH_FIELDS.has(field) && typeof value !== 'boolean') {
    yield { path, remedy: 'must be true or false, without quotes' };
  }
}

interface StoredUsers {
  readonly users?: ({
    readonly name?: string;
    readonly user?: { 'auth-provider'?: { config?: AuthSettings } };
  } | null)[];
}

function providerIn(content: StoredUsers, user: string): { config?: AuthSettings } | undefined {
  return content.users?.find((it) => it?.name === user)?.user?.['auth-provider'];
}

/** The settings as they are now. Those of a pipe or a deleted file stay as they were first read. */
export function rereadAuthSettings({ file, user, config = {} }: AuthProvider): AuthSettings {
  return providerIn(readDocument(file, false), user)?.config ?? config;
}

/** Rewrites the file as kubectl does: in place, under FILE.lock, and without its comments. */
export async function saveAuthSettings(
  { file, user }: AuthProvider,
  change: AuthSettings,
  clock: Clock,
): Promise<void> {
  const { toYaml } = await import('../languages/yaml/write.ts');
  const lock = `${file}.lock`;
  for (let attempt = 1; ; attempt++) {
    try {
      writeFileSync(lock, '', { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST' || attempt === LOCK_ATTEMPTS) throw error;
      await sleep(clock, LOCK_RETRY_MS);
    }
  }
  try {
    const content = readDocument(file, true);
    const provider = providerIn(content, user);
    if (provider === undefined) throw new Error(`it no longer has the user "${user}"`);
    provider.config = { ...provider.config, ...change };
    writeFileSync(file, toYaml(content));
  } finally {
    rmSync(lock, { force: true });
  }
}

/** Paths are relative to the file that holds them. A bare command name is looked up on PATH instead. */
function locatedIn(file: string, name: string, entry: JsonObject): JsonObject {
  const folder = dirname(file);
  const anchored = { ...entry };
  const provider = entry['auth-provider'];
  if (isJsonObject(provider)) anchored['auth-provider'] = { ...provider, file, user: name };
  for (const field of FILE_FIELDS) {
    const path = entry[field];
    if (typeof path === 'string' && path !== '') anchored[field] = resolve(folder, path);
  }
  const { exec } = entry;
  if (isJsonObject(exec) && typeof exec.command === 'string' && /[/\\]/.test(exec.command)) {
    anchored.exec = { ...exec, command: resolve(folder, exec.command) };
  }
  return anchored;
}
