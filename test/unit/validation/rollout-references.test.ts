import { expect } from 'chai';
import type { KubeObject } from '../../../controller/api/objects.ts';
import { describeProblem } from '../../../controller/api/problem.ts';
import type { References } from '../../../controller/api/references.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { validateReferences } from '../../../controller/rollout/validation/references.ts';
import { deployment, rollout, service, type RolloutOptions } from '../../support/builders.ts';

function check(options: RolloutOptions, objects: readonly KubeObject[], otherwise: 'absent' | 'unknown'): string[] {
  const references: References = {
    find({ kind }, name) {
      const object = objects.find((it) => it.kind === kind && it.metadata.name === name);
      return object ? { kind: 'found', object } : { kind: otherwise };
    },
  };
  const problems = validateReferences(rollout(options) as unknown as Rollout, references);
  return problems.map((problem) => `${problem.code} ${describeProblem(problem).replace('spec.strategy.', '')}`);
}

const template = (spec: object, name = 't', kind = 'AnalysisTemplate') => ({ kind, metadata: { name }, spec });
const metrics = (rest = {}) => [{ name: 'm', provider: {}, ...rest }];
const block = (...args: object[]) => ({ templates: [{ templateName: 't' }], args });
const step = (...args: object[]) => ({ steps: [{ analysis: block(...args) }] });
const active = { blueGreen: { activeService: 'a' } };
const byWorkload = (rest = {}) => ({
  ...rest,
  spec: { template: null, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
});
const managedBy = (name: string) => ({
  ...service('a'),
  metadata: { name: 'a', annotations: { 'argo-rollouts.argoproj.io/managed-by-rollouts': name } },
});
const pinned = { ...service('a'), spec: { selector: { app: 'web', 'rollouts-pod-template-hash': 'abc' } } };
const endless = template({ metrics: metrics({ interval: '1m' }) });
const counted = template({ args: [{ name: 'n' }], metrics: metrics({ interval: '1m', count: '{{args.n}}' }) });
const relabelled = { ...deployment({ name: 'other' }), metadata: { name: 'web' } };

describe('validateReferences', () => {
  // prettier-ignore
  const cases: [behaviour: string, RolloutOptions, KubeObject[], ...want: string[]][] = [
    ['names each missing Service', { canary: { stableService: 's', pingPong: { pingService: 'a', pongService: 'b' } } }, [service('a')],
      'MissingReference canary.stableService: service "s" not found', 'MissingReference canary.pingPong.pongService: service "b" not found'],
    ['takes a Service that is pinned to a hash', active, [pinned]],
    ['refuses a Service that selects other pods', active, [service('a', 'db')], 'SelectorMismatch blueGreen.activeService: Service "a" has unmatch label "app" in rollout'],
    ['takes a Service that it manages', active, [managedBy('web')]],
    ["refuses another Rollout's Service", active, [managedBy('api')], 'ServiceTaken blueGreen.activeService: Service "a" is managed by another Rollout'],
    ['names a missing workload, and leaves Services unjudged', byWorkload(active), [service('a', 'db')], 'MissingReference spec.workloadRef.name: deployments.apps "web" not found'],
    ["takes the workload's labels", byWorkload(active), [service('a'), deployment()]],
    ["compares selector and Services with the workload's labels", byWorkload(active), [service('a'), relabelled], 'SelectorMismatch spec.selector:', 'SelectorMismatch blueGreen.activeService:'],
    ['names a missing template', step(), [], "MissingReference canary.steps[0].analysis.templates[0].templateName: AnalysisTemplate 't' not found"],
    ['points out a template of the other scope', step(), [template({}, 't', 'ClusterAnalysisTemplate')], "MissingReference canary.steps[0].analysis.templates[0].templateName: AnalysisTemplate 't' not found (it exists with `clusterScope: true`)"],
    ['names a missing nested template', step(), [template({ templates: [{ templateName: 'u', clusterScope: true }] })], "MissingReference canary.steps[0].analysis.templates: ClusterAnalysisTemplate 'u' not found"],
    ["names an experiment's missing template", { steps: [{ experiment: { templates: [], analyses: [{ name: 'a', templateName: 't' }] } }] }, [], 'MissingReference canary.steps[0].experiment.analyses[0].templateName:'],
    ['refuses templates that do not merge', step(), [template({ metrics: metrics(), templates: [{ templateName: 'u' }] }), template({ metrics: metrics() }, 'u')], "Conflict canary.steps[0].analysis.templates: two metrics have the same name 'm'"],
    ['needs every argument', step(), [counted], 'MissingArgument canary.steps[0].analysis.args: missing analysis arguments in rollout spec: args.n was not resolved'],
    ['takes a count from an argument', step({ name: 'n', value: '3' }), [counted]],
    ['takes a count that is known only later', step({ name: 'n', valueFrom: { fieldRef: { fieldPath: 'spec.replicas' } } }), [counted]],
    ['warns of an argument that no template takes', step({ name: 'n', value: '3' }, { name: 'extra' }), [counted], 'NoEffect canary.steps[0].analysis.args[1].name: no template takes the argument "extra"'],
    ['takes an endless metric in the background', { canary: { analysis: block() } }, [endless]],
    ['refuses an endless metric in a step', step(), [endless], 'EndlessMetric canary.steps[0].analysis.templates: AnalysisTemplate t has metric m which runs indefinitely. Invalid value for count: 0'],
    ['refuses an endless metric after promotion', { blueGreen: { postPromotionAnalysis: block() } }, [endless], 'EndlessMetric blueGreen.postPromotionAnalysis.templates:'],
  ];

  for (const [behaviour, options, objects, ...want] of cases) {
    it(behaviour, () => {
      const starts = (lines: string[], wanted: string[]) => lines.map((line, at) => line.slice(0, wanted[at]?.length));
      expect(starts(check(options, objects, 'absent'), want)).to.deep.equal(want);

      const offline = want.filter((line) => !line.startsWith('MissingReference'));
      expect(starts(check(options, objects, 'unknown'), offline), 'where absence is unknown').to.deep.equal(offline);
    });
  }
});
