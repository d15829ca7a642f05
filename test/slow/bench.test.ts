import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Results } from '../../hack/bench/controller/table.ts';
import { PROJECT_ROOT, runOrThrow, scenario, type TestNamespace } from '../support/index.ts';

const alone = { controller: false };

async function bench({ folder }: TestNamespace, ...args: string[]): Promise<{ table: string; results: Results }> {
  const out = join(folder, 'bench.json');
  const script = ['--import=tsx', 'hack/bench/controller/main.ts', '--out', out, ...args];
  const table = await runOrThrow(process.execPath, script, { cwd: PROJECT_ROOT });
  return { table, ...(JSON.parse(readFileSync(out, 'utf8')) as { results: Results }) };
}

describe('npm run bench', () => {
  scenario('releases a wave of copies, each with one new revision, and times aborts meanwhile', alone, async (ns) => {
    const { table, results } = await bench(ns, '--rows', 'wave', '--rollouts', '2');
    expect(results.wave?.outrider).to.include({ rollouts: 2, unfinished: 0, dryRuns: 2, droppedEvents: 0 });
    expect(table).to.match(/^\| Wave of 2: until Healthy, s \| [\d.]+ \|/m);
    expect(table).to.match(/^\| In the wave: `abort` p50, ms \| [\d.,]+ \|/m);
  });

  scenario('copies a fleet that the controller takes as settled', alone, async (ns) => {
    const { table, results } = await bench(ns, '--rows', 'fleet', '--fleets', '30');
    // Only the Rollout that was scaled costs any.
    expect(results.fleet?.outrider?.['writes@30']).to.be.within(1, 5);
    expect(table).to.match(/^\| 30 settled: peak memory, MB \| [\d.]+ \|/m);
  });
});
