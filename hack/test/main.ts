// npm test, npm run test:<tier>: `main.ts TIER[,TIER...] [FILE...] [MOCHA FLAG...]`.
import { runNodeTier } from './node-tier.ts';
import { runClusterTier, runPlainTier } from './tiers.ts';

const TIERS: Record<string, ((args: readonly string[]) => Promise<boolean>) | undefined> = {
  unit: (args) => runPlainTier('unit', args),
  sim: (args) => runPlainTier('sim', args),
  cluster: (args) => runClusterTier('cluster', args),
  node: runNodeTier,
  slow: (args) => runClusterTier('slow', args),
};

const [names = '', ...args] = process.argv.slice(2);
const tierOf = (arg: string): string | undefined => /(?:^|\/)test\/([a-z]+)(?:\/|$)/.exec(arg)?.[1];
const asked = names.split(',');
const named = args.flatMap((arg) => tierOf(arg) ?? []);
const failed: string[] = [];

for (const tier of named.length > 0 ? new Set(named) : asked) {
  const runTier = TIERS[tier];
  if (runTier === undefined) throw new Error(`"${tier}" is not a tier: choose from ${Object.keys(TIERS).join(', ')}`);
  if (!(await runTier(args.filter((arg) => (tierOf(arg) ?? tier) === tier)))) failed.push(tier);
}
if (failed.length > 0 && asked.length > 1)
  console.error(`Failed: ${failed.map((tier) => `the ${tier} tier`).join(', ')}`);
process.exit(failed.length > 0 ? 1 : 0);
