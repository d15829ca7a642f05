// Container images made from folders, straight into the node's containerd: there is no registry.
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runOrThrow, temporaryFolder } from '../processes.ts';
import { findSystemProgram } from '../programs.ts';
import type { Sandbox } from './sandbox.ts';

export interface Image {
  readonly tags: readonly string[];
  /** One folder for each layer, lowest first. */
  readonly layers: readonly string[];
  /** `Entrypoint`, `Cmd`, `Env`, `User`, `WorkingDir`, as in an OCI image's configuration. */
  readonly config?: object;
}

/** All three are busybox, and sleep unless given a command. */
export const boxImage = (tag: 1 | 2 | 3): string => `example.test/box:${tag}`;

export const containerdSocket = (sandbox: Sandbox): string => join(sandbox.folder, 'containerd.sock');

export function ctr(sandbox: Sandbox, ...args: string[]): Promise<string> {
  const target = [`--address=${containerdSocket(sandbox)}`, '--namespace=k8s.io'];
  return runOrThrow(findSystemProgram('ctr', 'containerd'), [...target, ...args]);
}

/** In the format of `docker save`. */
export async function writeImageArchive(archive: string, { tags, layers, config = {} }: Image): Promise<void> {
  const work = temporaryFolder('image');
  const names = layers.map((_, index) => `layer-${index}.tar`);
  const digests: string[] = [];
  for (const [index, folder] of layers.entries()) {
    const file = join(work.path, names[index] ?? '');
    await runOrThrow('tar', ['-C', folder, '--owner=0', '--group=0', '--mode=go+rX', '-cf', file, '.']);
    digests.push(`sha256:${createHash('sha256').update(readFileSync(file)).digest('hex')}`);
  }
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const rootfs = { type: 'layers', diff_ids: digests };
  writeFileSync(join(work.path, 'config.json'), JSON.stringify({ architecture, os: 'linux', config, rootfs }));
  const manifest = [{ Config: 'config.json', RepoTags: tags, Layers: names }];
  writeFileSync(join(work.path, 'manifest.json'), JSON.stringify(manifest));
  await runOrThrow('tar', ['-cf', archive, 'manifest.json', 'config.json', ...names], { cwd: work.path });
  work.remove();
}

export async function importArchive(sandbox: Sandbox, archive: string): Promise<void> {
  await ctr(sandbox, 'images', 'import', '--snapshotter=native', archive);
}

export async function importImage(sandbox: Sandbox, image: Image): Promise<void> {
  const work = temporaryFolder('image');
  const archive = join(work.path, 'image.tar');
  await writeImageArchive(archive, image);
  await importArchive(sandbox, archive);
  work.remove();
}

/** Fills `root` with a static busybox and its applets. */
export async function writeBusyboxLayer(root: string): Promise<string> {
  const busybox = findSystemProgram('busybox', 'busybox-static');
  for (const folder of ['bin', 'tmp']) mkdirSync(join(root, folder), { recursive: true });
  chmodSync(join(root, 'tmp'), 0o1777);
  copyFileSync(busybox, join(root, 'bin', 'busybox'));
  for (const applet of (await runOrThrow(busybox, ['--list'])).trim().split('\n')) {
    if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
  }
  return root;
}

export async function importBoxImages(sandbox: Sandbox): Promise<void> {
  const root = temporaryFolder('busybox');
  await importImage(sandbox, {
    tags: [boxImage(1), boxImage(2), boxImage(3)],
    layers: [await writeBusyboxLayer(root.path)],
    config: { Env: ['PATH=/bin'], Cmd: ['sleep', '100000'] },
  });
  root.remove();
}
