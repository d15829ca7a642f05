import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';

/** The paths of the shared libraries that a program needs, the loader among them. */
export function linkedLibraries(program: string): string[] {
  const linked = execFileSync('ldd', [program], { encoding: 'utf8' });
  return [...new Set([...linked.matchAll(/(\/\S+) \(0x/g)].map(([, path = '']) => resolve(path)))];
}
