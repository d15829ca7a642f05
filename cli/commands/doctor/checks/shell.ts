// Commands for the user to paste. Names and values come from the cluster, so every word is quoted as needed.
import type { Objects } from '../cluster/facts.ts';

export function shellWord(word: string): string {
  return /^[\w./:@,+-][\w./:=@,+-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

type Connected = Pick<Objects, 'connection'>;

export function command(program: 'kubectl' | 'outrider', { connection }: Connected, ...words: string[]): string {
  return [program, ...[...connection, ...words].map(shellWord)].join(' ');
}

export const kubectl = (facts: Connected, ...words: string[]): string => command('kubectl', facts, ...words);

export function applyCrds(facts: Connected, kstatus: boolean): string {
  const print = `outrider crds${kstatus ? ' --status-convention=kstatus' : ''}`;
  return `${print} | ${kubectl(facts, 'apply', '--server-side', '--force-conflicts', '-f', '-')}`;
}
