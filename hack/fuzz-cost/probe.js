// Loaded into the controller with `--import`. It notes how much processor time the main thread spends between two turns
// of the event loop, which is what the Lease and the probes wait for, and how much memory the process has.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

const file = process.env.OUTRIDER_COST_FILE;
/** Linux counts it in nanoseconds, and leaves out the time in which the thread did not run. */
const threadMs = () => Number(readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[0]) / 1e6;

let [last, blockMs, rss] = [threadMs(), 0, 0];
function look() {
  const now = threadMs();
  [last, blockMs, rss] = [now, Math.max(blockMs, now - last), Math.max(rss, process.memoryUsage.rss())];
}

if (isMainThread) {
  setInterval(look, 2).unref();
  // Reports what has happened since the last signal.
  process.on('SIGUSR2', () => {
    look();
    writeFileSync(`${file}.new`, JSON.stringify({ blockMs, mib: rss / 2 ** 20 }));
    renameSync(`${file}.new`, file);
    [blockMs, rss] = [0, 0];
  });
}
