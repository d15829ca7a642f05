import { expect } from 'chai';
import { complete } from '../../../cli/commands/completion/complete.ts';
import { createProgram } from '../../../cli/program.ts';

describe('complete', () => {
  const cases: [name: string, line: string, want: string[]][] = [
    ['offers verbs', 'pro', ['promote', ':4']],
    ['offers nouns, past a flag and its value', '-n status get ', ['rollout', 'experiment', 'analysisrun', ':4']],
    ["offers a command's flags under an alias", 'get ro web --w', ['--watch', ':4']],
    ['offers the connection flags everywhere', 'promote --kube', ['--kubeconfig', ':4']],
    ['hides deprecated flags', 'promote --skip-a', [':4']],
    ["offers a flag's choices", 'list rollouts -o ', ['json', 'yaml', ':4']],
    ["offers an argument's choices", 'completion z', ['zsh', ':4']],
    ['leaves files to the shell', 'create -f ', [':0']],
    ['offers no names without a cluster', '--kubeconfig /no/such/file promote ', [':4']],
  ];
  for (const [name, line, want] of cases) {
    it(name, async () => {
      const lines = await complete(createProgram('outrider'), line.split(' '));
      expect(lines.map((it) => it.split('\t')[0])).to.deep.equal(want);
    });
  }
});
