// Finds and decodes what `-f` names: files, folders and standard input.
import { isUtf8 } from 'node:buffer';
import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { decodeText, isUtf16 } from '../../controller/languages/yaml/encoding.ts';
import { MAX_FILE_BYTES } from '../../controller/languages/yaml/limits.ts';
import { positionFinder } from '../../controller/languages/yaml/positions.ts';
import type { FileProblem } from '../../controller/languages/yaml/problems.ts';
import type { Manifests } from './manifest.ts';
import { parseManifests } from './parse.ts';

export interface ReadOptions {
  /** Also read the folders inside a folder, except hidden ones and `node_modules`. */
  readonly recursive?: boolean;
  readonly stdin?: AsyncIterable<Uint8Array | string>;
}

export const STDIN_NAME = '<stdin>';

/** Each source is a file, a folder or `-`. Nothing is thrown for bad input: see `problems`, or use `wholeManifests`. */
export async function readManifests(sources: readonly string[], options: ReadOptions = {}): Promise<Manifests> {
  const results: Manifests[] = [];
  const seen = new Set<string>();
  const read = async (file: string, foundInFolder: boolean): Promise<void> => {
    if (seen.size === seen.add(resolve(file)).size) return;
    const name = file === '-' ? STDIN_NAME : file;
    try {
      const bytes = file === '-' ? await readStream(options.stdin ?? process.stdin) : await readFile(file);
      const result = decodeManifests(bytes, name);
      results.push(foundInFolder ? skipNonManifests(result) : result);
    } catch (error) {
      results.push(unreadable(name, error));
    }
  };

  for (const source of sources) {
    try {
      if (/^https?:\/\//.test(source)) throw new Unreadable('URLs are not read', 'download it, or pipe it to -f -');
      if (source === '-' || !statSync(source).isDirectory()) await read(source, false);
      else {
        const files = filesIn(source, options.recursive === true);
        if (files.length === 0) throw new Unreadable('the folder has no .yaml, .yml or .json file');
        for (const file of files) await read(file, true);
      }
    } catch (error) {
      results.push(unreadable(source, error));
    }
  }
  return { manifests: results.flatMap((it) => it.manifests), problems: results.flatMap((it) => it.problems) };
}

export function decodeManifests(bytes: Buffer, file: string): Manifests {
  const text = decodeText(bytes);
  const parsed = parseManifests(text, file);
  if (isUtf16(bytes) || isUtf8(bytes)) return parsed;

  const problem: FileProblem = {
    severity: 'warning',
    code: 'NotUtf8',
    path: [],
    message: 'this byte is not UTF-8, and kubectl replaces it with U+FFFD',
    hint: 'save the file as UTF-8',
    file,
    position: positionFinder(text)(text.indexOf('\ufffd')),
  };
  return { ...parsed, problems: [problem, ...parsed.problems] };
}

/** A folder of manifests often holds a values file or a JSON patch too. */
function skipNonManifests({ manifests, problems }: Manifests): Manifests {
  const asWarning = (problem: FileProblem): FileProblem =>
    problem.code === 'NotAnObject' ? { ...problem, severity: 'warning', hint: 'it was skipped' } : problem;
  return { manifests, problems: problems.map(asWarning) };
}

/** Links to folders are not followed, so a cycle of links cannot trap the walk. */
function filesIn(folder: string, recursive: boolean): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return /\.(ya?ml|json)$/.test(entry.name) ? [path] : [];
    return recursive && !entry.name.startsWith('.') && entry.name !== 'node_modules' ? filesIn(path, true) : [];
  });
}

async function readFile(file: string): Promise<Buffer> {
  const stats = statSync(file);
  // A pipe, as in `-f <(helm template .)`, has no size to check beforehand.
  if (!stats.isFile()) return readStream(createReadStream(file));
  if (stats.size > MAX_FILE_BYTES) throw tooLarge();
  return readFileSync(file);
}

async function readStream(stream: AsyncIterable<Uint8Array | string>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    const bytes = Buffer.from(chunk);
    size += bytes.length;
    if (size > MAX_FILE_BYTES) throw tooLarge();
    chunks.push(bytes);
  }
  return Buffer.concat(chunks);
}

class Unreadable extends Error {
  constructor(
    message: string,
    readonly hint?: string,
    readonly code = 'Unreadable',
  ) {
    super(message);
  }
}

function tooLarge(): Unreadable {
  return new Unreadable(`the file is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB`, 'split it', 'TooLarge');
}

const SYSTEM_ERRORS: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or folder',
  EACCES: 'permission denied',
};

function unreadable(file: string, error: unknown): Manifests {
  if (!(error instanceof Unreadable)) {
    const { code = '', syscall, message } = error as NodeJS.ErrnoException;
    if (syscall === undefined) throw error;
    return unreadable(file, new Unreadable(SYSTEM_ERRORS[code] ?? message));
  }
  const { code, message, hint } = error;
  return { manifests: [], problems: [{ severity: 'error', code, path: [], message, hint, file }] };
}
