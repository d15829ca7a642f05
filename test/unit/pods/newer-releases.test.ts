// Pod statuses of Kubernetes 1.35 and later. They are written here, not recorded from a kubelet.
import { expect } from 'chai';
import { readRelated } from '../../../cli/operations/read.ts';
import { podView } from '../../../cli/view/replica-set-view.ts';
import { crashLoopOf } from '../../../controller/pods/crash-loop.ts';
import { columnsOf } from '../../../controller/pods/kubectl-columns.ts';
import { summarizePod } from '../../../controller/pods/summarize-pod.ts';
import { at, ran, running, waiting } from './pods.ts';

describe('the STATUS of a pod whose first container has completed', () => {
  const podWith = (states, ready = false) => ({
    metadata: { name: 'web-1' },
    spec: { containers: [0, ...states].map((_, index) => ({ name: `c${index}` })) },
    status: {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: [ran(0, 1, 0, 'Completed'), ...states].map((state, index) => ({
        name: `c${index}`,
        state,
        ready: 'running' in state,
      })),
    },
  });
  const cases: [name: string, pod: object, upTo134: string, from135: string][] = [
    ['beside another that completed', podWith([ran(0, 1, 0, 'Completed')]), 'Completed', 'Completed'],
    ['beside two that failed', podWith([ran(0, 1, 137, 'OOMKilled'), ran(0, 1)]), 'Completed', 'OOMKilled'],
    ['beside a failure without a reason', podWith([ran(0, 1, 3, '')]), 'Completed', 'ExitCode:3'],
    ['beside one that runs', podWith([running(0)]), 'NotReady', 'NotReady'],
    ['beside one that runs and one that failed', podWith([running(0), ran(0, 1)]), 'NotReady', 'Error'],
    ['in a Ready pod', podWith([running(0), ran(0, 1)], true), 'Running', 'Running'],
  ];
  for (const [name, pod, ...want] of cases) {
    it(name, () => expect(['1.34', '1.35'].map((minor) => columnsOf(pod, minor).status)).to.deep.equal(want));
  }

  it("follows the cluster's version in the CLI", async () => {
    const shownOn = async (gitVersion) => {
      const client = { request: async () => ({ body: { gitVersion } }), list: async () => [podWith([ran(0, 1)])] };
      const { pods, kubernetes } = await readRelated(client, 'default', ['pods']);
      return podView(pods[0], at(2), kubernetes).status;
    };
    expect([await shownOn('v1.34.3-eks-1'), await shownOn('v1.36.0')]).to.deep.equal(['Completed', 'Error']);
  });
});

describe('a restart of all containers', () => {
  const REASON = 'RestartingAllContainers';
  const lastState = { terminated: { reason: REASON, exitCode: 137 } };
  const restartPolicyRules = [{ action: 'RestartAllContainers', exitCodes: { operator: 'In', values: [42] } }];
  const summary = (status, condition = 'False') =>
    summarizePod({
      metadata: { name: 'web-1' },
      spec: {
        initContainers: [{ name: 'proxy', restartPolicy: 'Always' }],
        containers: [{ name: 'app', restartPolicyRules }],
      },
      status: {
        phase: 'Running',
        conditions: [
          { type: 'Initialized', status: 'True' },
          { type: 'AllContainersRestarting', status: condition },
        ],
        initContainerStatuses: [{ name: 'proxy', ...status }],
        containerStatuses: [{ name: 'app', ...status }],
      },
    });
  const RESTARTING = { text: 'all containers are restarting', isError: false };

  it('is shown by its reason, and is neither an error nor a loop the first time', () => {
    const pod = summary({ restartCount: 1, lastState, state: waiting(REASON) });
    expect(pod).to.deep.include({ status: REASON, restarts: 2, lastRestartAt: undefined, blocker: RESTARTING });
    expect(crashLoopOf(pod, at(1))).to.equal(undefined);
    expect(crashLoopOf(summary({ restartCount: 1, lastState, state: running(100) }), at(101))).to.equal(undefined);
  });

  it('does not blame the containers that it stops', () => {
    expect(summary({ state: ran(0, 9, 137) }, 'True').blocker).to.deep.equal(RESTARTING);
    expect(summary({ state: ran(0, 9, 137) }).blocker.isError).to.equal(true);
  });

  it('does not hide an image that cannot be pulled', () => {
    expect(summary({ state: waiting('ImagePullBackOff') }, 'True').blocker.isError).to.equal(true);
  });

  it('is a loop of the container with the rule the second time, until that has run for a minute', () => {
    const down = crashLoopOf(summary({ restartCount: 2, lastState, state: waiting(REASON) }), at(1));
    expect([down.container.name, down.until]).to.deep.equal(['app', undefined]);
    const up = summary({ restartCount: 2, lastState, state: running(100) });
    expect([crashLoopOf(up, at(159))?.until, crashLoopOf(up, at(160))]).to.deep.equal([at(160), undefined]);
  });
});
