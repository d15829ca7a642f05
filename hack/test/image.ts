// Builds the Dockerfile with buildah. No image is pulled: a local one stands in for the base image.
import { once } from 'node:events';
import { cpSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:http';
import { dirname, join, resolve } from 'node:path';
import { askFor, serveAnswers } from '../cluster/answers.ts';
import { linkedLibraries } from '../cluster/linked-libraries.ts';
import { runOrThrow, temporaryFolder } from '../cluster/processes.ts';
import { findPrograms, findSystemProgram } from '../cluster/programs.ts';
import { PROJECT_ROOT } from '../cluster/project.ts';
import { writeImageArchive } from '../cluster/real-node/images.ts';
import type { Sandbox } from '../cluster/real-node/sandbox.ts';
import { BUILDAH, NODEJS } from '../cluster/toolsets.ts';

const TAG = 'example.test/outrider:test';
const STAND_IN = 'example.test/node:stand-in';
const UNSIGNED = { '': [{ type: 'insecureAcceptAnything' }] };
/** buildah takes no image without a policy. This one takes local images, which nobody signed, and no others. */
const POLICY = {
  default: [{ type: 'reject' }],
  transports: { 'docker-archive': UNSIGNED, 'containers-storage': UNSIGNED },
};

export interface BuiltImage {
  /** In the format of `docker save`. */
  readonly archive: string;
  /** The image's file system. */
  readonly root: string;
  readonly config: { readonly Entrypoint: string[]; readonly User: string };
}

/** Laid out as the official image is: Node.js and npm under /usr/local, on a little of this machine's Debian. */
async function writeBaseLayer(root: string): Promise<string> {
  const node = realpathSync((await findPrograms(NODEJS)).node);
  const prefix = dirname(dirname(node));
  const copy = (from: string, to = from.replace(prefix, '/usr/local')): void =>
    cpSync(from, join(root, to), { recursive: true, dereference: true });

  const programs = [node, '/bin/sh', '/bin/bash', '/usr/bin/env', findSystemProgram('dpkg-query', 'dpkg')];
  for (const path of new Set([...programs, ...programs.flatMap(linkedLibraries), '/usr/bin/ldd', '/etc/nsswitch.conf']))
    copy(path);
  copy(join(prefix, 'lib', 'node_modules', 'npm'));
  symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', join(root, 'usr', 'local', 'bin', 'npm'));
  mkdirSync(join(root, 'tmp'));
  return root;
}

/** Its `npm ci` uses this machine's npm cache, registry, proxy and extra CAs. */
async function buildImage(folder: string): Promise<BuiltImage> {
  const at = (name: string): string => join(folder, name);
  const program = (await findPrograms(BUILDAH)).buildah;
  const storage = ['--storage-driver=vfs', `--root=${at('storage')}`, `--runroot=${at('run')}`];
  const env = { ...process.env, HOME: folder, TMPDIR: folder };
  const buildah = (...args: string[]): Promise<string> => runOrThrow(program, [...storage, ...args], { env });
  const npmSetting = async (name: string): Promise<string> => (await runOrThrow('npm', ['config', 'get', name])).trim();

  mkdirSync(at('.config/containers'), { recursive: true });
  writeFileSync(at('.config/containers/policy.json'), JSON.stringify(POLICY));

  const extraCas = process.env.NODE_EXTRA_CA_CERTS;
  const Env = [
    ...(extraCas ? ['NODE_EXTRA_CA_CERTS=/extra-cas.pem'] : []),
    'PATH=/usr/local/bin:/usr/bin:/bin',
    'npm_config_prefer_offline=true',
    'npm_config_update_notifier=false',
    'npm_config_cache=/npm-cache',
    `npm_config_registry=${await npmSetting('registry')}`,
  ];
  const layers = [await writeBaseLayer(at('base'))];
  await writeImageArchive(at('base.tar'), { tags: [STAND_IN], layers, config: { Env } });
  await buildah('pull', `docker-archive:${at('base.tar')}`);

  await buildah(
    'build',
    ...['--isolation=chroot', '--ulimit=nofile=4096:4096', '--ulimit=nproc=1024:1024', '--pull=never'],
    `--volume=${await npmSetting('cache')}:/npm-cache`,
    ...(extraCas ? [`--volume=${resolve(extraCas)}:/extra-cas.pem:ro`] : []),
    // For the bill of materials, which names the package of each library.
    '--volume=/var/lib/dpkg:/var/lib/dpkg:ro',
    `--build-arg=BASE_IMAGE=${STAND_IN}`,
    `--tag=${TAG}`,
    PROJECT_ROOT,
  );
  await buildah('push', TAG, `docker-archive:${at('image.tar')}:${TAG}`);
  const root = (await buildah('mount', (await buildah('from', '--pull=never', TAG)).trim())).trim();
  const { OCIv1 } = JSON.parse(await buildah('inspect', '--type=image', TAG)) as { OCIv1: Pick<BuiltImage, 'config'> };
  return { archive: at('image.tar'), root, config: OCIv1.config };
}

const socketOf = (sandbox: Sandbox): string => join(sandbox.folder, 'image-build.sock');

/** The build needs npm's registry, which is out of reach in the node's network. So a process outside builds on request. */
export async function serveImageBuild(sandbox: Sandbox): Promise<Server> {
  let built: Promise<BuiltImage> | undefined;
  const server = serveAnswers(() => (built ??= buildImage(temporaryFolder('build').path)));
  await once(server.listen(socketOf(sandbox)), 'listening');
  return server;
}

/** Its tag is `example.test/outrider:test`. */
export function requestImage(sandbox: Sandbox): Promise<BuiltImage> {
  return askFor({ socketPath: socketOf(sandbox) });
}
