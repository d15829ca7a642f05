// A certificate that someone else renews, such as cert-manager, in a folder with tls.crt and tls.key.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { repeat, type Clock } from '../../kube/clock.ts';
import { messageOf } from '../../kube/errors.ts';
import type { KeyPair } from './certificate.ts';

/** Polled, because the kubelet swaps a link above the files, which a watch on them misses. */
const CHECK_EVERY_MS = 2000;

interface MountedCertificateOptions {
  readonly folder: string;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  /** Throws if the pair is unusable, and then the former one stays in use. */
  readonly serve: (pair: KeyPair) => void;
  readonly warn: (message: string) => void;
}

export async function followMountedCertificate(options: MountedCertificateOptions): Promise<void> {
  const { folder, clock, signal, serve, warn } = options;
  let served: KeyPair | undefined;
  let warned: string | undefined;
  const load = async (): Promise<void> => {
    try {
      const cert = await readFile(join(folder, 'tls.crt'), 'utf8');
      const key = await readFile(join(folder, 'tls.key'), 'utf8');
      if (cert !== served?.cert || key !== served.key) serve({ cert, key });
      [served, warned] = [{ cert, key }, undefined];
    } catch (error) {
      if (warned !== messageOf(error)) warn(`The webhook's certificate in ${folder} is unusable: ${messageOf(error)}`);
      warned = messageOf(error);
    }
  };
  await load();
  await repeat(clock, CHECK_EVERY_MS, signal, load);
}
