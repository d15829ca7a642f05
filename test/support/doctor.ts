// For tests that start from an old installation, and read what `outrider doctor` makes of it.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Finding } from '../../cli/commands/doctor/cluster/finding.ts';
import type { Report } from '../../cli/commands/doctor/report.ts';
import { eventually } from '../../hack/cluster/eventually.ts';
import { PROJECT_ROOT } from '../../hack/cluster/project.ts';
import { type PrivateCluster, privateCluster } from './cluster.ts';
import { helmProgram } from './helm.ts';
import type { TestNamespace } from './namespace.ts';
import type { ScenarioOptions } from './scenario.ts';

export const OLD_CHART = join(PROJECT_ROOT, 'test', 'fixtures', 'old-chart');

/** In the chart's namespace. */
export const SOLE_LEADER = {
  namespace: 'argo-rollouts',
  instanceId: undefined,
  leaderElect: true,
};

/** Call it in a `describe`. Each scenario gets a cluster without CRDs, in whose shells `helm` is of the given major. */
export function ownClusters(): (major: 3 | 4) => ScenarioOptions {
  const clusters: PrivateCluster[] = [];
  after(() => Promise.all(clusters.map((cluster) => cluster.stop())));
  return (major) => ({
    controller: false,
    async cluster() {
      const cluster = await privateCluster({ crds: false });
      clusters.push(cluster);
      symlinkSync(await helmProgram(major), join(cluster.programs, 'helm'));
      return cluster;
    },
  });
}

/** As if pasted into a terminal. Every command must succeed. */
export async function paste(ns: TestNamespace, script: string, env: NodeJS.ProcessEnv = {}): Promise<string> {
  const { code, stdout, stderr } = await ns.run(['bash', '-eu', '-o', 'pipefail', '-c', script], { env });
  expect(code, `${script}\n${stdout}${stderr}`).to.equal(0);
  return stdout;
}

export async function installOldRelease(ns: TestNamespace): Promise<void> {
  await paste(ns, 'helm install argo-rollouts "$CHART" -n argo-rollouts', { CHART: OLD_CHART });
  await waitForCrds(ns);
}

/** `kubectl wait` fails on a CRD that has no conditions yet. */
export async function waitForCrds(ns: TestNamespace): Promise<void> {
  const isEstablished = ({ status }) =>
    status?.conditions?.some((it) => it.type === 'Established' && it.status === 'True');
  const request = { method: 'GET', path: '/apis/apiextensions.k8s.io/v1/customresourcedefinitions' } as const;
  await eventually('the CRDs to be established', async () =>
    (await ns.client.request(request)).body.items.every(isEstablished),
  );
}

export class Diagnosis {
  constructor(
    readonly code: number,
    readonly report: Report,
  ) {}

  /** Each finding as `Code name`, by the last word of its subject. */
  of(check: string): string[] {
    return this.findings(check).map(({ code, subject = '' }) => `${code} ${subject.split(/[ /]/).at(-1)}`.trim());
  }

  findings(check: string): readonly Finding[] {
    return this.report.checks.find(({ name }) => name === check)!.findings;
  }

  about(check: string, name: string): Finding {
    return this.findings(check).find(({ subject }) => subject?.endsWith(name))!;
  }
}

export async function doctor(ns: TestNamespace, ...args: string[]): Promise<Diagnosis> {
  const { code, stdout, stderr } = await ns.run(['outrider', 'doctor', '-o', 'json', ...args]);
  expect(stderr).to.equal('');
  return new Diagnosis(code, JSON.parse(stdout) as Report);
}
