import { expect } from 'chai';
import fc from 'fast-check';
import { lintManifests, type LintContext } from '../../../cli/commands/lint/lint-manifests.ts';
import { parseManifests } from '../../../cli/manifests/parse.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { withValueAt } from '../../../controller/api/paths.ts';
import { formatPath, type PathSegment } from '../../../controller/api/problem.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { toYaml } from '../../../controller/languages/yaml/write.ts';
import { newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { deployment, podTemplate, rollout, service } from '../../support/builders.ts';

type Files = Record<string, object[]>;

function lint(files: Files, context: Partial<LintContext> = {}): string[] {
  const read = Object.entries(files).map(([file, objects]) =>
    parseManifests(objects.map((it) => toYaml(it)).join('---\n'), file),
  );
  const all = { manifests: read.flatMap((it) => it.manifests), problems: read.flatMap((it) => it.problems) };
  const { findings } = lintManifests(all, { podSchema: newestPodSchema(), settings: DEFAULT_SETTINGS, ...context });
  return findings.map(({ file, severity, code, path }) => `${file} ${severity} ${code} ${formatPath(path)}`.trim());
}

const patched = (object: object, patch: object): object => applyMergePatch(object, patch);
const inNamespace = (namespace: string, object: object): object => patched(object, { metadata: { namespace } });
const argo = (kind: string, spec: object): object => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name: 't' },
  spec,
});
const blueGreen = rollout({ blueGreen: { activeService: 's' } });
const [rightService, wrongService] = [service('s'), service('s', 'db')];
const MISMATCH = 'error SelectorMismatch spec.strategy.blueGreen.activeService';
const typo = { podSpec: { hostNetwerk: true } };
const byWorkload = rollout({
  spec: { template: null, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
});
const analysed = rollout({ steps: [{ analysis: { templates: [{ templateName: 't' }] } }] });
const metric = { name: 'm', successCondition: 'result < 1', provider: { web: { url: 'http://example.test' } } };

describe('lintManifests', function () {
  this.timeout(60_000);

  // prettier-ignore
  const cases: [string, Files, string[], Partial<LintContext>?][] = [
    ['takes a reference that is not among the files', { a: [blueGreen, analysed, byWorkload] }, []],
    ['checks a reference in another file', { 'x/a': [blueGreen], 'y/b': [wrongService] }, [`x/a ${MISMATCH}`]],
    ['takes the Service of the same overlay', { 'x/a': [blueGreen], 'x/b': [rightService], 'y/a': [blueGreen], 'y/b': [wrongService] }, [`y/a ${MISMATCH}`]],
    ['does not guess between two overlays', { 'base/a': [blueGreen], 'x/b': [wrongService], 'y/b': [wrongService] }, []],
    ['keeps namespaces apart', { a: [inNamespace('prod', blueGreen), wrongService] }, []],
    ['puts objects without a namespace into the one given', { a: [inNamespace('prod', blueGreen), wrongService] }, [`a ${MISMATCH}`], { namespace: 'prod' }],
    ["reports a workload's template where it is written, once", { a: [byWorkload, byWorkload], b: [deployment(typo)] }, ['b error UnknownField spec.template.spec.hostNetwerk']],
    ['skips a Deployment that no Rollout names', { a: [deployment(typo)] }, []],
    ['reports a malformed template once', { a: [analysed], b: [argo('AnalysisTemplate', { metrics: 5 })] }, ['b error WrongType spec.metrics']],
    ['reports a misspelt step once', { a: [rollout({ steps: [{ setWieght: 1 }] })] }, ['a error UnknownField spec.strategy.canary.steps[0].setWieght']],
    ['goes on to the rules after a wrong type', { a: [rollout({ steps: [{ setWeight: '1' }, { setWeight: 101 }] })] }, ['a error WrongType spec.strategy.canary.steps[0].setWeight', 'a error OutOfRange spec.strategy.canary.steps[1].setWeight']],
    ['takes nulls for fields left out', { a: [{ ...blueGreen, status: null, metadata: { name: 'a', labels: null, creationTimestamp: null } }] }, []],
    ['needs a name', { a: [{ ...blueGreen, metadata: {} }] }, ['a error MissingField metadata.name']],
    ['honours dropped-fields on the object', { a: [rollout({ ...typo, annotations: { 'outrider/dropped-fields': 'warn' } })] }, ['a warning UnknownField spec.template.spec.hostNetwerk']],
    ['checks settings on other kinds', { a: [patched(argo('AnalysisRun', { metrics: [metric] }), { metadata: { annotations: { 'outrider/no-data': 'x' } } })] }, ['a error InvalidSetting metadata.annotations["outrider/no-data"]']],
    ['notices a Rollout under the apiVersion of a Deployment', { a: [{ ...blueGreen, apiVersion: 'apps/v1' }] }, ['a error UnknownKind apiVersion']],
    ['notices a misspelt kind', { a: [argo('Rolout', {})], b: [argo('Ｒｏｌｌｏｕｔ', {})] }, ['a error UnknownKind kind', 'b error UnknownKind kind']],
    ["skips other projects' kinds", { a: [argo('Application', {}), argo('ClusterWorkflowTemplate', {}), { ...argo('Rollout', {}), apiVersion: 'rollouts.kruise.io/v1beta1' }] }, []],
  ];
  for (const [behaviour, files, want, context] of cases) {
    it(behaviour, () => expect(lint(files, context)).to.deep.equal(want));
  }

  describe('on objects with anything in any place', () => {
    const canary = {
      stableService: 's',
      canaryService: 'c',
      canaryMetadata: { labels: { role: 'canary' } },
      trafficRouting: {
        nginx: { stableIngress: 'i' },
        istio: { virtualService: { name: 'v' } },
        managedRoutes: [{ name: 'r' }],
      },
    };
    const args = [{ name: 'a', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
    const steps = [
      { pause: { duration: '1s' } },
      { analysis: { templates: [{ templateName: 't' }], args } },
      { setHeaderRoute: { name: 'r', match: [{ headerName: 'h', headerValue: { exact: 'a' } }] } },
      {
        experiment: {
          templates: [{ name: 'a', specRef: 'canary' }],
          analyses: [{ name: 'a', templateName: 't', args }],
        },
      },
    ];
    const paths = [{ path: '/', backend: { service: { name: 's' } } }];
    const route = ['s', 'c'].map((host) => ({ destination: { host }, weight: 50 }));
    const objects = [
      rollout({ canary, steps }),
      byWorkload,
      deployment(),
      rightService,
      argo('AnalysisTemplate', { args: [{ name: 'a' }], metrics: [metric] }),
      argo('Experiment', {
        templates: [{ name: 'a', selector: { matchLabels: { app: 'web' } }, template: podTemplate() }],
      }),
      {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'Ingress',
        metadata: { name: 'i' },
        spec: { rules: [{ http: { paths } }] },
      },
      {
        apiVersion: 'networking.istio.io/v1',
        kind: 'VirtualService',
        metadata: { name: 'v' },
        spec: { http: [{ route }] },
      },
    ];
    const placesIn = (value: unknown, path: PathSegment[]): PathSegment[][] =>
      Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, member]) => {
        const at = [...path, Array.isArray(value) ? Number(key) : key];
        return [at, ...placesIn(member, at)];
      });

    it('starts from a set without errors', () =>
      expect(lint({ a: objects })).to.deep.equal([
        'a warning RetiredRouter spec.strategy.canary.trafficRouting.nginx',
      ]));

    it('never throws', () => {
      const junk = fc.constantFrom<unknown>(null, '', 'x', -1, 0.5, true, [], [null], [[1]], {}, { toString: 1 });
      const changes = fc.array(fc.tuple(fc.constantFrom(...placesIn(objects, [])), junk), {
        minLength: 1,
        maxLength: 2,
      });
      const survives = fc.property(changes, (list) => {
        const deepestFirst = list.toSorted(([a], [b]) => b.length - a.length);
        expect(() =>
          lint({ a: deepestFirst.reduce((all, [path, value]) => withValueAt(all, path, value), objects) }),
        ).not.to.throw();
      });
      fc.assert(survives, { numRuns: Number(process.env.FUZZ_RUNS ?? 200), seed: Number(process.env.FUZZ_SEED ?? 1) });
    }).timeout(0);
  });
});
