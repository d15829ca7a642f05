// Both ends of the worker thread that judges costly readings. Load it with `import()` only: the bundle then has it as a
// file of its own, which the thread runs.
import { once } from 'node:events';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { assess, type Assessing, type Assessment } from '../providers/assess.ts';

const ROLE = 'assess';
const HEAP_MIB = 128;
/** The thread takes tens of MiB, which most controllers never need. */
const IDLE_MS = 30_000;

if (workerData === ROLE) parentPort?.on('message', (job: Assessing) => parentPort?.postMessage(assess(job)));

let idle: { readonly worker: Worker; readonly timer: NodeJS.Timeout } | undefined;

function start(): Worker {
  const resourceLimits = { maxOldGenerationSizeMb: HEAP_MIB, maxYoungGenerationSizeMb: 8, stackSizeMb: 4 };
  const worker = new Worker(new URL(import.meta.url), { workerData: ROLE, resourceLimits });
  // A job hears of its own failure below.
  return worker.on('error', () => idle?.worker === worker && (idle = undefined));
}

/** One at a time. Rejects if the thread cannot be run, which is no fault of the metric's. */
export async function assessInWorker(job: Assessing): Promise<Assessment> {
  const worker = idle?.worker ?? start();
  clearTimeout(idle?.timer);
  idle = undefined;
  try {
    worker.ref();
    worker.postMessage(job);
    const [assessment] = (await once(worker, 'message')) as [Assessment];
    const stop = (): void => {
      idle = undefined;
      void worker.terminate();
    };
    idle = { worker, timer: setTimeout(stop, IDLE_MS).unref() };
    worker.unref();
    return assessment;
  } catch (error) {
    void worker.terminate();
    if ((error as NodeJS.ErrnoException).code !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
    return { phase: 'Error', message: `judging the result takes more than ${HEAP_MIB} MiB: ask for less` };
  }
}
