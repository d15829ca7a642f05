import { expect } from 'chai';
import { withoutNulls } from '../../../controller/api/json.ts';
import { POLICIES } from '../../../controller/api/policy.ts';
import { readRelease } from '../../../controller/api/release/read.ts';
import { writeRelease } from '../../../controller/api/release/write.ts';
import { transition } from '../../../controller/rollout/release/transitions.ts';

const AT = '2030-01-01T00:00:00Z';
const facts = {
  now: Date.parse(AT),
  currentHash: 'new',
  specIsSound: true,
  stepCount: 3,
  hasPingPong: false,
  policy: POLICIES.off,
};
const base = { stableRS: 'old', currentPodHash: 'new', currentStepHash: 'steps' };
const pause = { pauseConditions: [{ reason: 'CanaryPauseStep', startTime: AT }], controllerPause: true };
const STATUSES = {
  stable: { ...base, stableRS: 'new', currentStepIndex: 3 },
  progressing: { ...base, currentStepIndex: 1, ...pause },
  fastTrack: { ...base, currentStepIndex: 3, promoteFull: true },
  aborted: { ...base, currentStepIndex: 0, abort: true, abortedAt: AT },
};
const releaseIn = (state) => readRelease({ status: STATUSES[state] }).release;
const stored = (release) => JSON.parse(JSON.stringify(withoutNulls(writeRelease(release))));

describe('the reader and the writer of a release', () => {
  for (const [state, { currentPodHash: _, ...fields }] of Object.entries(STATUSES)) {
    it(`agree on the status of a ${state} one`, () => {
      expect(releaseIn(state).kind).to.equal(state);
      expect(stored(releaseIn(state))).to.deep.equal({ ...fields, canary: {}, blueGreen: {} });
    });
  }

  const cases = [
    ['an abort that is not carried out yet', 'progressing', { abort: true }, ['abort']],
    ['a retry', 'aborted', { abort: false }, ['retry']],
    ['a full promotion beside an abort', 'aborted', { promoteFull: true }, ['promoteFull']],
    ['a full promotion at a pause', 'progressing', { promoteFull: true }, ['promoteFull']],
    ['a new abort after a new promotion', 'progressing', { abort: true, promoteFull: true }, ['promoteFull', 'abort']],
  ];
  for (const [name, state, patch, want] of cases) {
    it(`take ${name} for a command, not a state`, () => {
      const { release, commands } = readRelease({ status: { ...STATUSES[state], ...patch } });
      expect([release.kind, commands]).to.deep.equal([state, want]);
    });
  }
});

describe('the transition table', () => {
  const SAME = undefined;
  // prettier-ignore
  const table = [
    // Command, and where it leads from:                   stable         progressing    fastTrack      aborted
    [{ kind: 'newRevision' },                              'progressing', 'progressing', 'progressing', 'progressing'],
    [{ kind: 'newSteps' },                                 'stable',      'progressing', 'progressing', 'aborted'],
    [{ kind: 'abort', cause: { kind: 'user' } },           SAME,          'aborted',     'aborted',     SAME],
    [{ kind: 'retry' },                                    SAME,          SAME,          SAME,          'progressing'],
    [{ kind: 'skipGates', why: 'fullPromotion' },          SAME,          'fastTrack',   'fastTrack',   SAME],
    [{ kind: 'completeStep' },                             SAME,          'progressing', SAME,          SAME],
    [{ kind: 'approveCutover' },                           SAME,          'progressing', SAME,          SAME],
    [{ kind: 'completeCutover' },                          SAME,          'progressing', SAME,          SAME],
    [{ kind: 'promote', why: 'stableIsGone' },             SAME,          'stable',      'stable',      SAME],
    [{ kind: 'replaceStable', hash: 'older' },             'progressing', 'progressing', 'fastTrack',   'aborted'],
  ];
  for (const [command, ...want] of table) {
    it(`says where ${command.kind} leads from each state`, () => {
      const currentHash = command.kind === 'newRevision' ? 'newer' : 'new';
      const reached = Object.keys(STATUSES).map((state) => {
        const from = releaseIn(state);
        const to = transition(from, command, { ...facts, currentHash });
        return to === from ? SAME : to.kind;
      });
      expect(reached).to.deep.equal(want);
    });
  }

  it('leaves no pause or approval beside an abort', () => {
    const approved = transition(releaseIn('progressing'), { kind: 'completeCutover' }, facts);
    const { currentPodHash: _, ...want } = STATUSES.aborted;
    const aborted = transition(approved, { kind: 'abort', cause: { kind: 'user' } }, facts);
    expect(stored(aborted)).to.deep.equal({ ...want, canary: {}, blueGreen: {} });
  });

  it('keeps a full promotion waiting while the spec is invalid', () => {
    const command = { kind: 'skipGates', why: 'fullPromotion' };
    const waiting = transition(releaseIn('progressing'), command, { ...facts, specIsSound: false });
    expect(stored(waiting)).to.deep.include({ currentStepIndex: 1, promoteFull: true, ...pause });
  });
});
