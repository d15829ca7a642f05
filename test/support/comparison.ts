// Plays a run of comparisons on a virtual clock: the real plan and provider, and a stand-in for Prometheus.
import type { Counts } from '../../controller/analysis/compare/sequential-test.ts';
import { planAnalysisRun } from '../../controller/analysis/plan.ts';
import { measure } from '../../controller/analysis/providers/measure.ts';
import { applyMergePatch } from '../../controller/api/json.ts';
import { DEFAULT_SETTINGS } from '../../controller/api/settings.ts';
import type { Metric } from '../../controller/api/types.ts';
import { mock, NOW, reply, type Responder } from './mock-service.ts';

export const SIDES = [
  { name: 'canary-hash', value: 'canary' },
  { name: 'stable-hash', value: 'stable' },
];

export function comparison(settings: object = {}, fields: Partial<Metric> = {}): Metric {
  const queries = { badQuery: 'bad $hash $window', totalQuery: 'total ${hash} ${window}' };
  const provider = { plugin: { 'outrider/compare': { prometheus: {}, ...queries, ...settings } } };
  return { name: 'errors', interval: '1m', count: 40, provider, ...fields };
}

/** The counts of the window that ends at this second of the run. A missing count is no series, and nothing is a 503. */
export type Counting = (side: string, second: number) => Partial<Counts> | undefined;

export function answering(counting: Counting): Responder {
  return (response, seen) => {
    const [what, side] = seen.form.query.split(' ');
    const counts = counting(side, Number(seen.form.time) - NOW / 1000);
    const result = [counts?.[what] ?? []].flat().map((value) => ({ metric: {}, value: [1, String(value)] }));
    reply({ status: 'success', data: { resultType: 'vector', result } }, counts ? 200 : 503)(response, seen);
  };
}

export class ComparisonPlayer {
  run;
  now = NOW;
  readonly warnings: string[] = [];
  /** The canary's windows that were asked for, as the seconds of the run at which each begins and ends. */
  readonly windows: number[][] = [];

  constructor(
    metrics: Metric[],
    private readonly counting: Counting,
    spec: object = {},
  ) {
    this.run = { metadata: { name: 'r', uid: 'u', resourceVersion: '1' }, spec: { metrics, args: SIDES, ...spec } };
  }

  get result() {
    return this.run.status.metricResults[0];
  }

  /** Until the run ends, or until this second. Each call is a new process, which knows only the stored run. */
  async play(untilSecond = Infinity, { losesAnswer = false } = {}): Promise<this> {
    const { url, seen, server } = await mock(answering(this.counting));
    const environment = { ARGO_ROLLOUTS_PROMETHEUS_ADDRESS: url };
    const dependencies = { now: () => this.now, signal: new AbortController().signal, environment };
    const answers = new Map();
    for (;;) {
      const snapshot = { run: this.run, settings: DEFAULT_SETTINGS, answers, failures: [] };
      const { writes, questions, wakeAt } = planAnalysisRun(snapshot, this.now);
      const open = questions.filter(({ key }) => !answers.has(key));
      for (const it of open) answers.set(it.key, { ok: true, at: this.now, value: await measure(it, dependencies) });
      if (losesAnswer && open.length > 0) break;
      for (const { patch, events = [] } of writes) {
        this.run = applyMergePatch(this.run, patch);
        this.warnings.push(...events.filter(({ type }) => type === 'Warning').map(({ reason }) => reason));
      }
      if (writes.length + open.length > 0) continue;
      if (wakeAt === undefined || wakeAt > NOW + 1000 * untilSecond) break;
      this.now = wakeAt;
    }
    server.close().closeAllConnections();
    for (const { form } of seen.filter((it) => it.form.query.startsWith('total canary'))) {
      const end = Number(form.time) - NOW / 1000;
      this.windows.push([end - parseInt(form.query.split(' ')[2]), end]);
    }
    return this;
  }
}
