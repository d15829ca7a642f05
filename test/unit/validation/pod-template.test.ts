import { expect } from 'chai';
import fc from 'fast-check';
import { withValueAt } from '../../../controller/api/paths.ts';
import { describeProblem, formatPath, type Problem } from '../../../controller/api/problem.ts';
import { checkEmbeddedTemplates, checkPodTemplate } from '../../../controller/pods/template/check.ts';
import { bundledPodSchema, newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { checkObjectStructure } from '../../../controller/schema/object-structure.ts';
import { podSchemaFrom } from '../../../controller/schema/pod-schema.ts';
import { fieldsOf, TEMPLATE_KINDS } from '../../../controller/schema/template-fields.ts';
import { podTemplate, rollout } from '../../support/builders.ts';
import { richTemplate, writtenCases } from '../../support/pod-template-cases.ts';

const schema = newestPodSchema();
const app = (fields: object): object => ({ containers: [{ name: 'app', image: 'app', ...fields }] });
const lines = (problems: Problem[]): string[] => problems.map((it) => `${it.severity} ${describeProblem(it)}`);

describe('checkPodTemplate', () => {
  for (const { name, template, error } of writtenCases()) {
    it(`${error === undefined ? 'accepts' : 'refuses'} ${name}`, () => {
      const errors = checkPodTemplate(template, [], { schema }).filter(({ severity }) => severity === 'error');
      expect(errors.map(({ path }) => formatPath(path))[0]).to.equal(error);
    });
  }

  it('never throws or changes its input, whatever a field holds', () => {
    const rich = richTemplate();
    const paths = fieldsOf(rich, TEMPLATE_KINDS.PodTemplateSpec, schema.definitions).map(({ path }) => path);
    const odd = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom([null], [[]], [{}], { constructor: 1 }, 'toString'),
    );
    const property = fc.property(fc.constantFrom([], ...paths), odd, (path, value) => {
      const template = withValueAt(rich, path, value);
      const before = JSON.stringify(template);
      checkPodTemplate(template, [], { schema });
      expect(JSON.stringify(template)).to.equal(before);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it('refuses deep nesting without descending it', () => {
    let deep = {};
    for (let level = 0; level < 100_000; level++) deep = { deep };
    expect(checkPodTemplate(deep, [], { schema }).map(({ code }) => code)).to.deep.equal(['TooDeep']);
  });
});

describe('checkEmbeddedTemplates', () => {
  const POD = 'spec.template.spec';
  const APP = `${POD}.containers[0]`;
  const cases: [name: string, minor: string, podSpec: object, want: string][] = [
    [
      'suggests the field that was meant',
      '1.34',
      app({ readynessProbe: {} }),
      `error ${APP}.readynessProbe: unknown field (did you mean \`readinessProbe\`?)`,
    ],
    [
      'names the release that has a field',
      '1.30',
      { securityContext: { supplementalGroupsPolicy: 'Strict' } },
      `error ${POD}.securityContext.supplementalGroupsPolicy: unknown field (needs Kubernetes 1.31)`,
    ],
    [
      'names the release that last had a field',
      '1.34',
      { resourceClaims: [{ name: 'a', source: {} }] },
      `error ${POD}.resourceClaims[0].source: unknown field (removed after Kubernetes 1.30)`,
    ],
    [
      'points up for a field of the pod',
      '1.34',
      app({ tolerations: [] }),
      `error ${APP}.tolerations: unknown field (belongs under \`${POD}\`)`,
    ],
    [
      'points down for a field of resources',
      '1.34',
      app({ limits: {} }),
      `error ${APP}.limits: unknown field (belongs under \`${APP}.resources\`)`,
    ],
    [
      'points out of the template for a field of the Rollout',
      '1.34',
      { strategy: {} },
      `error ${POD}.strategy: unknown field (belongs under \`spec\`)`,
    ],
    ['gives no hint for a word like no other', '1.34', { flavour: 1 }, `error ${POD}.flavour: unknown field`],
    [
      'says what makes a sidecar',
      '1.29',
      { initContainers: [{ name: 'a', image: 'a', lifecycle: {} }] },
      `error ${POD}.initContainers[0].lifecycle: is allowed on an init container only if it is a sidecar (add \`restartPolicy: Always\` to this container)`,
    ],
    [
      'reports a mistyped value once',
      '1.34',
      app({ image: 5 }),
      `error ${APP}.image: expected a string, found 5 (put it in quotes)`,
    ],
    [
      'reports a bad int-or-string once',
      '1.34',
      app({ livenessProbe: { tcpSocket: { port: true } } }),
      `error ${APP}.livenessProbe.tcpSocket.port: expected a whole number or a string, found true (put it in quotes)`,
    ],
    [
      'warns of a gate that is off by default',
      '1.29',
      { hostUsers: false },
      `warning ${POD}.hostUsers: Kubernetes 1.29 drops this field by default (needs the feature gate UserNamespacesSupport, or Kubernetes 1.33)`,
    ],
  ];
  for (const [name, minor, podSpec, want] of cases) {
    it(name, () => {
      expect(lines(checkEmbeddedTemplates(rollout({ podSpec }), { schema: bundledPodSchema(minor)! }))).to.deep.equal([
        want,
      ]);
    });
  }

  it('reports every problem, and can let unknown fields pass as warnings', () => {
    const podSpec = { ...app({ name: 'App' }), future: 1 };
    const problems = checkEmbeddedTemplates(rollout({ podSpec }), { schema, unknownFields: 'warning' });
    expect(problems.map(({ severity, code }) => `${severity} ${code}`)).to.deep.equal([
      'warning UnknownField',
      'error InvalidName',
    ]);
  });

  it("finds an Experiment's templates and a metric's Job", () => {
    const experiment = { kind: 'Experiment', spec: { templates: [{ template: podTemplate() }, { template: {} }] } };
    const analysis = {
      kind: 'AnalysisTemplate',
      spec: { metrics: [{ provider: { job: { spec: { template: podTemplate() } } } }] },
    };
    expect([experiment, analysis].flatMap((it) => lines(checkEmbeddedTemplates(it, { schema })))).to.deep.equal([
      'error spec.templates[1].template.spec: is required',
      'error spec.metrics[0].provider.job.spec.template.spec.restartPolicy: is required (write Never or OnFailure)',
    ]);
  });
});

describe('checkObjectStructure', () => {
  const cases: [name: string, object: unknown, want: string[]][] = [
    ['leaves the template to its own check', rollout({ podSpec: { future: 1 } }), []],
    ['takes null for a field left out', withValueAt(rollout(), ['spec', 'paused'], null), []],
    ["keeps a plugin's settings open", rollout({ steps: [{ plugin: { name: 'a', config: { any: [1] } } }] }), []],
    ['ignores other kinds', { kind: 'Service', what: 1 }, []],
    [
      'suggests a step',
      rollout({ steps: [{ setweight: 1 }] }),
      ['spec.strategy.canary.steps[0].setweight: unknown field (did you mean `setWeight`?)'],
    ],
    [
      'points into the template',
      rollout({ spec: { volumes: [] } }),
      ['spec.volumes: unknown field (belongs under `spec.template.spec`)'],
    ],
    ['names a missing field', rollout({ blueGreen: {} }), ['spec.strategy.blueGreen.activeService: is required']],
    [
      'checks times',
      rollout({ spec: { restartAt: 'now' } }),
      ['spec.restartAt: "now" is not a time (write it as 2026-01-31T12:00:00Z)'],
    ],
    [
      'checks metadata',
      withValueAt(rollout(), ['metadata', 'label'], {}),
      ['metadata.label: unknown field (did you mean `labels`?)'],
    ],
    [
      'closes an object without fields',
      rollout({ canary: { antiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { x: 1 } } } }),
      ['spec.strategy.canary.antiAffinity.requiredDuringSchedulingIgnoredDuringExecution.x: unknown field'],
    ],
  ];
  for (const [name, object, want] of cases) {
    it(name, () => expect(checkObjectStructure(object).map(describeProblem)).to.deep.equal(want));
  }
});

describe('podSchemaFrom', () => {
  it('reads OpenAPI v2, with its version', () => {
    const definitions = {
      'io.k8s.api.core.v1.PodTemplateSpec': {
        type: 'object',
        description: 'gone',
        properties: { size: { $ref: '#/definitions/io.k8s.resource.Quantity' } },
      },
    };
    expect(podSchemaFrom([{ info: { version: 'v1.35.0' }, definitions }])).to.deep.equal({
      kubernetes: '1.35',
      definitions: { PodTemplateSpec: { type: 'object', properties: { size: { format: 'quantity' } } } },
    });
  });

  it('reads a bundled file unchanged', () => expect(podSchemaFrom([schema])).to.deep.equal(schema));

  it('says what to save when there is no template', () =>
    expect(() => podSchemaFrom([{}])).to.throw(/kubectl get --raw/));
});
