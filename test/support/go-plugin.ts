// The Go plugin in test/fixtures/go-plugin: built once for each version of its source, and steered through files.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { eventually, WHOLE_JOB_TIMEOUT_MS } from '../../hack/cluster/eventually.ts';
import { runOrThrow } from '../../hack/cluster/processes.ts';
import { cacheRoot, findPrograms, withLock } from '../../hack/cluster/programs.ts';
import { PROJECT_ROOT } from '../../hack/cluster/project.ts';
import { GO } from '../../hack/cluster/toolsets.ts';

const SOURCE = join(PROJECT_ROOT, 'test/fixtures/go-plugin');

export const sha256 = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex');

export async function buildGoPlugin(): Promise<string> {
  const sources = readdirSync(SOURCE).map((name) => readFileSync(join(SOURCE, name), 'utf8'));
  const program = join(cacheRoot(process.env), 'go-plugin', sha256([GO.version, ...sources].join()));
  if (existsSync(program)) return program;
  const { go } = await findPrograms(GO);
  mkdirSync(dirname(program), { recursive: true });
  const unfinished = `${program}.${process.pid}`;
  const env = { ...process.env, GOROOT: '', GOTOOLCHAIN: 'local', CGO_ENABLED: '0' };
  // Without optimisation and debug information, it builds sooner.
  const flags = ['-buildvcs=false', '-gcflags=all=-N -l -dwarf=false', '-ldflags=-s -w'];
  // Two test files need it, and may ask at once.
  await withLock(`${program}.lock`, async () => {
    if (existsSync(program)) return;
    await runOrThrow(go, ['build', '-C', SOURCE, ...flags, '-o', unfinished], { env, timeoutMs: WHOLE_JOB_TIMEOUT_MS });
    renameSync(unfinished, program);
  });
  return program;
}

export function isRunning(pid: number): boolean {
  try {
    // An orphan stays a zombie where nothing reaps it.
    return !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}

export class GoPlugin {
  /** For the ConfigMap. */
  readonly entry;

  constructor(
    program: string,
    private readonly folder: string,
  ) {
    writeFileSync(join(folder, 'calls.jsonl'), '');
    this.entry = { name: 'acme/test', location: `file://${program}`, args: [folder] };
  }

  calls(method?: string) {
    const lines = readFileSync(join(this.folder, 'calls.jsonl'), 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter((call) => method === undefined || call.method === method);
  }

  /** Makes a method hang or fail, until the returned function is called. */
  make(method: string, behaviour: 'hold' | 'fail'): () => void {
    const file = join(this.folder, `${behaviour}-${method}`);
    writeFileSync(file, '');
    return () => rmSync(file);
  }

  /** The first call of the method that comes after `action` has begun and that `accepts` takes. */
  async next(method: string, action: () => unknown, accepts = (_call): boolean => true) {
    const before = this.calls(method).length;
    await action();
    return eventually(`a call of ${method}`, () => this.calls(method).slice(before).find(accepts));
  }
}
