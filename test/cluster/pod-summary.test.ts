import { expect } from 'chai';
import fc from 'fast-check';
import type { Pod } from '../../controller/api/types.ts';
import { columnsOf } from '../../controller/pods/kubectl-columns.ts';
import { summarizePod } from '../../controller/pods/summarize-pod.ts';
import { generatedPods, type GeneratedPod } from '../support/generated-pods.ts';
import { PODS, scenario, type TestNamespace } from '../support/index.ts';
import { formatCells } from '../support/pod-cells.ts';

interface Row {
  cells: [name: string, ready: string, status: string, restarts: string];
  object: Pod;
}

/** The status is only tried, and its row is the answer to that request, so no node can get in between. */
async function printed(ns: TestNamespace, name: string, { status }: GeneratedPod): Promise<Row> {
  const { body } = await ns.cluster.client.request<{ rows: Row[] }>({
    method: 'PATCH',
    path: `/api/v1/namespaces/${ns.name}/pods/${name}/status`,
    query: { dryRun: 'All', includeObject: 'Object' },
    contentType: 'application/json-patch+json',
    accept: 'application/json;as=Table;v=v1;g=meta.k8s.io',
    body: [{ op: 'replace', path: '/status', value: status }],
  });
  return body.rows[0];
}

async function create(ns: TestNamespace, name: string, { spec, deleted }: GeneratedPod): Promise<void> {
  const metadata = { name, namespace: ns.name, finalizers: ['example.test/keep'] };
  await ns.cluster.client.create(PODS, { apiVersion: 'v1', kind: 'Pod', metadata, spec });
  ns.defer(() => ns.patch(PODS, name, { metadata: { finalizers: null } }));
  if (deleted) await ns.delete(PODS, name);
}

describe('the pod summary', () => {
  scenario("has the API server's own cells for 600 generated statuses", { controller: false }, async (ns) => {
    const pods = fc.sample(generatedPods(Date.now()), { seed: 20_250_101, numRuns: 600 });
    const shapeOf = ({ spec, deleted }: GeneratedPod): string => JSON.stringify([spec, deleted]);
    const statuses = new Set<string>();

    await Promise.all(
      [...new Set(pods.map(shapeOf))].map(async (shape, index) => {
        const alike = pods.filter((pod) => shapeOf(pod) === shape);
        await create(ns, `pod-${index}`, alike[0]);
        for (const pod of alike) {
          const { cells, object } = await printed(ns, `pod-${index}`, pod);
          const [, ready, status, restarts] = cells;
          const summary = { ...summarizePod(object), ...columnsOf(object, '1.34') };
          expect(formatCells(summary, Date.now()), JSON.stringify(pod)).to.deep.equal({
            ready,
            status,
            restarts,
          });
          statuses.add(status);
        }
      }),
    );

    const rare = [
      'Init:1/3',
      'Init:Signal:9',
      'ExitCode:137',
      'NotReady',
      'SchedulingGated',
      'Evicted',
      'Terminating',
      'Unknown',
    ];
    expect([...statuses]).to.include.members(rare);
  });
});
