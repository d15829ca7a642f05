// Plays the plans of one run on a virtual clock, with scripted measurements.
import { planAnalysisRun } from '../../../controller/analysis/plan.ts';
import type { Measured, MeasureQuestion, RunQuestion } from '../../../controller/analysis/questions.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import type { Answer, Plan, PlannedEvent } from '../../../controller/api/plan.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { formatTime } from '../../../controller/api/time.ts';
import type { AnalysisRun, AnalysisRunSpec, Metric, MetricResult } from '../../../controller/api/types.ts';

const PHASES: Record<string, string> = {
  S: 'Successful',
  F: 'Failed',
  I: 'Inconclusive',
  E: 'Error',
  R: 'Running',
  N: 'NoData',
};

export const metric = (fields: Partial<Metric> = {}): Metric => ({
  name: 'm',
  provider: { web: { url: 'u' } },
  ...fields,
});

export class RunPlayer {
  run: AnalysisRun;
  now = 0;
  settings = DEFAULT_SETTINGS;
  /** In place of a measurement's usual value. */
  value?: string;
  deleted = false;
  writes = 0;
  readonly answers = new Map<string, Answer>();
  readonly events: PlannedEvent[] = [];
  /** `<metric> <sequence> <what> at <second>` for each question that was answered. */
  readonly asked: string[] = [];

  /** A script has a letter for each answer, and its last letter repeats. `R` is still running, `N` has no data, and `-` never answers. */
  constructor(
    spec: AnalysisRunSpec,
    private readonly scripts: Record<string, string> = {},
  ) {
    this.run = { metadata: { name: 'r', uid: 'u', resourceVersion: '1' }, spec };
  }

  result(name = 'm'): MetricResult | undefined {
    return this.run.status?.metricResults?.find((result) => result.name === name);
  }

  plan(): Plan<RunQuestion> {
    return planAnalysisRun({ run: this.run, settings: this.settings, answers: this.answers, failures: [] }, this.now);
  }

  terminate(): this {
    this.run = applyMergePatch(this.run, { spec: { terminate: true } });
    return this;
  }

  /** Until nothing is left to do, or until this second. */
  play(untilSecond = 3600): this {
    for (let passes = 0; !this.deleted; passes++) {
      if (passes > 2000) throw new Error('the run does not settle');
      const { writes, questions, wakeAt = Infinity } = this.plan();
      for (const key of this.answers.keys()) if (!questions.some((it) => it.key === key)) this.answers.delete(key);
      const dueAt = ({ key, refreshMs = Infinity }: RunQuestion): number =>
        (this.answers.get(key)?.at ?? -Infinity) + (this.answers.has(key) ? refreshMs : 0);
      const open = questions.filter((question) => this.letterFor(question) !== '-');
      const due = open.filter((question) => dueAt(question) <= this.now);
      for (const question of due) this.answer(question);
      for (const write of writes) {
        this.writes++;
        this.events.push(...(write.events ?? []));
        if (write.verb === 'patch') this.run = applyMergePatch(this.run, write.patch);
        else this.deleted = true;
      }
      if (writes.length + due.length > 0) continue;
      const next = Math.min(wakeAt, ...open.map(dueAt));
      if (next > untilSecond * 1000) break;
      this.now = next;
    }
    return this;
  }

  private letterFor(question: RunQuestion): string {
    return question.kind === 'release' ? '' : (this.scripts[this.nameOf(question)] ?? 'S').charAt(0);
  }

  private nameOf({ metricIndex }: RunQuestion): string {
    return this.run.spec.metrics[metricIndex]?.name ?? '';
  }

  private answer(question: RunQuestion): void {
    const what = question.kind === 'release' ? question.action : question.measurement ? 'poll' : 'start';
    this.asked.push(`${this.nameOf(question)} ${question.sequence} ${what} at ${this.now / 1000}`);
    const value = question.kind === 'release' ? undefined : this.measured(question);
    this.answers.set(question.key, { ok: true, at: this.now, value });
  }

  private measured(question: MeasureQuestion): Measured {
    const [name, phase = ''] = [this.nameOf(question), PHASES[this.letterFor(question)]];
    this.scripts[name] = (this.scripts[name] ?? 'S').replace(/^.(?=.)/, '');
    const startedAt = formatTime(this.now);
    if (phase === 'Running') {
      return {
        kind: 'measured',
        measurement: { phase, startedAt, resumeAt: formatTime(this.now + 2000) },
        pollAfterMs: 2000,
      };
    }
    if (phase === 'NoData') {
      const measurement = { phase: 'Inconclusive', message: 'no data', startedAt, finishedAt: startedAt };
      return { kind: 'measured', measurement, noData: true, held: true };
    }
    const said = phase === 'Error' ? { message: 'refused' } : { value: this.value ?? `[${question.sequence}]` };
    return { kind: 'measured', measurement: { phase, ...said, startedAt, finishedAt: startedAt } };
  }
}
