// `image-root.ts FOLDER` fills FOLDER with the image's whole file system: dist/, the Node.js that runs this script, the
// libraries that it links, and a bill of all that. The image has no shell and no package manager.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { linkedLibraries } from './cluster/linked-libraries.ts';

const NODE = '/usr/local/bin/node';
const project = join(import.meta.dirname, '..');
const [root] = process.argv.slice(2);
if (root === undefined) throw new Error('Name the folder to fill: image-root.ts FOLDER');

const place = (path: string): string => {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  return join(root, path);
};

/** Scanners go by package and version, which a bare file does not tell. */
function debianPackageOf(library: string): { name: string; version: string } | undefined {
  const query = (...args: string[]): string => {
    const { status, stdout } = spawnSync('dpkg-query', args, { encoding: 'utf8' });
    return status === 0 ? stdout : '';
  };
  const owner = /^[^:\s]+(?=:)/m.exec(query('-S', library) + query('-S', realpathSync(library)))?.[0];
  return owner === undefined ? undefined : { name: owner, version: query('-W', '-f=${Version}', owner) };
}

const libraries = linkedLibraries(process.execPath);
// Each keeps its path, which is where the loader looks.
for (const path of [process.execPath, ...libraries]) copyFileSync(path, place(path));
// The Dockerfile's ENTRYPOINT names this path, wherever the base image keeps Node.js.
if (process.execPath !== NODE) symlinkSync(relative(dirname(NODE), process.execPath), place(NODE));

cpSync(join(project, 'dist'), place('/app'), { recursive: true });
copyFileSync(join(project, 'LICENSE'), place('/app/LICENSE'));
writeFileSync(place('/etc/passwd'), 'outrider:x:65532:65532::/nonexistent:/sbin/nologin\n');
writeFileSync(place('/etc/group'), 'outrider:x:65532:\n');

const packages = new Map(libraries.flatMap((it) => debianPackageOf(it) ?? []).map((it) => [it.name, it.version]));
const licences = [
  resolve(process.execPath, '../../LICENSE'),
  ...[...packages.keys()].map((name) => `/usr/share/doc/${name}/copyright`),
];
for (const path of licences.filter((it) => existsSync(it))) copyFileSync(path, place(path));

const bill = JSON.parse(readFileSync(place('/app/sbom.cdx.json'), 'utf8')) as { components: object[] };
const { node } = process.versions;
bill.components.push(
  { type: 'platform', name: 'node', version: node, cpe: `cpe:2.3:a:nodejs:node.js:${node}:*:*:*:*:*:*:*` },
  ...[...packages].map(([name, version]) => {
    return { type: 'library', name, version, purl: `pkg:deb/debian/${name}@${encodeURIComponent(version)}` };
  }),
  ...[process.execPath, ...libraries].map((name) => {
    const content = createHash('sha256').update(readFileSync(name)).digest('hex');
    return { type: 'file', name, hashes: [{ alg: 'SHA-256', content }] };
  }),
);
writeFileSync(place('/app/sbom.cdx.json'), `${JSON.stringify(bill, null, 2)}\n`);
