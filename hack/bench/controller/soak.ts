// Does the heap grow with the number of releases? The only measurement that looks inside the process.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { API_VERSION } from '../../../controller/api/resources.ts';
import { applyObjects } from '../../cluster/manifests.ts';
import { controllerOn, type Measurement } from './measurement.ts';
import { Stage } from './stage.ts';
import { peakMegabytes } from './usage.ts';
import { appsOf } from './workload.ts';

const MOST_ROLLOUTS = 25;
const SHAPE = { replicas: 1, steps: [{ setWeight: 50 }, { analysis: { templates: [{ templateName: 'errors' }] } }] };
const REPORT_HEAP = `import v8 from 'node:v8'; process.on('SIGUSR2', () => { gc(); gc();
  console.error('heap=' + process.memoryUsage().heapUsed + ',' + v8.getHeapCodeStatistics().code_and_metadata_size); })`;

/** `code` is the part of the heap that V8's compilers have filled. */
async function heapMegabytes(stage: Stage): Promise<Record<'all' | 'code', number>> {
  const { daemon } = controllerOn(stage);
  await stage.untilQuiet();
  const from = daemon.log().length;
  daemon.signal('SIGUSR2');
  const reported = (): RegExpExecArray | null => /heap=(\d+),(\d+)\n/.exec(daemon.log().slice(from));
  const [, all, code] = await daemon.waitUntil('the size of its heap', reported);
  return { all: Number(all) / 1e6, code: Number(code) / 1e6 };
}

export const measureSoak: Measurement = async (contender, { releases }) => {
  const [node = '', ...rest] = contender.command ?? [];
  const command = [node, '--expose-gc', `--import=data:text/javascript,${REPORT_HEAP}`, ...rest] as const;
  let measurements = 0;
  const metrics = createServer((_, response) => response.end(String(++measurements)));
  await once(metrics.listen(0, '127.0.0.1'), 'listening');
  const provider = { web: { url: `http://127.0.0.1:${(metrics.address() as AddressInfo).port}/` } };

  const soak = Stage.use({ ...contender, command }, async (stage) => {
    const early = Math.ceil(releases / 10);
    const apps = appsOf('soak', Math.min(MOST_ROLLOUTS, early));
    const spec = { metrics: [{ name: 'errors', successCondition: 'result > 0', provider }] };
    const template = { apiVersion: API_VERSION, kind: 'AnalysisTemplate', metadata: { name: 'errors' }, spec };
    await stage.createNamespaces(apps);
    await applyObjects(stage.client, [template], apps[0]?.namespace);
    await Promise.all(apps.map((app) => stage.release(app, 1, SHAPE)));

    let begun = 0;
    const revisions = apps.map((app) => ({ app, revision: 1 }));
    const heapAfter = async (count: number): ReturnType<typeof heapMegabytes> => {
      const turns = revisions.map(async (entry) => {
        while (begun < count) {
          begun++;
          await stage.release(entry.app, ++entry.revision, SHAPE);
        }
      });
      await Promise.all(turns);
      return heapMegabytes(stage);
    };
    const { all: earlyHeap, code: earlyCode } = await heapAfter(early);
    const { all: middleHeap, code: middleCode } = await heapAfter(Math.ceil(releases / 2));
    const { all: lastHeap, code: lastCode } = await heapAfter(releases);
    if (measurements < releases) throw new Error(`${releases} releases made only ${measurements} measurements`);
    const peak = peakMegabytes(controllerOn(stage).daemon);
    const heaps = { earlyHeap, middleHeap, lastHeap, earlyCode, middleCode, lastCode };
    return { rollouts: apps.length, releases, early, ...heaps, peakMegabytes: peak };
  });
  return soak.finally(() => metrics.close().closeAllConnections());
};
