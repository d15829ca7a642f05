// Copies a plugin's program to a file of our own. That copy is what is checked, and what runs.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { unescape } from 'node:querystring';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type Caller, httpClient, type HttpHeaders } from '../http/client.ts';
import type { PluginEntry } from './config.ts';

const LARGEST_PROGRAM_BYTES = 2 ** 30;
const DOWNLOAD_TIMEOUT_MS = 300_000;

export async function fetchProgram(
  { location, sha256 }: PluginEntry,
  headers: HttpHeaders,
  path: string,
  caller: Caller,
): Promise<void> {
  const hash = createHash('sha256');
  async function* measured(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    let size = 0;
    for await (const chunk of chunks) {
      if ((size += chunk.length) > LARGEST_PROGRAM_BYTES) throw new Error('the program is larger than 1 GiB');
      hash.update(chunk);
      yield chunk;
    }
  }
  const save = (source: Readable): Promise<void> =>
    pipeline(source, measured, createWriteStream(path, { mode: 0o700 }), { signal: caller.signal });

  await rm(path, { force: true });
  // The host is the start of the path, so that file://./NAME is relative.
  if (location.protocol === 'file:') await save(createReadStream(location.host + unescape(location.pathname)));
  else {
    const { status } = await httpClient(caller, { timeoutMs: DOWNLOAD_TIMEOUT_MS, save })({ url: location, headers });
    if (status !== 200) throw new Error(`${location.origin} answered the download with HTTP ${status}`);
  }
  const found = hash.digest('hex');
  if (sha256 === undefined || found === sha256) return;
  await rm(path);
  throw new Error(`its sha256 is ${found}, and the ConfigMap asks for ${sha256}`);
}
