import { expect } from 'chai';
import { chooseTargets, targetFor } from '../../../cli/commands/lint/choose-schema.ts';
import { lintApplication, type Report } from '../../../cli/commands/lint/lint-application.ts';
import { formatJson, formatText } from '../../../cli/commands/lint/report.ts';
import { parseManifests } from '../../../cli/manifests/parse.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { formatPath } from '../../../controller/api/problem.ts';
import { DEFAULT_SETTINGS, settingsFrom } from '../../../controller/api/settings.ts';
import { toYaml } from '../../../controller/languages/yaml/write.ts';
import { deployment, podTemplate, rollout, service } from '../../support/builders.ts';
import { ROUTER_FIXTURES, TRAEFIK_SERVICE } from '../../support/router-fixtures.ts';

function lint(files: object[] | Record<string, object[]>, context = {}, versions = ['1.34']): Report {
  const named = Array.isArray(files) ? { a: files } : files;
  const read = Object.entries(named).map(([file, objects]) =>
    parseManifests(objects.map((it) => toYaml(it)).join('---\n'), file),
  );
  const all = { manifests: read.flatMap((it) => it.manifests), problems: read.flatMap((it) => it.problems) };
  return lintApplication(all, versions.map(targetFor), { settings: DEFAULT_SETTINGS, ...context });
}

const complete = { complete: true };
const patched = (object: object, patch: object): object => applyMergePatch(object, patch);
const renamed = (name: string, object: object): object => patched(object, { metadata: { name } });
const inProd = (object: object): object => patched(object, { metadata: { namespace: 'prod' } });
const ours = (kind: string, name: string, spec: object) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name },
  spec,
});
const byWorkload = (scaleDown?: string, name = 'web'): object =>
  rollout({
    name: 'shop',
    spec: {
      selector: null,
      template: null,
      workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name, ...(scaleDown && { scaleDown }) },
    },
  });

describe('lint of a limit that is no quantity', function () {
  this.timeout(60_000);
  const containers = [{ name: 'app', image: 'app:v1', resources: { limits: { memory: '1GB' } } }];
  for (const [compat, severity] of Object.entries({ off: 'error', argo: 'warning' })) {
    it(`is ${severity} with --compat ${compat}`, () => {
      const { findings } = lint([rollout({ podSpec: { containers } })], { settings: settingsFrom({ compat }) });
      expect(findings.map((it) => `${it.severity} ${it.code}`)).to.deep.equal([`${severity} InvalidQuantity`]);
    });
  }
});

describe('lint --complete', function () {
  this.timeout(60_000);
  const hints = (files: Parameters<typeof lint>[0], context = {}): string[] =>
    lint(files, { ...complete, ...context }).findings.map((it) => `${it.severity} ${it.code}: ${it.hint}`);
  const meant = (name: string): string[] => [`error MissingReference: did you mean \`${name}\`?`];

  const blueGreen = rollout({ blueGreen: { activeService: 'active' } });
  const metrics = [{ name: 'm', successCondition: 'result < 1', provider: { web: { url: 'http://example.test' } } }];
  const template = ours('AnalysisTemplate', 'errors', { metrics });
  const templates = [{ templateName: 'erors' }];
  const experiment = ours('Experiment', 'e', {
    templates: [{ name: 'a', selector: { matchLabels: { app: 'web' } }, template: podTemplate() }],
    analyses: [{ name: 'a', templateName: 'erors' }],
  });

  const typos: [string, object[], string][] = [
    ['Service', [blueGreen, service('activ')], 'activ'],
    ['workload', [byWorkload('never', 'wbe'), deployment()], 'web'],
    ["step's template", [rollout({ steps: [{ analysis: { templates } }] }), template], 'errors'],
    ['nested template', [ours('AnalysisTemplate', 'all', { templates }), template], 'errors'],
    ["Experiment's template", [experiment, template], 'errors'],
  ];
  for (const [what, objects, name] of typos) {
    it(`suggests the ${what} that was meant, and is silent without the flag`, () => {
      expect(hints(objects)).to.deep.equal(meant(name));
      expect(lint(objects).findings).to.deep.equal([]);
    });
  }

  it('suggests no object of another kind', () => {
    expect(hints([blueGreen, renamed('activ', template)])).to.deep.equal([
      'error MissingReference: add the Service to the files, or correct the name',
    ]);
  });

  it('names the namespace in which the object is', () => {
    const objects = [inProd(blueGreen), service('active')];
    expect(hints(objects).join()).to.contain('is in the namespace `default`, not `prod`; -n sets');
    expect(hints(objects, { namespace: 'prod' })).to.deep.equal([]);
  });

  it('does not miss an object that two overlays give', () => {
    expect(hints({ 'base/a': [blueGreen], 'x/b': [service('active')], 'y/b': [service('active')] })).to.deep.equal([]);
  });

  const application = ({ canary, services }: (typeof ROUTER_FIXTURES)[number]): object[] => [
    rollout({ canary }),
    ...services.map((name) => service(name)),
  ];
  for (const fixture of ROUTER_FIXTURES) {
    it(`passes a whole application on ${fixture.name}, and misses each of its routes`, () => {
      const given = [...application(fixture), ...fixture.objects];
      const faults = (objects: object[]) => hints(objects).filter((it) => !it.includes('RetiredRouter'));
      expect(faults(given)).to.deep.equal([]);
      for (const route of fixture.objects) {
        const name = `${route.metadata.name}s`;
        expect(faults(given.map((it) => (it === route ? renamed(name, it) : it)))).to.deep.equal(meant(name));
      }
    });
  }

  it("takes Traefik's older API group", () => {
    const routes = TRAEFIK_SERVICE.objects.map((it) => ({ ...it, apiVersion: 'traefik.containo.us/v1alpha1' }));
    expect(hints([...application(TRAEFIK_SERVICE), ...routes])).to.deep.equal([]);
  });
});

describe('lint of autoscalers', function () {
  this.timeout(60_000);
  const scaler = (apiVersion: string, kind: string) => (scaleTargetRef: unknown) => ({
    apiVersion,
    kind,
    metadata: { name: 'scaler' },
    spec: { scaleTargetRef },
  });
  const [hpa, keda] = [scaler('autoscaling/v2', 'HorizontalPodAutoscaler'), scaler('keda.sh/v1alpha1', 'ScaledObject')];
  const toDeployment = hpa({ apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' });
  const toRollout = (name: string) => hpa({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name });
  const [ERROR, WARNING] = ['error', 'warning'].map((it) => [`${it} WrongScaleTarget spec.scaleTargetRef`]);
  const argo = { settings: settingsFrom({ compat: 'argo' }) };

  // prettier-ignore
  const cases: [string, Parameters<typeof lint>[0], string[] | undefined, object?][] = [
    ['refuses a Deployment that the Rollout scales down', [byWorkload('progressively'), toDeployment], ERROR],
    ['refuses a Deployment with no replicas', [byWorkload(), deployment({ replicas: 0 }), toDeployment], ERROR],
    ["knows that KEDA's default is a Deployment", [byWorkload('onsuccess'), keda({ name: 'web' })], ERROR],
    ['only warns under --compat argo', [byWorkload('onsuccess'), toDeployment], WARNING, argo],
    ['warns while the Deployment still runs', [byWorkload(), deployment(), toDeployment], WARNING],
    ['takes one autoscaler for each, while both run', [byWorkload(), deployment(), toDeployment, toRollout('shop')], []],
    ['warns of a Deployment that was rewritten as a Rollout', [rollout(), toDeployment], WARNING],
    ['refuses that if the files are complete', [rollout(), toDeployment], ERROR, complete],
    ['takes a Deployment beside a Rollout of the same name', [rollout(), deployment(), toDeployment], []],
    ['keeps namespaces apart', [inProd(byWorkload('onsuccess')), toDeployment], []],
    ['goes by the Rollout of the same overlay', { 'x/a': [byWorkload('onsuccess')], 'y/a': [byWorkload()], 'y/b': [toDeployment] }, WARNING],
    ['leaves other kinds of target alone', [byWorkload('onsuccess'), keda({ kind: 'StatefulSet', name: 'web' })], []],
    ['refuses a Rollout under the default apiVersion', [rollout(), keda({ kind: 'Rollout', name: 'web' })], ['error WrongScaleTarget spec.scaleTargetRef.apiVersion']],
    ["refuses a Deployment under a Rollout's apiVersion", [hpa({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Deployment', name: 'web' })], ['error WrongScaleTarget spec.scaleTargetRef.kind']],
    ['refuses a misspelt Rollout', [hpa({ apiVersion: 'argoproj.io/v1alpha1', kind: 'rollout', name: 'web' })], ['error WrongScaleTarget spec.scaleTargetRef.kind']],
    ["leaves the group's other kinds alone", [hpa({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Sensor', name: 'web' })], []],
    ['takes a Rollout that may be on the cluster', [toRollout('web')], []],
    ['misses that Rollout if the files are complete', [toRollout('web')], ['error MissingReference spec.scaleTargetRef.name'], complete],
    ['passes over a malformed target', [rollout(), hpa(null), hpa('web'), hpa({ name: 5 })], []],
  ];
  for (const [behaviour, files, want, context] of cases) {
    it(behaviour, () => {
      const found = lint(files, context).findings.map((it) => `${it.severity} ${it.code} ${formatPath(it.path)}`);
      expect(found).to.deep.equal(want);
    });
  }

  it("points at the autoscaler's file, and says what to write", () => {
    expect(formatText(lint({ a: [byWorkload('onsuccess')], b: [toDeployment] }))).to.equal(
      'b:6:3: error: spec.scaleTargetRef: it scales the Deployment "web", which the Rollout "shop" has taken over\n' +
        '  write scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: shop}\n',
    );
  });
});

describe('lint for several releases', function () {
  this.timeout(60_000);

  it('reports each problem once, with the releases that have it', () => {
    const podSpec = { securityContext: { supplementalGroupsPolicy: 'Strict' }, hostNetwerk: true };
    const report = lint([rollout({ podSpec })], {}, ['1.29', '1.30', '1.37']);
    expect(formatText(report).match(/error: .*/g)).to.have.members([
      'error: spec.template.spec.securityContext.supplementalGroupsPolicy: unknown field (on Kubernetes 1.29, 1.30)',
      'error: spec.template.spec.hostNetwerk: unknown field',
    ]);
    const { kubeVersions, errors, checked, problems } = JSON.parse(formatJson(report));
    expect([kubeVersions, errors, checked]).to.deep.equal([['1.29', '1.30', '1.37'], 2, 1]);
    expect(problems.map((it: Report) => it.kubeVersions)).to.have.deep.members([['1.29', '1.30'], kubeVersions]);
  });

  it("takes a provider's version, and reads no list or range as its first release", () => {
    for (const version of ['1.34+', '1.34.x', 'v1.34.3-gke.1200', 'v1.34.3+k3s1'])
      expect(targetFor(version).minor).to.equal('1.34');
    for (const version of ['1.34 1.37', '1.34,1.37', '1.34-1.37', '1.34..1.37', '1.34.3 1.37.0'])
      expect(() => targetFor(version), version).to.throw('is not a version');
  });

  it('takes repeated flags and commas, and each minor once', async () => {
    const targets = await chooseTargets({ kubeVersion: ['1.30, v1.31.2', '1.31'] });
    expect(targets.map(({ minor }) => minor)).to.deep.equal(['1.30', '1.31']);
  });
});

describe('a Deployment that a Rollout scales down', () => {
  const found = (...objects: object[]) => lint(objects).findings.map(({ severity, code }) => `${severity} ${code}`);

  it('gets a warning while Git gives it replicas', () => {
    expect(found(deployment({ replicas: 6 }), byWorkload('onsuccess'))).to.deep.equal([
      'warning WorkloadReplicasConflict',
    ]);
  });

  it('gets none at 0, without the field, or where it is meant to keep running', () => {
    expect(found(deployment({ replicas: 0 }), byWorkload('onsuccess'))).to.deep.equal([]);
    expect(found(patched(deployment(), { spec: { replicas: null } }), byWorkload('progressively'))).to.deep.equal([]);
    expect(found(deployment(), byWorkload('never'))).to.deep.equal([]);
  });
});
