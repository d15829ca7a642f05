import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { runOrThrow, temporaryFolder, type TemporaryFolder } from '../../../hack/cluster/processes.ts';
import { findPrograms, type Host } from '../../../hack/cluster/programs.ts';
import { controlPlaneTools, type Toolset } from '../../../hack/cluster/toolsets.ts';

const script = (prints: string) => `#!/bin/sh\necho ${prints}\n`;
const sha256 = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex');

function writeProgram(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
}

describe('findPrograms', () => {
  let folder: TemporaryFolder;
  let server: Server;
  let files: Record<string, string | Buffer>;
  let requests: string[];
  let printed: string;
  let tools: Toolset<'alpha' | 'beta'>;

  const at = (...parts: string[]) => join(folder.path, ...parts);
  const cache = () => readdirSync(at('cache', 'outrider', 'programs'));
  const host = (env = {}, isTTY = false): Host => ({
    env: { XDG_CACHE_HOME: at('cache'), PATH: at('path'), ...env },
    platform: { os: 'linux', arch: 'amd64' },
    output: { isTTY, write: (text) => (printed += text) },
  });
  const source = async (from: Host) => (await runOrThrow((await findPrograms(tools, from)).alpha, [])).trim();
  const failure = (from: Host) =>
    findPrograms(tools, from).then(
      () => expect.fail('it found them'),
      (error) => error.message,
    );
  const fakeConda = (name: string, first = '') => {
    const install = `mkdir -p "$4/bin"; for it in alpha beta; do printf '${script(name)}' >"$4/bin/$it"; chmod +x "$4/bin/$it"; done`;
    writeProgram(at('path', name), `#!/bin/sh\nPATH=/usr/bin:/bin\necho "$@" >>${at('calls')}\n${first}\n${install}`);
  };

  beforeEach(async () => {
    folder = temporaryFolder('programs');
    [requests, printed] = [[], ''];
    writeProgram(at('release', 'beta'), script('beta'));
    await runOrThrow('tar', ['-czf', 'beta.tar.gz', 'release'], { cwd: folder.path });
    const archive = readFileSync(at('beta.tar.gz'));
    files = {
      '/alpha': script('download'),
      '/alpha.sha256': sha256(script('download')),
      '/beta.tar.gz': archive,
      '/SHA256SUMS': `${sha256('another')}  other.tar.gz\n${sha256(archive)}  beta.tar.gz\n`,
    };
    server = createServer(({ url = '' }, response) => {
      requests.push(url);
      response.statusCode = url in files ? 200 : 404;
      response.end(files[url]);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const base = `http://127.0.0.1:${server.address().port}`;
    tools = {
      name: 'tools',
      version: '1.2.3',
      programs: ['alpha', 'beta'],
      conda: ['tools=1.2.3'],
      downloads: () => [
        { url: `${base}/alpha`, checksumUrl: `${base}/alpha.sha256` },
        { url: `${base}/beta.tar.gz`, checksumUrl: `${base}/SHA256SUMS`, members: ['release/beta'] },
      ],
      versionCheck: { program: 'alpha', args: [], prints: 'v1.2.' },
    };
  });
  afterEach(() => {
    server.close().closeAllConnections();
    folder.remove();
  });

  it("prefers the user's folder to the cache, unless it holds another version", async () => {
    await findPrograms(tools, host());
    for (const name of tools.programs) writeProgram(at('mine', name), script('v1.2.0'));
    expect(await source(host({ OUTRIDER_PROGRAMS: at('mine') }))).to.equal('v1.2.0');
    writeProgram(at('mine', 'alpha'), script('v1.9.0'));
    expect(await source(host({ OUTRIDER_PROGRAMS: at('mine') }))).to.equal('download');
  });

  it('takes micromamba before conda and before a download, from conda-forge alone, and only once', async () => {
    for (const name of ['conda', 'micromamba']) fakeConda(name);
    expect([await source(host()), await source(host())]).to.deep.equal(['micromamba', 'micromamba']);
    expect(readFileSync(at('calls'), 'utf8')).to.match(
      /^create .* --override-channels --channel conda-forge tools=1.2.3\n$/,
    );
    expect(requests).to.deep.equal([]);
  });

  it('shows why conda failed, and downloads when told to leave it out', async () => {
    writeProgram(at('path', 'conda'), '#!/bin/sh\necho "no such package" >&2; exit 1');
    expect(await failure(host()))
      .to.contain('no such package')
      .and.to.contain('OUTRIDER_CONDA=off');
    expect(await source(host({ OUTRIDER_CONDA: 'off' }))).to.equal('download');
  });

  it('downloads a bare program and an archive, with a progress bar', async () => {
    const { beta } = await findPrograms(tools, host({}, true));
    expect(await runOrThrow(beta, [])).to.equal('beta\n');
    expect(printed).to.match(/\rbeta\.tar\.gz \[#{30}\] 100%/);
  });

  it('downloads once for many callers at once', async () => {
    expect(await Promise.all([1, 2, 3, 4].map(() => source(host())))).to.deep.equal(Array(4).fill('download'));
    expect(requests.filter((url) => url === '/alpha')).to.have.length(1);
  });

  it('never runs conda twice at once, even for different toolsets', async () => {
    fakeConda('micromamba', `mkdir ${at('package-cache')} || exit 1; sleep 0.2; rmdir ${at('package-cache')}`);
    await Promise.all(['1.2.3', '1.2.4'].map((version) => findPrograms({ ...tools, version }, host())));
    expect(cache()).to.include.members(['tools-1.2.3', 'tools-1.2.4']);
  });

  it('is not held up by the lock of an install that was killed', async () => {
    writeProgram(at('cache', 'outrider', 'programs', 'install.lock'), await runOrThrow('sh', ['-c', 'echo $$']));
    expect(await source(host())).to.equal('download');
  });

  const faults: [name: string, file: string, content: string | undefined, message: RegExp][] = [
    [
      'a file that does not match its checksum',
      '/alpha',
      script('changed'),
      /alpha has SHA-256 \w{64}, but \w{64} is published/,
    ],
    [
      'a checksum list without the file',
      '/SHA256SUMS',
      `${sha256('')}  other.tar.gz`,
      /has no SHA-256 for beta.tar.gz/,
    ],
    ['a missing file', '/beta.tar.gz', undefined, /beta.tar.gz answered 404/],
  ];
  for (const [name, file, content, message] of faults) {
    it(`refuses ${name}, and keeps nothing`, async () => {
      if (content === undefined) delete files[file];
      else files[file] = content;
      expect(await failure(host()))
        .to.match(message)
        .and.to.contain('OUTRIDER_PROGRAMS');
      expect(cache()).to.deep.equal([]);
    });
  }

  it('says what to install on macOS, which has no official servers', async () => {
    tools = controlPlaneTools();
    const message = await failure({ ...host(), platform: { os: 'darwin', arch: 'arm64' } });
    expect(message)
      .to.contain('there is no official download')
      .and.to.match(/micromamba create .* kubernetes-server=1\.34/);
  });
});
