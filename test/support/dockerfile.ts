// Follows the Dockerfile without an engine. It knows the few instructions that the file uses, and fails on any other.
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { runOrThrow } from '../../hack/cluster/processes.ts';
import { PROJECT_ROOT } from '../../hack/cluster/project.ts';

type Instruction = readonly [keyword: string, rest: string];

export interface ImageConfig {
  readonly Entrypoint: string[];
  readonly Cmd: string[];
  readonly Env: string[];
  readonly User: string;
}

const linesOf = (name: string): string[] =>
  readFileSync(join(PROJECT_ROOT, name), 'utf8')
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('#'));

export function instructions(): Instruction[] {
  return linesOf('Dockerfile').map((line) => [line.slice(0, line.indexOf(' ')), line.slice(line.indexOf(' ') + 1)]);
}

export function imageConfig(): ImageConfig {
  const { ENTRYPOINT = '', CMD = '', ENV = '', USER = '' } = Object.fromEntries(instructions());
  return { Entrypoint: JSON.parse(ENTRYPOINT), Cmd: JSON.parse(CMD), Env: ENV.split(' '), User: USER };
}

/** Each stage is a folder under `folder`, and `node` stands in for the base image. Returns the last stage's. */
export async function followDockerfile(folder: string, node: string): Promise<string> {
  const ignored = linesOf('.dockerignore');
  const filter = (path: string): boolean => !ignored.includes(relative(PROJECT_ROOT, path));
  const env: NodeJS.ProcessEnv = { ...process.env, PATH: `${dirname(node)}:${process.env.PATH}` };
  env.npm_config_prefer_offline = 'true';
  let [stage, workdir] = ['', '/'];
  for (const [keyword, rest] of instructions()) {
    const words = rest.split(' ');
    if (keyword === 'FROM') [stage, workdir] = [join(folder, words[2] ?? 'final'), '/'];
    else if (keyword === 'WORKDIR') mkdirSync(join(stage, (workdir = rest)), { recursive: true });
    else if (keyword === 'ARG') Object.assign(env, Object.fromEntries([rest.split('=')]));
    else if (keyword === 'RUN') await runOrThrow('sh', ['-c', rest], { cwd: join(stage, workdir), env });
    else if (keyword === 'COPY') {
      const from = /^--from=(\S+)/.exec(rest)?.[1];
      const target = join(stage, resolve(workdir, words.at(-1) ?? ''));
      for (const name of words.slice(from ? 1 : 0, -1)) {
        const source = join(from ? join(folder, from) : PROJECT_ROOT, name);
        const to = statSync(source).isDirectory() ? target : join(target, basename(name));
        cpSync(source, to, { recursive: true, verbatimSymlinks: true, filter });
      }
    } else if (!['LABEL', 'ENV', 'USER', 'EXPOSE', 'ENTRYPOINT', 'CMD'].includes(keyword)) {
      throw new Error(`cannot follow the instruction ${keyword}`);
    }
  }
  return stage;
}
