// Names, and the faults that a real API server does not produce on demand. The cluster tests have the rest.
import { expect } from 'chai';
import fc from 'fast-check';
import { type Job, jobName } from '../../../../controller/analysis/providers/job-object.ts';
import { ApiError, type KubeClient } from '../../../../controller/kube/client-interface.ts';
import { NOW, take } from '../../../support/mock-service.ts';

const UID = '0b7e1c52-6c0e-4f0a-9d55-3f1d2a8c7e90';

describe("a Job's name", () => {
  const nameOf = (name: string, sequence = 1, completionMode?: string): string =>
    jobName(
      { spec: { template: {}, completionMode } },
      { run: { metadata: { name: 'run', uid: UID }, spec: { metrics: [] } }, metric: { name, provider: {} }, sequence },
    );

  it('is the run, the metric and the number', () => expect(nameOf('smoke', 12)).to.equal(`${UID}.smoke.12`));

  it('is valid and its own, whatever the metric is called', () => {
    const names = fc
      .tuple(fc.constantFrom('', 'a-long-name-that-both-metrics-share'), fc.string({ maxLength: 4 }))
      .map((parts) => parts.join(''));
    const property = fc.property(
      fc.uniqueArray(names, { minLength: 2, maxLength: 2 }),
      fc.integer({ min: 1, max: 1e6 }),
      ([a = '', b = ''], sequence) => {
        expect(nameOf(a, sequence)).to.match(/^(?=.{1,63}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/);
        expect(nameOf(a, sequence, 'Indexed')).to.match(/^[a-z\d-]{1,56}$/);
        expect(nameOf(a, sequence)).not.to.equal(nameOf(b, sequence));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('the job provider', () => {
  const provider = { job: { spec: { template: {} } } };
  const ours = {
    name: 'j',
    labels: { 'analysisrun.argoproj.io/uid': UID },
    annotations: { 'analysisrun.argoproj.io/metric-name': 'check' },
  };
  const lost = new Error('socket hang up');
  const answering =
    (...answers: unknown[]) =>
    async () => {
      const answer = answers.shift();
      if (answer instanceof Error) throw answer;
      return answer;
    };

  const starts: [name: string, finds: unknown[], creates: unknown[], want: object][] = [
    ['adopts the Job that an earlier controller made', [{ metadata: ours }], [], { phase: 'Running' }],
    ['follows a Job whose creation was not confirmed', [undefined, { metadata: ours }], [lost], { phase: 'Running' }],
    ['gives no Error, and so no second Job, while it cannot tell', [undefined, lost], [lost], { phase: 'Running' }],
    [
      'reports a refusal',
      [undefined, undefined],
      [new ApiError(403, 'exceeded quota')],
      { phase: 'Error', message: 'exceeded quota' },
    ],
  ];
  for (const [name, finds, creates, want] of starts) {
    it(name, async () => {
      let created = 0;
      const create = () => (created++, answering(...creates)());
      expect(await take(provider, { kube: { find: answering(...finds), create } as Partial<KubeClient> })).to.include(
        want,
      );
      expect(created).to.equal(creates.length);
    });
  }

  const having = (type: string, status: string, metadata = ours): Job => ({
    metadata,
    spec: { template: {} },
    status: { conditions: [{ type, status }] },
  });
  const polls: [name: string, found: unknown, want: object][] = [
    ['counts a condition only when it is True', having('Complete', 'False'), { phase: 'Running', pollAfterMs: 10_000 }],
    ['waits through an outage of the API server', new ApiError(503, 'unavailable'), { phase: 'Running' }],
    ['reports a missing right', new ApiError(403, 'forbidden'), { phase: 'Error' }],
    [
      "does not take another's Job as evidence",
      having('Complete', 'True', { ...ours, labels: { 'analysisrun.argoproj.io/uid': 'x' } }),
      { phase: 'Error' },
    ],
  ];
  for (const [name, found, want] of polls) {
    it(name, async () => {
      const measurement = { phase: 'Running', startedAt: new Date(NOW - 3_600_000).toISOString() };
      expect(await take(provider, { measurement, kube: { find: answering(found) } as Partial<KubeClient> })).to.include(
        want,
      );
    });
  }
});
