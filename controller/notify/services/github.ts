// A commit status, a deployment, a comment on pull requests and a check run, as a GitHub App.
import { dig, listIn, textIn, tryJson, unexpected } from '../../clients/http/replies.ts';
import { endpoint, type Parameters, parseAddress, postJson } from '../../clients/http/requests.ts';
import { type Fields, textOf } from './fields.ts';
import { privateKeyOf, signedToken } from './jwt.ts';
import { deliver, requestOptionsOf } from './request.ts';
import { clip, type Service } from './service.ts';

const PAGE = 100;
const MOST_PAGES = 10;
const HEADERS = { accept: 'application/vnd.github+json', 'user-agent': 'outrider' };

/** Paths are below the repository's. */
interface Repository {
  read(path: string, parameters: Parameters): Promise<readonly unknown[]>;
  write(path: string, body: object, method?: 'PATCH'): Promise<unknown>;
}

/** Checks its block of the template at once, and acts later. */
type Action = (block: Fields, revision: string, text: string) => (repository: Repository) => Promise<unknown>;

const numberAt = (reply: unknown, key: string): number => {
  const found = dig(reply, key);
  return typeof found === 'number' ? found : unexpected(`a reply with "${key}"`, reply);
};

/** GitHub refuses a whole status for one character above U+FFFF, as most emoji are. */
const descriptionOf = (text: string): string => clip(text.replace(/[\u{10000}-\u{10FFFF}]/gu, '').trim(), 140);

const status: Action = (block, revision, text) => {
  const body = {
    state: block.required('state'),
    context: block.optional('label'),
    target_url: block.optional('targetURL'),
    description: descriptionOf(text),
  };
  return (repository) => repository.write(`/statuses/${encodeURIComponent(revision)}`, body);
};

const deployment: Action = (block, revision, text) => {
  const [ref, environment] = [block.optional('reference') ?? revision, block.optional('environment') ?? 'production'];
  const wanted = {
    ref,
    environment,
    auto_merge: block.optional('autoMerge') === undefined || block.flag('autoMerge'),
    transient_environment: block.flag('transientEnvironment'),
    // Left out, it means all of them.
    required_contexts: block.raw('requiredContexts') === undefined ? undefined : block.list('requiredContexts', textOf),
  };
  const state = {
    state: block.required('state'),
    environment,
    environment_url: block.optional('environmentURL'),
    log_url: block.optional('logURL'),
    description: descriptionOf(text),
  };
  return async (repository) => {
    // The messages of one release are the statuses of one deployment.
    const [existing] = await repository.read('/deployments', { sha: revision, ref, environment });
    const id = numberAt(existing ?? (await repository.write('/deployments', wanted)), 'id');
    return repository.write(`/deployments/${id}/statuses`, state);
  };
};

async function findComment(repository: Repository, path: string, mark: string): Promise<unknown> {
  for (let page = 1; page <= MOST_PAGES; page++) {
    const comments = await repository.read(path, { per_page: String(PAGE), page: String(page) });
    const found = comments.find((it) => String(dig(it, 'body')).includes(mark));
    if (found !== undefined || comments.length < PAGE) return found;
  }
  return undefined;
}

const pullRequestComment: Action = (block, revision) => {
  const tag = block.text('commentTag').trim();
  const mark = tag && `<!-- argocd-notifications ${tag} -->`;
  const body = `${clip(block.required('content'), 65_535 - mark.length)}\n${mark}`.trim();
  return async (repository) => {
    for (const pull of await repository.read(`/commits/${encodeURIComponent(revision)}/pulls`, {})) {
      const path = `/issues/${numberAt(pull, 'number')}/comments`;
      const earlier = mark === '' ? undefined : await findComment(repository, path, mark);
      if (earlier === undefined) await repository.write(path, { body });
      else await repository.write(`/issues/comments/${numberAt(earlier, 'id')}`, { body }, 'PATCH');
    }
  };
};

const checkRun: Action = (block, revision) => {
  const output = block.map('output');
  const passed = ['details_url', 'status', 'conclusion', 'started_at', 'completed_at'];
  const body = {
    name: block.required('name'),
    head_sha: revision,
    ...Object.fromEntries(passed.map((key) => [key, block.optional(key)])),
    output: output.isEmpty
      ? undefined
      : { title: output.required('title'), summary: output.required('summary'), text: output.optional('text') },
  };
  return (repository) => repository.write('/check-runs', body);
};

const ACTIONS = { status, deployment, pullRequestComment, checkRun };

function apiOf(options: Fields): URL {
  const address = parseAddress(options.optional('enterpriseBaseURL') ?? 'https://api.github.com', 'enterpriseBaseURL');
  // An Enterprise Server has its API below a path, and GitHub's own hosts at the root.
  return address.pathname === '/' && !address.hostname.startsWith('api.') ? endpoint(address, '/api/v3') : address;
}

/** OWNER/NAME, which is where the path of any address of a repository begins. */
function repositoryIn(block: Fields): string {
  const path = block.required('repoURLPath').replace(/^(\w+:\/\/[^/]*\/|[^/:]*:\/?|[^/.]*\.[^/]*\/)/, '');
  const [owner = '', repository = ''] = path.split('/', 2);
  const name = `${owner}/${repository.replace(/\.git$/, '')}`;
  if (/^\w[\w-]*\/(?!\.\.?$)[\w.-]+$/.test(name)) return name;
  throw new Error('github.repoURLPath is no repository: write https://github.com/OWNER/NAME');
}

/** Git allows no space or leading dot, and dots would lead elsewhere: `commits/../pulls` is every open pull request. */
function revisionIn(block: Fields): string {
  const revision = block.required('revisionPath');
  if (!/^\.|\s/.test(revision)) return revision;
  throw new Error(`github.revisionPath is ${JSON.stringify(clip(revision, 80))}, which is no commit: write its SHA`);
}

export const github: Service = (options, { text, block }) => {
  const api = apiOf(options);
  const [app, installation] = [options.required('appID'), encodeURIComponent(options.required('installationID'))];
  const key = privateKeyOf(options.required('privateKey'), 'privateKey');
  const [name, revision] = [repositoryIn(block), revisionIn(block)];
  const actions = Object.entries(ACTIONS).flatMap(([field, action]) =>
    block.map(field).isEmpty ? [] : [action(block.map(field), revision, text)],
  );
  if (actions.length === 0) throw new Error(`github needs one of ${Object.keys(ACTIONS).join(', ')}`);
  const policy = requestOptionsOf(options);

  return async (courier) => {
    const call = async (token: string, url: URL, body?: object, method = 'POST'): Promise<unknown> => {
      const headers = { ...HEADERS, authorization: `Bearer ${token}` };
      const request = body === undefined ? { url, headers } : { ...postJson(url, body, headers), method };
      return tryJson((await deliver(request, policy, courier)).text);
    };
    const login = endpoint(api, `/app/installations/${installation}/access_tokens`);
    const token = textIn(dig(await call(signedToken({ iss: app }, key), login, {}), 'token'), 'a token');
    const at = (path: string, parameters?: Parameters): URL => endpoint(api, `/repos/${name}${path}`, parameters);
    const repository: Repository = {
      read: async (path, parameters) => listIn(await call(token, at(path, parameters)), 'entries'),
      write: (path, body, method) => call(token, at(path), body, method),
    };
    for (const action of actions) await action(repository);
  };
};
