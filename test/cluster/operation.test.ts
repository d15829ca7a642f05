import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect as dial, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { HASH_LABEL, MANAGED_BY } from '../../controller/api/keys.ts';
import { connect } from '../../controller/kube/client.ts';
import { ARGO_ROLLOUTS_RULES } from '../../hack/cluster/role.ts';
import {
  ANALYSIS_RUNS,
  deployment,
  DEPLOYMENTS,
  EVENTS,
  eventually,
  findSystemProgram,
  rollout,
  ROLLOUTS,
  run,
  scenario,
  service,
  SERVICES,
  type TestNamespace,
} from '../support/index.ts';
import type { KubeEvent } from '../support/namespace-objects.ts';

const withService = (name: string) => [
  service(name, name),
  rollout({ name, replicas: 1, canary: { stableService: name } }),
];
const released = {
  metadata: { annotations: { [MANAGED_BY]: undefined } },
  spec: { selector: { [HASH_LABEL]: undefined } },
};
const isOfRollout = ({ involvedObject }: KubeEvent) => involvedObject.kind === 'Rollout';
const byReference = (name: string, replicas = 0) => {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  return rollout({ name, replicas, spec: { template: null, workloadRef } });
};

describe('operating the controller', () => {
  const own = { controller: false };

  scenario('serves metrics that promtool accepts, and drops those of a deleted Rollout', own, async (ns) => {
    const controller = await ns.startController({ args: ['--namespaced', '--compat=argo'] });
    const metrics = [{ name: 'say "hi"', initialDelay: '1h', provider: { web: { url: 'http://127.0.0.1:1/' } } }];
    const analysis = (kind: string) => ({
      apiVersion: 'argoproj.io/v1alpha1',
      kind,
      metadata: { name: 'slow' },
      spec: { metrics },
    });
    await ns.deploy(
      rollout(),
      analysis('AnalysisTemplate'),
      analysis('AnalysisRun'),
      rollout({ name: 'typo', replicas: 0, podSpec: { hostNetwrk: true } }),
    );
    await ns.apply(rollout({ proxy: 'v2-nopull' }));
    const web = `namespace="${ns.name}",name="web"`;
    const wanted = [
      `rollout_info{${web},strategy="canary",traffic_router="",phase="Progressing"} 1`,
      `rollout_phase{${web},strategy="canary",phase="Completed"} 0`,
      `rollout_info_replicas_desired{${web}} 2`,
      `rollout_info_replicas_unavailable{${web}} 1`,
      `rollout_events_total{${web},type="Normal",reason="NewReplicaSetCreated"} 2`,
      `outrider_rollout_sidecar_blocked_pods{${web},container="proxy"} 1`,
      `outrider_rollout_lost_fields{namespace="${ns.name}",name="typo",cause="server"} 1`,
      `analysis_run_metric_type{namespace="${ns.name}",name="slow",metric="say \\"hi\\"",type="Web"} 1`,
      `controller_clientset_k8s_request_total{kind="replicasets",namespace="${ns.name}",name="N/A",verb="List",status_code="200"}`,
      `rollout_reconcile_bucket{${web},le="+Inf"}`,
      'rollout_duration_seconds_count{status=',
      'workqueue_depth{name="Rollouts"}',
      'outrider_cached_objects{resource="rollouts"} 2',
      'outrider_leader 1',
    ];
    for (const line of wanted) await eventually(line, async () => (await controller.metrics()).includes(`\n${line}`));
    const page = await controller.metrics();
    const check = await run(findSystemProgram('promtool', 'prometheus'), ['check', 'metrics'], { input: page });
    expect([check.code, check.stdout + check.stderr]).to.deep.equal([0, '']);

    await ns.delete(ROLLOUTS, 'web');
    await ns.waitForEvent('RolloutDeleted', new RegExp(`^Rollout web/${ns.name} is deleted.$`));
    await ns.waitForEvent('RolloutAddedToInformer', new RegExp(`informer: ${ns.name}/web$`));
    expect(await controller.metrics())
      .to.contain('name="typo"')
      .and.not.contain(web);
  });

  scenario(
    "runs under a Role with an Argo Rollouts Deployment's flags, logs JSON and stops cleanly",
    own,
    async (ns) => {
      const flags =
        '--namespaced --loglevel=info --logformat=json --kloglevel=0 --qps=40 --burst=80 --ingress-threads=10 --nginx-ingress-classes=a --alb-verify-weight';
      const controller = await ns.startController({ onlyIn: ns.name, args: flags.split(' ') });
      await ns.deploy(rollout());
      const probe = await fetch(`http://127.0.0.1:${controller.access.healthzPort}/readyz`);
      expect([probe.status, await probe.text()]).to.deep.equal([200, 'leading']);
      // A stop gives the events that are due only two seconds.
      await ns.waitForEvent('RolloutCompleted');
      const emitted = () => controller.log().match(/"event_reason"/g)?.length;
      await ns.waitForList(EVENTS, (all) => all.filter(isOfRollout).length === emitted());
      expect(await controller.stop()).to.equal(0);

      const lines = controller
        .log()
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(lines.filter(({ level }) => level !== 'info')).to.deep.equal([]);
      const logged = lines.flatMap((line) => line.event_reason ?? []);
      expect((await ns.events()).filter(isOfRollout).map(({ reason }) => reason)).to.have.members(logged).and.not.be
        .empty;
    },
  );

  scenario('runs AnalysisRuns and nothing else with --controllers analysis', own, async (ns) => {
    const controller = await ns.startController({ args: ['--namespaced', '--controllers=analysis'] });
    const metrics = [{ name: 'late', initialDelay: '1h', provider: { web: { url: 'http://127.0.0.1:1/' } } }];
    await ns.apply(rollout(), {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisRun',
      metadata: { name: 'slow' },
      spec: { metrics },
    });
    await ns.waitFor(ANALYSIS_RUNS, 'slow', { status: { phase: 'Running' } });
    expect(controller.requests().map(({ resource }) => resource))
      .to.contain('analysisruns')
      .and.not.contain('rollouts');
  });

  scenario('gives back the Services of Rollouts that were deleted, while it ran or not', own, async (ns) => {
    const controller = await ns.startController({ args: ['--namespaced'] });
    await ns.deploy(...['seen', 'unseen', 'kept'].flatMap(withService));
    for (const name of ['seen', 'unseen', 'kept'])
      await ns.waitFor(SERVICES, name, { spec: { selector: { [HASH_LABEL]: /./ } } });
    await ns.delete(ROLLOUTS, 'seen');
    await ns.waitFor(SERVICES, 'seen', released);

    await controller.kill();
    await ns.delete(ROLLOUTS, 'unseen');
    await controller.start();
    await ns.waitFor(SERVICES, 'unseen', released);
    expect((await ns.get(SERVICES, 'kept')).metadata.annotations).to.include({ [MANAGED_BY]: 'kept' });
  });

  scenario('watches workloads only while a Rollout names them', own, async (ns) => {
    const controller = await ns.startController({ args: ['--namespaced'] });
    const watching = async () =>
      /^outrider_watches\{resource="deployments"\} (\d+)/m.exec(await controller.metrics())?.[1];
    await ns.deploy(rollout({ name: 'plain', replicas: 0 }));
    expect(await watching()).to.equal(undefined);
    await ns.deploy(deployment({ replicas: 0 }), byReference('web'));
    expect(await watching()).to.equal('1');

    await ns.apply(deployment({ replicas: 0, app: 'v2' }));
    await ns.waitForStatus('web', {
      workloadObservedGeneration: String((await ns.get(DEPLOYMENTS, 'web')).metadata.generation),
    });
    await ns.delete(ROLLOUTS, 'web');
    await eventually('the watch to end', async () => (await watching()) === undefined);
  });

  scenario('tells a Rollout that the role may not read its workload', own, async (ns) => {
    await ns.startController({
      args: ['--namespaced'],
      rules: ARGO_ROLLOUTS_RULES.filter(({ resources }) => !resources.includes('deployments')),
    });
    await ns.apply(deployment({ replicas: 0 }), byReference('web'));
    await ns.waitForStatus('web', { phase: 'Degraded', message: /cannot get resource "deployments"/ });
  });

  for (const scheme of ['http', 'socks5'] as const) {
    scenario(`reaches the API server through a ${scheme} proxy`, own, async (ns) => {
      const tunnels: string[] = [];
      const proxy = await startTunnel(ns, scheme, tunnels);
      const config = JSON.parse(readFileSync(ns.kubeconfig, 'utf8'));
      config.clusters[0].cluster['proxy-url'] = `${scheme}://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
      writeFileSync(join(ns.folder, 'proxied'), JSON.stringify(config));
      const client = connect({ kubeconfig: join(ns.folder, 'proxied') });
      ns.defer(() => client.close());

      await client.create(SERVICES, service('web'));
      expect(await client.list({ resource: SERVICES, namespace: ns.name })).to.have.length(1);
      expect(tunnels).to.deep.equal([new URL(ns.cluster.access.server).host]);
    });
  }
});

/** It records where it is asked to go, and goes to this cluster's API server whatever that is. */
async function startTunnel(ns: TestNamespace, scheme: 'http' | 'socks5', asked: string[]): Promise<Server> {
  const splice = (socket: Socket, address: string, greeting: string | Buffer) => {
    const upstream = dial(Number(new URL(ns.cluster.access.server).port), '127.0.0.1');
    asked.push(address);
    socket.write(greeting);
    socket
      .on('error', () => upstream.destroy())
      .pipe(upstream.on('error', () => socket.destroy()))
      .pipe(socket);
  };
  const socks = async (socket: Socket) => {
    await once(socket, 'data');
    socket.write(Buffer.of(5, 0));
    const [request] = (await once(socket, 'data')) as [Buffer];
    splice(
      socket,
      `${request.subarray(4, -2).join('.')}:${request.readUInt16BE(request.length - 2)}`,
      Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0),
    );
  };
  const server =
    scheme === 'socks5'
      ? createServer(socks)
      : createHttpServer().on('connect', ({ url }, socket) =>
          splice(socket as Socket, url ?? '', 'HTTP/1.1 200 OK\r\n\r\n'),
        );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  ns.defer(() => server.close());
  return server;
}
