import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import type { Pod } from '../../controller/api/types.ts';
import { exitCode, spawnChild } from '../../hack/cluster/processes.ts';
import { startDashboard } from '../support/dashboard.ts';
import { boxImage, eventually, PODS, rollout, scenario, startGate, type TestNamespace } from '../support/index.ts';

const IDLE = 'exec sleep 3600';

function version(app: 1 | 2, proxyScript: string) {
  const podSpec = {
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    initContainers: [
      { name: 'proxy', image: boxImage(1), restartPolicy: 'Always', command: ['sh', '-c', proxyScript] },
    ],
    containers: [{ name: 'app', image: boxImage(app), command: ['sh', '-c', `echo starting; echo v${app}; ${IDLE}`] }],
  };
  return rollout({ replicas: 1, steps: [{ setWeight: 50 }, { pause: {} }], podSpec });
}

/** Runs a shell line on a real pseudo-terminal, which `script` provides. */
function onTerminal(ns: TestNamespace, line: string) {
  const child = spawnChild('script', ['-qec', line, '/dev/null'], { env: { ...ns.env, SHELL: '/bin/sh' } });
  ns.defer(() => child.kill('SIGKILL'));
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  return {
    type: (keys: string) => child.stdin.write(keys),
    screen: () => screen,
    shows: (pattern: RegExp) =>
      eventually(`the terminal to show ${pattern}`, () => pattern.exec(screen)).catch((cause) => {
        throw new Error(`${cause.message}; it shows:\n${screen}`, { cause });
      }),
    code: exitCode(child),
  };
}

describe('logs and debug on real containers', () => {
  scenario('logs follows a release to its new pod, and to the sidecar that crashes there', async (ns) => {
    await ns.deploy(version(1, `echo calm; ${IDLE}`));
    const stable = (await ns.pods())[0].metadata.name;
    const following = ns.start(['outrider', 'logs', 'web', '-f']);
    await following.waitForOutput(`[${stable}/app] v1\n`);

    const crashes = await startGate(false);
    const run = 'id=$(cat /proc/sys/kernel/random/uuid); echo "begin $id"';
    await ns.apply(version(2, `${run}; ${crashes.wait}; echo "end $id"; exit 1`));
    await ns.waitForPhase('web', 'Paused');
    const canary = (await ns.pods()).find((pod) => pod.metadata.name !== stable).metadata.name;
    await following.waitForOutput(`[${canary}/app] v2\n`);
    expect(await ns.run(['outrider', 'logs', 'web'])).to.deep.equal({
      code: 0,
      stdout: `[${canary}/app] starting\n[${canary}/app] v2\n`,
      stderr: 'Showing app: container "app" has a new image\n',
    });
    expect(await ns.kubectl('rollouts', 'logs', 'web', '--stable', '--tail=1', '--prefix=false')).to.equal('v1\n');
    expect(await ns.outrider('logs', 'web', '--stable', '-c', 'proxy')).to.equal(`[${stable}/proxy] calm\n`);
    expect(await ns.run(['outrider', 'logs', 'web', '--previous'])).to.include({ code: 1, stdout: '' });
    expect((await ns.run(['outrider', 'logs', 'web', '-f', '-c', 'prxy'])).stderr).to.contain('(it has: proxy, app)');

    const sidecar = ns.start(['outrider', 'logs', 'web', '--canary', '-f', '-c', 'proxy', '--prefix=false']);
    await sidecar.waitForOutput('begin');
    crashes.open = true;
    // Two whole runs, with no line lost or repeated.
    await sidecar.waitForOutput(/^begin (\S+)\nend \1\nbegin (?!\1)(\S+)\nend \2\n/);
    await following.waitForOutput(`[${canary}/proxy] end`);
    expect(following.stdout().match(/\/app\] v\d/g)).to.deep.equal(['/app] v1', '/app] v2']);

    // Every run that has passed the gate ends. The next one stays up, so that the one before it keeps its log.
    crashes.open = false;
    const isUpAgain = ({ state, restartCount }) => state.running && restartCount === crashes.passed;
    await ns.waitFor(PODS, canary, (pod: Pod) => isUpAgain(pod.status.initContainerStatuses[0]));
    expect(await ns.outrider('logs', 'web', '--previous')).to.match(/^\S+\/proxy\] begin (\S+)\n\S+ end \1\n$/);
    const tail = await (await (await startDashboard(ns)).call('GET', `api/page/rollouts/${ns.name}/web/log`)).json();
    expect(tail).to.include({ pod: canary, container: 'proxy', previous: true });
    expect(tail.lines.join()).to.match(/^begin (\S+),end \1$/);
  });

  scenario('debug attaches by itself: to a terminal, and to a pipe', async (ns) => {
    await ns.deploy(version(1, IDLE));
    const debug = ['outrider', 'debug', 'web', `--image=${boxImage(1)}`];
    const line = `tty; stty rows 30 cols 100; stty -g; ${debug.join(' ')} -it -- sh; echo "code $?"; stty -g`;
    const terminal = onTerminal(ns, line);
    const [, device, settings] = await terminal.shows(/^(\/dev\/\S+)\s+(\S+)\s[^]*press Enter/);
    // The size travels beside the keys, so the shell waits for it.
    const awaitSize = (size: string) =>
      `until [ "$(stty size)" = "${size}" ]; do sleep 0.1; done; echo size=$(stty size)\r`;
    terminal.type(awaitSize('30 100'));
    await terminal.shows(/size=30 100/);
    execFileSync('stty', ['-F', device, 'rows', '41', 'cols', '132']);
    terminal.type(awaitSize('41 132'));
    await terminal.shows(/size=41 132/);

    // Only in raw mode does Ctrl-C reach the container.
    terminal.type(`sh -c 'trap "echo caught $((1+1)); exit" INT; echo asleep $((1+1)); while sleep 1; do :; done'\r`);
    await terminal.shows(/asleep 2/);
    terminal.type('\x03');
    await terminal.shows(/caught 2/);
    terminal.type('exit 7\r');
    await terminal.shows(/code \d+/);
    await terminal.code;
    expect(terminal.screen()).to.contain(`code 7\r\n${settings}\r\n`);

    const piped = await ns.run([...debug, '-i', '--', 'sh', '-c', 'tr a-z A-Z; echo oops >&2; exit 3'], {
      input: 'hello\n',
    });
    expect(piped).to.include({ code: 3, stdout: 'HELLO\n' });
    expect(piped.stderr).to.match(/\noops\n$/);
    expect(await ns.run([...debug, '-i', '--', 'sh', '-c', 'echo brief; exit 4'])).to.include({
      code: 4,
      stdout: 'brief\n',
    });
  });
});
