// npm test, npm run test:<tier>: `main.ts TIER[,TIER...] [FILE...] [MOCHA FLAG...]`.
import { runNodeTier } from './node-tier.ts';
import { runClusterTier, runPlainTiers } from './tiers.ts';

interface Run {
  readonly tiers: readonly string[];
  start(args: readonly string[], tiers: readonly string[]): Promise<boolean>;
}

const RUNS: readonly Run[] = [
  // In one pool of workers, so that the unit tests fill the cores that the long simulations leave idle.
  { tiers: ['sim', 'unit'], start: (args, tiers) => runPlainTiers(tiers, args) },
  { tiers: ['cluster'], start: (args) => runClusterTier('cluster', args) },
  { tiers: ['node'], start: runNodeTier },
  { tiers: ['slow'], start: (args) => runClusterTier('slow', args) },
];
const TIERS = RUNS.flatMap((it) => it.tiers);

const [names = '', ...args] = process.argv.slice(2);
const tierOf = (arg: string): string | undefined => /(?:^|\/)test\/([a-z]+)(?:\/|$)/.exec(arg)?.[1];
const named = args.flatMap((arg) => tierOf(arg) ?? []);
const wanted = named.length > 0 ? named : names.split(',');
const unknown = wanted.find((tier) => !TIERS.includes(tier));
if (unknown !== undefined) throw new Error(`"${unknown}" is not a tier: choose from ${TIERS.join(', ')}`);

const failed: string[] = [];
for (const run of RUNS) {
  const tiers = run.tiers.filter((tier) => wanted.includes(tier));
  if (tiers.length === 0) continue;
  const others = wanted.filter((tier) => !tiers.includes(tier));
  const own = args.filter((arg) => !others.includes(tierOf(arg) ?? ''));
  if (!(await run.start(own, tiers))) failed.push(`the ${tiers.join(' or ')} tier`);
}
if (failed.length > 0 && names.includes(',')) console.error(`Failed: ${failed.join(', ')}`);
process.exit(failed.length > 0 ? 1 : 0);
