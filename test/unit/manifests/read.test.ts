import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { expect } from 'chai';
import { readManifests, type ReadOptions } from '../../../cli/manifests/read.ts';
import { MAX_FILE_BYTES } from '../../../controller/languages/yaml/limits.ts';
import { sampleManifest } from '../../support/yaml-samples.ts';

describe('readManifests', () => {
  let root: string;
  beforeEach(() => (root = mkdtempSync(join(tmpdir(), 'manifests-'))));
  afterEach(() => rmSync(root, { recursive: true }));

  function write(name: string, content: string | Buffer = sampleManifest(`v: ${name}`)): string {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
    return join(root, name);
  }
  async function read(sources: string[], options?: ReadOptions) {
    const { manifests, problems } = await readManifests(sources, options);
    return [...manifests.map(({ object }) => object.v), ...problems.map((it) => `${it.severity} ${it.code}`)];
  }

  it('reads the manifests of a folder in order, and each file once', async () => {
    const [first] = ['b.yml', 'a.yaml', 'c.json', 'notes.txt', 'sub/d.yaml'].map((name) => write(name));
    expect(await read([first ?? '', root])).to.deep.equal(['b.yml', 'a.yaml', 'c.json']);
  });

  it('descends when asked, but not into hidden folders, node_modules or a link', async () => {
    for (const name of ['sub/a.yaml', '.github/b.yaml', 'node_modules/c.json']) write(name);
    symlinkSync(root, join(root, 'sub/loop'));
    expect(await read([root], { recursive: true })).to.deep.equal(['sub/a.yaml']);
  });

  it('excuses a values file in a folder, but not one that is named', async () => {
    const values = write('values.yaml', 'replicas: 2');
    expect(await read([root])).to.deep.equal(['warning NotAnObject']);
    expect(await read([values])).to.deep.equal(['error NotAnObject']);
  });

  const utf16 = () => Buffer.from(`\ufeff${sampleManifest('v: café 😀')}`, 'utf16le');
  const encodings: [string, Buffer, string[]][] = [
    ['reads UTF-16LE', utf16(), ['café 😀']],
    ['reads UTF-16BE', utf16().swap16(), ['café 😀']],
    ['refuses UTF-16 without a mark', utf16().subarray(2), ['warning NotUtf8', 'error Syntax']],
    ['warns of Latin-1', Buffer.from(sampleManifest('v: café'), 'latin1'), ['caf\ufffd', 'warning NotUtf8']],
  ];
  for (const [behaviour, bytes, want] of encodings) {
    it(behaviour, async () => expect(await read([write('a.yaml', bytes)])).to.deep.equal(want));
  }

  it('reads standard input that is cut inside a character', async () => {
    const bytes = Buffer.from(sampleManifest('v: é'));
    const stdin = Readable.from([bytes.subarray(0, -2), bytes.subarray(-2)]);
    expect(await read(['-'], { stdin })).to.deep.equal(['é']);
  });

  it('reports a missing file and an empty folder, and reads on', async () => {
    mkdirSync(join(root, 'empty'));
    const sources = [join(root, 'gone.yaml'), join(root, 'empty'), write('a.yaml')];
    expect(await read(sources)).to.deep.equal(['a.yaml', 'error Unreadable', 'error Unreadable']);
  });

  it('refuses a file that is too large, and input that never ends', async () => {
    const large = write('large.yaml');
    truncateSync(large, MAX_FILE_BYTES + 1);
    const endless = new Readable({ read: () => endless.push(Buffer.alloc(2 ** 20)) });
    expect(await read([large, '-'], { stdin: endless })).to.deep.equal(['error TooLarge', 'error TooLarge']);
  });
});
