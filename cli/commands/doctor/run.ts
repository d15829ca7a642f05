import type { Command } from 'commander';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { printData, printLines } from '../../terminal/output.ts';
import { targetFor } from '../lint/choose-schema.ts';
import { withCluster } from '../common/session.ts';
import { parseArgoRelease } from './cluster/argo-releases.ts';
import { runDryRuns } from './cluster/dry-runs.ts';
import { readObjects } from './cluster/read-objects.ts';
import { examine, renderReport } from './report.ts';

/** The flags that printed commands repeat. The token is left out, because reports get pasted into tickets. */
const PASSED_ON = ['kubeconfig', 'context', 'cluster', 'user', 'server'] as const;

interface DoctorOptions extends Partial<Record<(typeof PASSED_ON)[number], string | true>> {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly filename?: readonly string[];
  readonly handBack?: string;
  readonly kubeVersion?: string;
  readonly output: 'text' | 'json';
  readonly strict?: boolean;
}

/** Returns the exit code. */
export async function runDoctor(command: Command): Promise<number> {
  const options = command.optsWithGlobals<DoctorOptions>();
  const request = {
    namespace: options.allNamespaces ? undefined : options.namespace,
    handBack: options.handBack === undefined ? undefined : parseArgoRelease(options.handBack),
    upgrade: options.kubeVersion === undefined ? undefined : targetFor(options.kubeVersion),
    rendered: wholeManifests(await readManifests(options.filename ?? [], { recursive: true })),
    connection: PASSED_ON.flatMap((flag) => (typeof options[flag] === 'string' ? `--${flag}=${options[flag]}` : [])),
  };
  const facts = await withCluster(command, async ({ client, namespace }) =>
    runDryRuns(client, await readObjects(client, { ...request, defaultNamespace: namespace })),
  );

  const report = examine(facts);
  if (options.output === 'json') await printData(report, 'json');
  else printLines(renderReport(report));
  const { problem, warning, unchecked } = report.summary;
  return Number(problem > 0 || (options.strict === true && warning + unchecked > 0));
}
