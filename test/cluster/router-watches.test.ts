import { expect } from 'chai';
import { HASH_LABEL, INSTANCE_ID_LABEL, MANAGED_BY, ROUTING } from '../../controller/api/keys.ts';
import { ARGO_ROLLOUTS_RULES } from '../../hack/cluster/role.ts';
import {
  defineResource,
  EXPERIMENTS,
  REPLICA_SETS,
  ROLLOUTS,
  scenario,
  SERVICES,
  sharedCluster,
} from '../support/index.ts';
import * as routed from '../support/routed-rollout.ts';
import { applyRoutes, routedRollout, setImage, waitForPauseAt } from '../support/routed-rollout.ts';
import { installRouterCrds, minimalCrd } from '../support/router-crds.ts';
import * as fixtures from '../support/router-fixtures.ts';
import { DESTINATION_RULES, HTTP_ROUTES, INGRESSES, type Json } from '../support/router-fixtures.ts';

const STEPS = [{ setWeight: 20 }, { pause: {} }];
const OWN = { controller: false };

describe("a router's objects", () => {
  before(async () => installRouterCrds(await sharedCluster(), [HTTP_ROUTES, ...fixtures.ISTIO_SUBSETS.resources]));

  scenario(
    'are found when their CRD appears later, in the version served, and no other kind is watched',
    OWN,
    async (ns) => {
      const late = defineResource('traefik.containo.us/v1beta7', 'traefikservices', 'TraefikService');
      const fixture = { ...fixtures.TRAEFIK_SERVICE, resources: [late] };
      const args = ['--traefik-api-group=traefik.containo.us', '--traefik-api-version=traefik.containo.us/v1alpha1'];
      const controller = await ns.startController({ args });
      await applyRoutes(ns, fixture, []);
      await ns.apply(routedRollout(fixture, STEPS));
      await ns.waitForEvent('TrafficRoutingError', /the CRD traefikservices.traefik.containo.us is not installed/);
      await ns.waitForAny(REPLICA_SETS, { status: { availableReplicas: 2 } });

      await ns.cluster.apply(minimalCrd(late));
      await ns.apply(...fixture.objects.map((it) => ({ ...it, apiVersion: 'traefik.containo.us/v1beta7' })));
      await ns.waitForPhase('web', 'Healthy');
      await setImage(ns, 'v2');
      await waitForPauseAt(ns, 20);
      expect(await routed.weightIn(ns, fixture)).to.equal(20);

      const routerKinds = fixtures.ROUTER_FIXTURES.flatMap(({ resources }) => resources.map(({ plural }) => plural));
      const watched = controller.requests().filter((it) => it.verb === 'watch' && routerKinds.includes(it.resource));
      expect(new Set(watched.map((it) => it.resource))).to.deep.equal(new Set(['traefikservices']));
    },
  );

  scenario('that the role may not read hold the step, and the message says so', OWN, async (ns) => {
    await ns.startController({ rules: ARGO_ROLLOUTS_RULES });
    await applyRoutes(ns, fixtures.GATEWAY_HTTP);
    await ns.apply(routedRollout(fixtures.GATEWAY_HTTP, STEPS));
    await ns.waitForStatus('web', { stableRS: /./, availableReplicas: 2 });
    await setImage(ns, 'v2');
    await ns.waitForStatus('web', { currentStepIndex: 0, message: /cannot read HTTPRoute objects: .*forbidden/ });
  });

  scenario('hold a step until the gateway accepts their generation, and give its reason for a refusal', async (ns) => {
    const report = async (condition: Json): Promise<void> => {
      const { generation } = (await ns.get(HTTP_ROUTES, 'web')).metadata;
      const said = { type: 'Accepted', message: '', lastTransitionTime: '2026-01-01T00:00:00Z', ...condition };
      const conditions = [{ ...said, observedGeneration: generation }];
      const parents = [{ parentRef: { name: 'edge' }, controllerName: 'example.test/gateway', conditions }];
      await ns.patch(HTTP_ROUTES, 'web', { status: { parents } }, { subresource: 'status' });
    };
    const accepted = { status: 'True', reason: 'Accepted' };
    await applyRoutes(ns, fixtures.GATEWAY_HTTP);
    await report(accepted);
    await ns.deploy(routedRollout(fixtures.GATEWAY_HTTP, STEPS));
    await setImage(ns, 'v2');
    await routed.waitForWeight(ns, fixtures.GATEWAY_HTTP, 20);
    await ns.waitForStatus('web', { currentStepIndex: 0, canary: { weights: { verified: false } } });

    await report({ status: 'False', reason: 'NoMatchingListenerHostname', message: 'no such host' });
    const message = /Gateway "edge" rejected HTTPRoute "web": NoMatchingListenerHostname: no such host/;
    await ns.waitForStatus('web', { currentStepIndex: 0, message });

    await report(accepted);
    await ns.waitForStatus('web', { phase: 'Paused', canary: { weights: { verified: true } } });
  });

  scenario('lose their hashes when the Rollout is deleted, also while no controller runs', OWN, async (ns) => {
    const controller = await ns.startController();
    const [applied] = await applyRoutes(ns, fixtures.ISTIO_SUBSETS);
    const released = ({ spec, metadata }: Json): boolean =>
      !JSON.stringify(spec).includes(HASH_LABEL) && !(MANAGED_BY in metadata.annotations);
    for (const whileDown of [false, true]) {
      await ns.deploy(routedRollout(fixtures.ISTIO_SUBSETS, STEPS, `v${Number(whileDown)}`));
      await ns.waitFor(DESTINATION_RULES, 'web', (rule) => !released(rule));
      if (whileDown) await controller.kill();
      await ns.delete(ROLLOUTS, 'web');
      if (whileDown) await controller.start();
      expect((await ns.waitFor<Json>(DESTINATION_RULES, 'web', released)).spec).to.deep.equal(applied.spec);
    }
  });

  scenario('lose the weight of a Rollout that was deleted while no controller ran', OWN, async (ns) => {
    const controller = await ns.startController();
    await applyRoutes(ns, fixtures.ISTIO_HOSTS);
    await ns.deploy(routedRollout(fixtures.ISTIO_HOSTS, STEPS));
    await setImage(ns, 'v2');
    await waitForPauseAt(ns, 20);
    await controller.kill();
    await ns.delete(ROLLOUTS, 'web');
    await controller.start();
    await ns.waitFor(SERVICES, fixtures.STABLE, ({ metadata }) => metadata.annotations?.[ROUTING] === undefined);
    expect(await routed.weightIn(ns, fixtures.ISTIO_HOSTS)).to.equal(0);
  });

  scenario("are not taken from another controller's Rollout", async (ns) => {
    const web = routedRollout(fixtures.ISTIO_SUBSETS, STEPS);
    const labels = { [INSTANCE_ID_LABEL]: 'elsewhere' };
    await applyRoutes(ns, fixtures.ISTIO_SUBSETS);
    await ns.apply({ ...web, metadata: { name: 'first', labels } });
    await ns.apply(web);
    await ns.waitForStatus('web', { phase: 'Degraded', message: /Subset .* managed by another Rollout, "first"/ });
    await ns.barrier();
    expect(JSON.stringify((await ns.get<Json>(DESTINATION_RULES, 'web')).spec)).not.to.contain(HASH_LABEL);
  });

  scenario('go back to the stable Service when the Rollout stops naming its ALB Ingress', async (ns) => {
    const [ingress] = JSON.parse(JSON.stringify(fixtures.ALB.objects).replaceAll('web-root', fixtures.STABLE));
    const naming = (name: string): Json => ({ trafficRouting: { alb: { ingress: name, servicePort: 80 } } });
    await applyRoutes(ns, fixtures.ALB, [ingress, { ...ingress, metadata: { name: 'next' } }]);
    await ns.deploy(routedRollout(fixtures.ALB, STEPS, 'v1', naming('web')));
    await setImage(ns, 'v2');
    await waitForPauseAt(ns, 20);

    await ns.apply(routedRollout(fixtures.ALB, STEPS, 'v2', naming('next')));
    const action = `alb.ingress.kubernetes.io/actions.${fixtures.STABLE}`;
    const annotations = {
      [action]: /"TargetGroups":\[\{"ServiceName":"web-stable","ServicePort":"80","Weight":100\}\]/,
      'rollouts.argoproj.io/managed-alb-annotations': undefined,
    };
    await ns.waitFor(INGRESSES, 'web', { metadata: { annotations } });
    await ns.waitFor(INGRESSES, 'next', { metadata: { annotations: { [action]: /"Weight":20/ } } });
  });

  scenario('follow a ping-pong pair through two updates, and its Service with traffic never changes', async (ns) => {
    const fixture = fixtures.ALB_PING_PONG;
    await applyRoutes(ns, fixture);
    await ns.deploy(routedRollout(fixture, STEPS));
    const recording = await ns.record(INGRESSES, SERVICES);
    // The fixture reports the share of pong.
    for (const [tag, paused, promoted] of [
      ['v2', 20, 100],
      ['v3', 80, 0],
    ] as const) {
      await setImage(ns, tag);
      await waitForPauseAt(ns, 20);
      expect(await routed.weightIn(ns, fixture)).to.equal(paused);
      await routed.resume(ns);
      await ns.waitForPhase('web', 'Healthy');
      expect(await routed.weightIn(ns, fixture)).to.equal(promoted);
    }
    await recording.always(({ change, all }) => {
      const flow = fixture.flows(all(INGRESSES)).find((it) => it.service === change?.object.metadata.name);
      return change?.resource !== SERVICES || flow?.percent === 0;
    });
  });

  scenario("give an experiment's Service its weight, and take it out again", async (ns) => {
    const fixture = fixtures.GATEWAY_HTTP;
    const experiment = { duration: '1h', templates: [{ name: 'trial', specRef: 'canary', weight: 5 }] };
    await applyRoutes(ns, fixture);
    await ns.deploy(routedRollout(fixture, [{ setWeight: 20 }, { experiment }, { pause: {} }]));
    const recording = await ns.record(HTTP_ROUTES);
    await setImage(ns, 'v2');
    await ns.waitFor(HTTP_ROUTES, 'web', (route: Json) => fixture.flows([route]).length === 3);
    await ns.patch(EXPERIMENTS, (await ns.waitForAny(EXPERIMENTS)).metadata.name, { spec: { duration: '1s' } });
    await waitForPauseAt(ns, 20);
    await ns.waitFor(HTTP_ROUTES, 'web', (route: Json) => fixture.flows([route]).length === 2);
    const splits = (await recording.stop()).moments().map(({ all }) => fixture.flows(all(HTTP_ROUTES)));
    const percents = splits.map((flows) => flows.map(({ percent }) => percent).join('/'));
    expect(percents).to.deep.equal(['100/0', '80/20', '75/20/5', '80/20']);
  });
});
