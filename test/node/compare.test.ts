import { expect } from 'chai';
import { comparison } from '../support/comparison.ts';
import { ANALYSIS_RUNS, scenario, sharedCluster } from '../support/index.ts';
import { PROMETHEUS_LOGIN, startPrometheus } from '../support/prometheus.ts';
import { BY_TRAEFIK_SERVICE, PATIENCE, ProxiedApp } from '../support/proxied-app.ts';
import { startTraefik } from '../support/traefik.ts';

const FAILS_ONE_IN = { v1: 50, v2: 20, v3: 50 };

/** The app counts a request by adding a byte to a file. It fails every nth, so that no verdict is left to chance. */
const serve = (version: string): string => `mkdir /tmp/cgi-bin; cd /tmp/cgi-bin; touch all 200 500
cat >index.cgi <<'END'
#!/bin/sh
printf . >>all
code=200; [ $(($(wc -c <all) % ${FAILS_ONE_IN[version]})) = 0 ] && code=500
printf . >>$code
printf 'Status: %s\\r\\n\\r\\n${version}' $code
END
cat >metrics <<'END'
#!/bin/sh
printf 'Content-Type: text/plain; version=0.0.4\\r\\n\\r\\n'
stat -c 'requests_total{code="%n"} %s' 200 500
END
chmod +x index.cgi metrics; exec httpd -f -p 8080 -h /tmp`;

const podsJob = (kubeconfig: string, namespace: string): object => ({
  job_name: 'pods',
  scrape_interval: '500ms',
  metrics_path: '/cgi-bin/metrics',
  kubernetes_sd_configs: [{ role: 'pod', kubeconfig_file: kubeconfig, namespaces: { names: [namespace] } }],
  relabel_configs: [
    { source_labels: ['__meta_kubernetes_pod_label_rollouts_pod_template_hash'], target_label: 'hash' },
  ],
});

describe('a comparison on real containers, Traefik and Prometheus', () => {
  const title = 'aborts a canary that fails 5% of requests, and promotes one that fails 2% as stable does';
  scenario(title, { controller: false }, async (ns) => {
    const cluster = await sharedCluster();
    const [traefik, prometheus] = await Promise.all([
      startTraefik(cluster, { gateway: false }),
      startPrometheus(() => '', 'up', [podsJob(cluster.access.kubeconfig, ns.name)]),
    ]);
    ns.defer(() => Promise.all([traefik.daemon.stop(), prometheus.stop()]));
    const settings = {
      prometheus: { address: prometheus.address, authentication: { basicAuth: PROMETHEUS_LOGIN } },
      badQuery: 'sum(increase(requests_total{hash="$hash", code="500"}[$window]))',
      totalQuery: 'sum(increase(requests_total{hash="$hash"}[$window]))',
      toleratedRatio: 2,
    };
    await ns.apply({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name: 'compare' },
      spec: { metrics: [comparison(settings, { interval: '3s', count: 55 })] },
    });
    const canary = { steps: [{ setWeight: 50 }, { analysis: { templates: [{ templateName: 'compare' }] } }] };
    const options = { replicas: 1, canary, serve, requestsPerSecond: 50 };
    const app = await new ProxiedApp(ns, traefik, BY_TRAEFIK_SERVICE, options).start();

    await app.apply('v2');
    const { status } = await ns.waitForPhase('web', 'Degraded', PATIENCE);
    console.log(`      ${status.message}`);
    expect(status.message).to.match(
      /The canary is worse than stable: .* had [45][\d.]*% bad .* stable [12][\d.]*% bad/,
    );
    const sides = [`--arg=canary-hash=${status.currentPodHash}`, `--arg=stable-hash=${status.stableRS}`];
    const tried = await ns.run(['outrider', 'analyze', 'compare', ...sides]);
    expect(tried.stdout).to.match(/the canary had [45][\d.]*% bad .* stable [12][\d.]*% bad/);

    await app.apply('v3');
    const second = (runs) => runs.find(({ metadata }) => metadata.name.endsWith('-3-1'))?.status?.metricResults?.[0];
    await ns.waitForList(ANALYSIS_RUNS, (runs) => second(runs)?.count >= 2, PATIENCE);
    await app.controller.restart();
    const result = second(await ns.waitForList(ANALYSIS_RUNS, (runs) => second(runs).phase !== 'Running', PATIENCE));
    console.log(`      ${result.message}`);
    expect(result.message).to.include(`The canary is within 2 times stable's rate: in ${result.count} windows`);
    await ns.waitForPhase('web', 'Healthy', PATIENCE);
    await app.waitForAnswer('v3');
  });
});
