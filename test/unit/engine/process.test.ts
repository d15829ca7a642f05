import { Writable } from 'node:stream';
import { expect } from 'chai';
import { createProgram } from '../../../cli/program.ts';
import { POLICIES } from '../../../controller/api/policy.ts';
import { DEFAULT_SETTINGS, settingsFrom } from '../../../controller/api/settings.ts';
import { createLogger } from '../../../controller/engine/log.ts';
import { gaugeOf, writeFamilies } from '../../../controller/manager/metrics/exposition.ts';
import type { ControllerOptions } from '../../../controller/manager/options.ts';
import { checkOptions } from '../../../controller/server/check-options.ts';
import { leaseName } from '../../../controller/server/leadership.ts';

function parse(line: string): ControllerOptions {
  const program = createProgram('outrider');
  const command = program.commands.find((it) => it.name() === 'controller')!;
  command.action(() => undefined).configureOutput({ writeErr: () => undefined });
  program.parse(['controller', ...line.split(' ').filter(Boolean)], { from: 'user' });
  const options = command.optsWithGlobals<ControllerOptions>();
  checkOptions(options);
  return options;
}

describe("the controller's flags", () => {
  it('default to the default settings', () => expect(settingsFrom(parse(''))).to.deep.equal(DEFAULT_SETTINGS));

  it('set each setting', () => {
    const line =
      '--compat=argo --hash-dialect v1.8 --dropped-fields=warn --crash-loop=ignore --abort-after-restarts=3 --drain-seconds=0 --at-zero=promote --no-data=fail --arguments=verbatim --status-convention=kstatus';
    expect(settingsFrom(parse(line))).to.deep.equal({
      policy: POLICIES.argo,
      hashDialect: 'v1.8',
      droppedFields: 'warn',
      crashLoop: 'ignore',
      abortAfterRestarts: 3,
      drainSeconds: 0,
      atZero: 'promote',
      noData: 'fail',
      arguments: 'verbatim',
      statusConvention: 'kstatus',
    });
  });

  it('are read as Argo Rollouts reads them', () => {
    const line =
      '--leader-elect=false --metricsport 9 --qps=2.5 --alb-ingress-classes=a,b --alb-ingress-classes=c --leader-election-retry-period=1m --kloglevel=0';
    expect(parse(line)).to.deep.include({
      leaderElect: false,
      metricsport: 9,
      qps: 2.5,
      albIngressClasses: ['a', 'b', 'c'],
      leaderElectionRetryPeriod: 60_000,
    });
  });

  const refusals: [line: string, message: string][] = [
    ['--leader-election-renew-deadline=20s', 'has 15s, 20s, 2s'],
    ['--controllers=rollouts', 'write "analysis"'],
    ['--selector=a=(', '--selector "a=(" is not a label selector'],
    ['--instance-id=a,b', 'is not a label value'],
    ['--rollout-threads=0', 'Write a number from 1'],
    ['--healthzPort=70000', 'to 65535'],
    ['--compat=yes', 'off, argo'],
  ];
  for (const [line, message] of refusals) it(`refuse ${line}`, () => expect(() => parse(line)).to.throw(message));

  it('name the Lease as Argo Rollouts does, with one for each selector however it is spelt', () => {
    expect([leaseName({}), leaseName({ instanceId: 'blue' })]).to.deep.equal([
      'argo-rollouts-controller-lock',
      'argo-rollouts-controller-lock-blue',
    ]);
    expect(leaseName({ instanceId: 'Not_A_Name' })).to.match(/^[a-z\d-]+$/);
    expect(leaseName({ selector: 'a=1,b' }))
      .to.equal(leaseName({ selector: 'b, a in (1)' }))
      .and.not.equal(leaseName({ selector: 'a=2,b' }));
  });
});

describe('the log', () => {
  it('keeps a text entry on one line, and honours the level', () => {
    const lines: string[] = [];
    const log = createLogger({ loglevel: 'warn' }, { write: (line) => lines.push(line) });
    log.info('quiet');
    log.warn({ object: 'shop/web' }, 'two\nlines');
    expect(lines.map((line) => line.replace(/^time=\S+ /, ''))).to.deep.equal([
      'level=warn msg="two\\nlines" object=shop/web\n',
    ]);
    expect(() => createLogger({ loglevel: 'loud' })).to.throw('write debug, info, warn or error');
  });
});

describe('the metrics page', () => {
  const fleet = Array.from({ length: 20_000 }, (_, at) => ({ metadata: { namespace: 'shop', name: `web-${at}` } }));
  const family = gaugeOf(
    () => fleet,
    'size',
    'Help.',
    ({ metadata }) => (metadata.name === 'web-0' ? JSON.parse('{') : [[{}, 1]]),
  );

  it('gives way to other work between slices, and leaves out only the object that it cannot read', async () => {
    const [turns, slices]: [number[], string[]] = [[], []];
    let turn = 0;
    const output = new Writable({
      write: (chunk, _, done) => (slices.push(String(chunk)), turns.push(turn), setImmediate(() => turn++), done()),
    });
    await writeFamilies(output, [family]);
    expect(new Set(turns).size).to.equal(slices.length).and.be.above(5);
    expect(slices.join('').match(/^size/gm)).to.have.length(fleet.length - 1);
  });

  it('stops when the reader leaves', async () => {
    let slices = 0;
    const output: Writable = new Writable({ write: () => (slices++, void output.destroy()) });
    await writeFamilies(output, [family]);
    expect(slices).to.equal(1);
  });
});
