import { expect } from 'chai';
import { describeProblem, formatPath, type Problem } from '../../../controller/api/problem.ts';
import { settingsFrom } from '../../../controller/api/settings.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { validateRollout } from '../../../controller/rollout/validation/rollout.ts';
import { MAX_STEPS } from '../../../controller/rollout/validation/steps.ts';
import { applyCompat } from '../../../controller/validation/compat.ts';
import { rollout, type RolloutOptions } from '../../support/builders.ts';

/** How a problem counts: `refused` by Argo Rollouts too, `stricter` than it, or a `warning`. */
type Weight = 'refused' | 'stricter' | 'warning';
type Row = [behaviour: string, options: RolloutOptions, ...want: [Weight, path: string, text: string][]];

const checkAll = (options: RolloutOptions): Problem[] => validateRollout(rollout(options) as unknown as Rollout);
const check = (options: RolloutOptions): Problem[] => checkAll(options).filter(({ code }) => code !== 'RetiredRouter');
const weightOf = (it: Problem): Weight =>
  it.severity === 'warning' ? 'warning' : it.stricterThanArgo ? 'stricter' : 'refused';

function rows(title: string, prefix: string, table: Row[]): void {
  describe(title, () => {
    for (const [behaviour, options, ...want] of table) {
      it(behaviour, () => {
        const found = check(options);
        const wanted = want.map(([weight, path]) => [weight, prefix + path]);
        expect(found.map((problem) => [weightOf(problem), formatPath(problem.path)])).to.deep.equal(wanted);
        found.forEach((problem, index) => expect(describeProblem(problem)).to.contain(want[index]?.[2]));
      });
    }
  });
}

const services = { stableService: 'stable', canaryService: 'canary' };
const pingPong = { pingService: 'ping', pongService: 'pong' };
const nginx = { nginx: { stableIngress: 'web' } };
const istio = { istio: { virtualService: { name: 'web' } } };
const subsets = {
  istio: { ...istio.istio, destinationRule: { name: 'web', canarySubsetName: 'c', stableSubsetName: 's' } },
};
const alb = { alb: { ingress: 'web', servicePort: 80 } };
const gateway = { plugins: { 'argoproj-labs/gatewayAPI': { httpRoute: 'web' } } };
const managedRoutes = [{ name: 'beta' }];
const routed = (trafficRouting: object, ...steps: object[]) => ({ canary: { ...services, trafficRouting, steps } });
const header = (headerValue: object, name = 'beta') => ({
  setHeaderRoute: { name, match: [{ headerName: 'x', headerValue }] },
});
const mirror = (rest: object) => ({ setMirrorRoute: { name: 'beta', ...rest } });
const experiment = (template: object, rest = {}) => ({
  experiment: { templates: [{ name: 'a', specRef: 'canary', ...template }], ...rest },
});
const analysis = (valueFrom: object) => ({ templates: [{ templateName: 't' }], args: [{ name: 'a', valueFrom }] });
const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const expression = (term: object) => ({ spec: { selector: { matchExpressions: [{ key: 'app', ...term }] } } });
const [required, preferred] = ['required', 'preferred'].map((it) => `${it}DuringSchedulingIgnoredDuringExecution`) as [
  string,
  string,
];

describe('validateRollout', () => {
  it('warns that ingress-nginx is retired', () => {
    const found = checkAll(routed(nginx)).map((it) => [weightOf(it), describeProblem(it)]);
    expect(found.join()).to.match(/^warning,spec.strategy.canary.trafficRouting.nginx: .*retired in March 2026/);
  });

  const sticky = (value: string) => ({ annotations: { 'outrider/session-affinity': value } });
  // prettier-ignore
  rows('session affinity', 'metadata.annotations["outrider/session-affinity"]', [
    ['takes cookie', { ...routed(gateway), ...sticky('cookie') }],
    ['takes off without a router', sticky('off')],
    ['refuses another value', { ...routed(gateway), ...sticky('true') }, ['stricter', '', 'cookie, off']],
    ['refuses a router that lacks it', { ...routed(alb), ...sticky('cookie') }, ['stricter', '', 'stickinessConfig']],
  ]);

  // prettier-ignore
  rows('spec', 'spec.', [
    ['takes a plain Rollout', {}],
    ['takes zero replicas', { replicas: 0 }],
    ['reports every negative number', { spec: { replicas: -1, minReadySeconds: -2, revisionHistoryLimit: -3, progressDeadlineSeconds: -4, rollbackWindow: { revisions: -5 } } },
      ['refused', 'replicas', 'must be greater than or equal to 0, found -1'], ['refused', 'minReadySeconds', '-2'],
      ['refused', 'revisionHistoryLimit', '-3'], ['refused', 'progressDeadlineSeconds', '-4'], ['stricter', 'rollbackWindow.revisions', '-5']],
    ['takes a deadline just above minReadySeconds', { spec: { minReadySeconds: 599 } }],
    ['counts the default deadline', { spec: { minReadySeconds: 600 } }, ['refused', 'progressDeadlineSeconds', 'must be greater than minReadySeconds']],
    ['needs a selector', { spec: { selector: null } }, ['refused', 'selector', "Rollout has missing field '.spec.selector'"]],
    ['refuses an empty selector', { spec: { selector: { matchLabels: null } } }, ['refused', 'selector', 'empty selector is invalid for deployment']],
    ['refuses a malformed label in the selector', { spec: { selector: { matchLabels: { app: 'a b' } } } }, ['refused', 'selector.matchLabels.app', 'invalid label selector']],
    ['refuses an unknown operator', expression({ operator: 'in' }), ['refused', 'selector.matchExpressions[0].operator', '"in" is not']],
    ['needs values for In', expression({ operator: 'In' }), ['refused', 'selector.matchExpressions[0].values', 'no values']],
    ['takes no values for Exists', expression({ operator: 'Exists', values: ['a'] }), ['refused', 'selector.matchExpressions[0].values', 'takes no']],
    ['takes an expression that matches', expression({ operator: 'In', values: ['web'] })],
    ['names the expression that does not match', expression({ operator: 'NotIn', values: ['web'] }), ['refused', 'template.metadata.labels.app', 'app notin (web)']],
    ['names the label that the template lacks', { spec: { selector: { matchLabels: { tier: 'front' } } } }, ['refused', 'template.metadata.labels.tier', '`selector` does not match template `labels`']],
    ['refuses the hash label in the selector', { spec: { selector: { matchLabels: { 'rollouts-pod-template-hash': 'a' } } } }, ['stricter', 'selector.matchLabels.rollouts-pod-template-hash', 'every revision']],
    ['needs a template', { spec: { template: null } }, ['refused', 'template', 'workloadRef']],
    ['takes a workload without a selector', { spec: { workloadRef, template: null, selector: null } }],
    ['needs a selector beside a PodTemplate', { spec: { workloadRef: { apiVersion: 'v1', kind: 'PodTemplate', name: 'a' }, template: null, selector: null } }, ['refused', 'selector', 'missing field']],
    ['refuses a template beside a workload', { spec: { workloadRef } }, ['refused', 'template', 'template must be empty for workload reference rollout']],
    ['warns of containers beside a workload', { spec: { workloadRef, template: { metadata: null } } }, ['warning', 'template', 'ignored']],
    ['refuses another kind of workload', { spec: { workloadRef: { ...workloadRef, kind: 'StatefulSet' }, template: null } }, ['refused', 'workloadRef.kind', 'workload of type apps/StatefulSet is not supported']],
    ['refuses a scaleDown in the wrong case', { spec: { workloadRef: { ...workloadRef, scaleDown: 'onSuccess' }, template: null } }, ['stricter', 'workloadRef.scaleDown', 'onsuccess']],
    ['needs a strategy', { spec: { strategy: null } }, ['refused', 'strategy', "Rollout has missing field '.spec.strategy.canary or .spec.strategy.blueGreen'"]],
    ['refuses two strategies', { spec: { strategy: { blueGreen: { activeService: 'a' } } } }, ['refused', 'strategy', 'Multiple Strategies can not be listed']],
    ['warns of a setting on the pod template', { spec: { template: { metadata: { annotations: { 'outrider/crash-loop': 'ignore' } } } } }, ['warning', 'template.metadata.annotations["outrider/crash-loop"]', 'belongs under']],
  ]);

  // prettier-ignore
  rows('settings', 'metadata.annotations', [
    ['takes our settings, our records and foreign keys', { annotations: { 'outrider/drain-seconds': '0', 'outrider/no-data': 'fail', 'outrider/held-since': '', 'example.test/a': '' } }],
    ['refuses a value that a setting lacks', { annotations: { 'outrider/crash-loop': 'off' } }, ['stricter', '["outrider/crash-loop"]', 'hold, ignore']],
    ['refuses a unit on a number', { annotations: { 'outrider/drain-seconds': '5s' } }, ['stricter', '["outrider/drain-seconds"]', 'whole number']],
    ['suggests the setting that was meant', { annotations: { 'outrider/drain-second': '5' } }, ['warning', '["outrider/drain-second"]', 'did you mean `outrider/drain-seconds`?']],
    ['says what is only a flag', { annotations: { 'outrider/hash-dialect': 'v1.8' } }, ['warning', '["outrider/hash-dialect"]', '--hash-dialect']],
  ]);

  // prettier-ignore
  rows('blue-green', 'spec.strategy.blueGreen.', [
    ['takes an active Service alone', { blueGreen: { activeService: 'a', scaleDownDelayRevisionLimit: 10 } }],
    ['needs an active Service', { blueGreen: {} }, ['refused', 'activeService', 'missing field']],
    ['needs two Services', { blueGreen: { activeService: 'a', previewService: 'a' } }, ['refused', 'activeService', 'same service for the active and preview services']],
    ['keeps no more waiting than history holds', { blueGreen: { activeService: 'a', scaleDownDelayRevisionLimit: 11 } }, ['refused', 'scaleDownDelayRevisionLimit', 'revision history limit can not be smaller']],
    ['warns of a timer that never runs', { blueGreen: { activeService: 'a', autoPromotionEnabled: false, autoPromotionSeconds: 5 } }, ['warning', 'autoPromotionSeconds', 'ignored']],
    ['refuses a negative preview', { blueGreen: { activeService: 'a', previewReplicaCount: -1 } }, ['stricter', 'previewReplicaCount', '-1']],
    ['refuses a gate without templates', { blueGreen: { activeService: 'a', prePromotionAnalysis: {} } }, ['stricter', 'prePromotionAnalysis.templates', 'no template']],
  ]);

  // prettier-ignore
  rows('canary', 'spec.strategy.canary.', [
    ['needs two Services', { canary: { stableService: 'a', canaryService: 'a' } }, ['refused', 'stableService', 'same service for the stable and canary services']],
    ['takes no surge', { canary: { maxSurge: 0 } }],
    ['refuses no surge with no unavailability', { canary: { maxSurge: '0%', maxUnavailable: 0 } }, ['refused', 'maxSurge', 'MaxSurge and MaxUnavailable both can not be zero']],
    ['refuses an amount that is none', { canary: { maxSurge: 'some', maxUnavailable: -1 } }, ['stricter', 'maxSurge', '"some"'], ['stricter', 'maxUnavailable', '-1']],
    ['warns that quoted digits are a percentage', { canary: { maxSurge: '1' } }, ['warning', 'maxSurge', 'means 1%']],
    ['takes either anti-affinity', { canary: { antiAffinity: { [preferred]: { weight: 100 } } } }],
    ['needs one anti-affinity', { canary: { antiAffinity: {} } }, ['refused', 'antiAffinity', 'AntiAffinity must have exactly one strategy listed']],
    ['refuses both anti-affinities', { canary: { antiAffinity: { [required]: {}, [preferred]: { weight: 1 } } } }, ['refused', 'antiAffinity', 'exactly one']],
    ['bounds the anti-affinity weight', { canary: { antiAffinity: { [preferred]: { weight: 101 } } } }, ['refused', `antiAffinity.${preferred}.weight`, 'AntiAffinity weight must be between 1-100']],
    ['refuses an unknown threshold type', { canary: { replicaProgressThreshold: { type: 'pods', value: 1 } } }, ['stricter', 'replicaProgressThreshold.type', 'Percent or Pods']],
    ['refuses a threshold above 100%', { canary: { replicaProgressThreshold: { type: 'Percent', value: 101 } } }, ['stricter', 'replicaProgressThreshold.value', 'never']],
    ['refuses metadata that leaves the selector', { canary: { canaryMetadata: { labels: { app: 'x', role: 'canary' } } } }, ['stricter', 'canaryMetadata.labels.app', 'selector']],
    ['refuses malformed metadata', { canary: { stableMetadata: { labels: { a: 'b c' }, annotations: { 'd e': '' } } } }, ['stricter', 'stableMetadata.labels.a', 'not a valid label value'], ['stricter', 'stableMetadata.annotations["d e"]', 'not a valid annotation key']],
    ['warns of a starting step past the last', { steps: [{ setWeight: 1 }], canary: { analysis: { ...analysis({}), startingStep: 1 } } }, ['warning', 'analysis.startingStep', 'does not exist']],
    ['refuses what needs a router', { canary: { scaleDownDelaySeconds: 0, dynamicStableScale: true, minPodsPerReplicaSet: 1 } },
      ['refused', 'scaleDownDelaySeconds', 'Canary scaleDownDelaySeconds can only be used with traffic routing'],
      ['refused', 'dynamicStableScale', 'Canary dynamicStableScale can only be used with traffic routing'], ['warning', 'minPodsPerReplicaSet', 'does nothing']],
  ]);

  // prettier-ignore
  rows('steps', 'spec.strategy.canary.steps', [
    ['takes the bounds and every form of pause', { steps: [{ setWeight: 0 }, { setWeight: 100 }, ...[0, 30, '30', '1h30m', undefined].map((duration) => ({ pause: { duration } }))] }],
    ['refuses weights out of bounds', { steps: [{ setWeight: -1 }, { setWeight: 101 }] }, ['refused', '[0].setWeight', 'SetWeight needs to be between 0 and 100, found -1'], ['refused', '[1].setWeight', '101']],
    ['shows a duration as it was written', { steps: [{ pause: { duration: '5min' } }] }, ['refused', '[0].pause.duration', '"5min" is not a duration']],
    ['refuses a negative pause', { steps: [{ pause: { duration: '-1s' } }] }, ['refused', '[0].pause.duration', 'Duration needs to be greater than 0']],
    ['refuses an empty step', { steps: [{}] }, ['refused', '[0]', 'Step must have one of the following set']],
    ['refuses a weight and a pause in one step', { steps: [{ setWeight: 1, pause: {} }] }, ['refused', '[0]', 'found pause and setWeight']],
    ['warns of other pairs', routed(nginx, { setWeight: 1, setCanaryScale: { replicas: 1 } }), ['warning', '[0]', 'only setCanaryScale decides']],
    ['scales the canary only with a router', { steps: [{ setCanaryScale: { weight: 1 } }] }, ['refused', '[0].setCanaryScale', 'SetCanaryScale requires TrafficRouting to be set']],
    ['takes the most steps', { steps: Array(MAX_STEPS).fill({ setWeight: 1 }) }],
    ['refuses one step more', { steps: Array(MAX_STEPS + 1).fill({ setWeight: 1 }) }, ['stricter', '', 'limit is 1000']],
    ['takes a name and a status field as arguments', { steps: [{ analysis: analysis({ fieldRef: { fieldPath: 'metadata.name' } }) }, { analysis: analysis({ fieldRef: { fieldPath: 'status.alb.ingress' } }) }] }],
    ['refuses metadata that the Downward API lacks', { steps: [{ analysis: analysis({ fieldRef: { fieldPath: 'metadata.labels.a' } }) }] }, ['refused', '[0].analysis.args[0].valueFrom.fieldRef.fieldPath', 'must refer to valid object metadata supported by downwardAPI']],
    ['refuses an unknown revision as an argument', { steps: [{ analysis: analysis({ podTemplateHashValue: 'Canary' }) }] }, ['stricter', '[0].analysis.args[0].valueFrom.podTemplateHashValue', 'Stable or Latest']],
    ['checks an experiment', { steps: [experiment({ specRef: 'new' }, { duration: '1d' })] }, ['stricter', '[0].experiment.duration', '"1d"'], ['stricter', '[0].experiment.templates[0].specRef', 'stable or canary'], ['warning', '[0].experiment', 'join every Service']],
    ['refuses a name twice in an experiment', { steps: [{ experiment: { templates: Array(2).fill({ name: 'a', specRef: 'stable' }) } }] }, ['stricter', '[0].experiment.templates[1].name', 'twice'], ['warning', '[0].experiment', 'join every Service']],
    ['weights an experiment only with a router', { steps: [experiment({ weight: 5 })] }, ['refused', '[0].experiment.templates[0].weight', 'cannot be set unless TrafficRouting is enabled'], ['warning', '[0].experiment', 'join every Service']],
    ['weights an experiment only where the router can', routed(nginx, experiment({ weight: 5 })), ['refused', '[0].experiment.templates[0].weight', 'only available for TrafficRouting with SMI, ALB, Istio and Plugins']],
    ['takes weights that add up to all', routed(istio, { setWeight: 60 }, experiment({ weight: 40 }))],
    ['refuses weights that add up to more', routed(istio, { setWeight: 60 }, experiment({ weight: 41 })), ['stricter', '[1].experiment.templates[0].weight', '101 out of 100']],
    ['refuses what cannot name a step plugin', { steps: [{ plugin: { name: 'wait' } }] }, ['refused', '[0].plugin.name', '"wait" is not the name of a plugin']],
  ]);

  // prettier-ignore
  rows('routing', 'spec.strategy.canary.', [
    ['needs both Services', { canary: { trafficRouting: nginx } }, ['refused', 'stableService', 'Canary service and Stable service must to be set to use Traffic Routing'], ['refused', 'canaryService', 'must to be set']],
    ['needs none with Istio subsets', { canary: { trafficRouting: subsets } }],
    ['needs them for a second router beside subsets', { canary: { stableService: 'a', trafficRouting: { ...subsets, ...nginx } } }, ['refused', 'canaryService', 'must to be set']],
    ['needs them for Gateway API', { canary: { stableService: 'a', trafficRouting: gateway } }, ['stricter', 'canaryService', 'must to be set']],
    ['needs none without a router', { canary: { trafficRouting: {} } }],
    ['needs them for a router that lacks ping-pong', { canary: { pingPong, stableService: 'a', trafficRouting: { ...istio, ...nginx } } }, ['refused', 'canaryService', 'must to be set']],
    ['needs none with ping-pong', { canary: { pingPong, trafficRouting: istio } }],
    ['needs both of ping and pong', { canary: { pingPong: { pingService: 'a' }, trafficRouting: istio } }, ['refused', 'pingPong.pongService', 'Ping service and Pong service must to be set']],
    ['needs ping and pong to differ', { canary: { pingPong: { pingService: 'a', pongService: 'a' } } }, ['refused', 'pingPong.pingService', 'for the ping and pong services']],
    ['refuses ping-pong where no router has it', { canary: { ...services, pingPong, trafficRouting: nginx } }, ['refused', 'pingPong', 'Ping-pong feature works with the ALB, Istio, and plugin-based traffic routers only']],
    ['needs a root Service for ping-pong on ALB', { canary: { pingPong, trafficRouting: alb } }, ['refused', 'trafficRouting.alb.rootService', 'Root service field is required']],
    ['refuses a delay with a dynamic stable', { canary: { ...routed(nginx).canary, dynamicStableScale: true, scaleDownDelaySeconds: 1 } }, ['refused', 'dynamicStableScale', 'cannot be used with scaleDownDelaySeconds']],
    ['counts weights out of maxTrafficWeight', routed({ ...nginx, maxTrafficWeight: 1000 }, { setWeight: 1000 }, { setWeight: 1001 }), ['refused', 'steps[1].setWeight', 'between 0 and 1000']],
    ['refuses maxTrafficWeight where no router has it', routed({ ...istio, maxTrafficWeight: 1000 }), ['refused', 'trafficRouting.maxTrafficWeight', 'only supported in Nginx and Plugins']],
    ['refuses a maxTrafficWeight of 0', routed({ ...nginx, maxTrafficWeight: 0 }), ['stricter', 'trafficRouting.maxTrafficWeight', 'greater than 0']],
    ['takes a feature that one of two routers has', routed({ ...nginx, ...istio, managedRoutes }, header({ prefix: 'a' }), mirror({}), { setHeaderRoute: { name: 'beta' } })],
    ['refuses header routes where no router has them', routed({ ...nginx, managedRoutes }, header({ exact: 'a' })), ['refused', 'steps[0].setHeaderRoute', 'SetHeaderRoute requires TrafficRouting, supports Istio and ALB and Apisix']],
    ['refuses mirroring where no router has it', routed({ ...alb, managedRoutes }, mirror({})), ['refused', 'steps[0].setMirrorRoute', 'SetMirrorRoute requires TrafficRouting, supports Istio and Plugins']],
    ['warns that Gateway API does not mirror', routed({ ...gateway, managedRoutes }, mirror({})), ['warning', 'steps[0].setMirrorRoute', 'does nothing']],
    ['needs a list of managed routes', routed(istio, header({ exact: 'a' })), ['refused', 'steps[0].setHeaderRoute.name', "Rollout has missing field 'spec.strategy.canary.trafficRouting.managedRoutes'"]],
    ['needs the route in that list', routed({ ...istio, managedRoutes }, header({ exact: 'a' }, 'betas')), ['refused', 'steps[0].setHeaderRoute.name', 'did you mean `beta`?']],
    ['matches only exact headers on ALB', routed({ ...alb, managedRoutes }, header({ regex: 'a' })), ['refused', 'steps[0].setHeaderRoute.match[0].headerValue', "ALB supports 'exact' value only"]],
    ['needs a matcher', routed({ ...istio, managedRoutes }, header({})), ['refused', 'steps[0].setHeaderRoute.match[0].headerValue', 'StringMatch value missed']],
    ['refuses two matchers for a path', routed({ ...istio, managedRoutes }, mirror({ match: [{ path: { exact: 'a', prefix: 'b' } }] })), ['refused', 'steps[0].setMirrorRoute.match[0].path', 'found exact and prefix']],
    ['refuses two matchers for a header, and too much mirroring', routed({ ...istio, managedRoutes }, mirror({ percentage: 101, match: [{ headers: { x: { exact: 'a', regex: 'b' } } }] })),
      ['stricter', 'steps[0].setMirrorRoute.match[0].headers.x', 'must have exactly one of the following'], ['stricter', 'steps[0].setMirrorRoute.percentage', '101']],
    ["applies a router's own rules", routed({ nginx: {} }), ['refused', 'trafficRouting.nginx', 'Neither are configured']],
    ['refuses App Mesh by name', routed({ appMesh: {} }), ['refused', 'trafficRouting.appMesh', 'does not support App Mesh']],
    ['refuses what cannot name a router plugin', routed({ plugins: { contour: {} } }), ['refused', 'trafficRouting.plugins.contour', 'is not the name of a plugin']],
  ]);
});

describe('a Go router plugin', () => {
  const trafficRouting = { plugins: { 'acme/router': {} } };

  it('needs no Services', () => expect(check({ canary: { trafficRouting } })).to.deep.equal([]));

  it('has no session affinity', () => {
    const metadata = { name: 'web', annotations: { 'outrider/session-affinity': 'cookie' } };
    const problems = validateRollout({ ...rollout({ canary: { trafficRouting } }), metadata } as unknown as Rollout);
    expect(problems.map(({ code }) => code)).to.deep.equal(['RouterLacksFeature']);
  });
});

describe('applyCompat', () => {
  const problems = check({
    steps: [{ setWeight: 101 }],
    canary: { ...services, maxSurge: -1, trafficRouting: { appMesh: {} } },
  });
  const errors = (compat: 'off' | 'argo', given = problems) =>
    applyCompat(given, settingsFrom({ compat })).flatMap(({ severity, code }) => (severity === 'error' ? [code] : []));

  it('changes nothing when off', () =>
    expect(errors('off')).to.deep.equal(['InvalidValue', 'OutOfRange', 'Unsupported']));
  it('softens only what is stricter', () => expect(errors('argo')).to.deep.equal(['OutOfRange', 'Unsupported']));

  it('never softens a feature that is not built', () => {
    const allStricter = problems.map((problem) => ({ ...problem, stricterThanArgo: true }));
    expect(errors('argo', allStricter)).to.deep.equal(['Unsupported']);
  });
});

describe('the name', () => {
  const problemsOf = (name: string): string[] =>
    validateRollout({ ...rollout(), metadata: { name } } as unknown as Rollout).map(describeProblem);

  it('may have 242 characters', () => expect(problemsOf('a'.repeat(242))).to.deep.equal([]));
  it('must leave room for a hash', () => {
    const [problem] = validateRollout({ ...rollout(), metadata: { name: 'a'.repeat(243) } } as unknown as Rollout);
    expect(problem).to.include({ severity: 'error', stricterThanArgo: true });
    expect(problemsOf('a'.repeat(243)).join()).to.match(/^metadata.name: 243 characters .*use at most 242/);
  });
});
