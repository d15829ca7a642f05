// Lint and the dry run against the real API server's verdict.
import { expect } from 'chai';
import { valueAt } from '../../controller/api/paths.ts';
import { formatPath } from '../../controller/api/problem.ts';
import { canonicalQuantity } from '../../controller/api/quantity.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import { checkPodTemplate } from '../../controller/pods/template/check.ts';
import { findLostFields } from '../../controller/pods/template/lost-fields.ts';
import { TemplateChecker } from '../../controller/pods/template/template-checker.ts';
import { bundledPodSchema } from '../../controller/schema/bundled-schemas.ts';
import { DEPLOYMENTS, deployment, rollout, scenario, type Manifest, type TestNamespace } from '../support/index.ts';
import { mutatedCases, richTemplate, writtenCases } from '../support/pod-template-cases.ts';

const withTemplate = (object: Manifest, template: object): Manifest => ({
  ...object,
  spec: { ...(object.spec as object), template },
});

/** The template as a Deployment would store it, or undefined if the server refuses it. */
async function storedByDeployment(ns: TestNamespace, template: object): Promise<unknown> {
  try {
    const { body } = await ns.client.request({
      method: 'POST',
      path: `/apis/apps/v1/namespaces/${ns.name}/${DEPLOYMENTS.plural}`,
      query: { dryRun: 'All', fieldValidation: 'Strict' },
      body: withTemplate(deployment(), template),
    });
    return valueAt(body, ['spec', 'template']);
  } catch (error) {
    if (hasCode(error, 400, 422)) return undefined;
    throw error;
  }
}

async function inBatches<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += 8) {
    results.push(...(await Promise.all(items.slice(start, start + 8).map(work))));
  }
  return results;
}

describe('the pod rules', () => {
  for (const minor of ['1.34', '1.29'] as const) {
    const options = { minor, controller: false };
    const schema = bundledPodSchema(minor)!;

    scenario(`lint agrees with ${minor} on each template in a Deployment`, options, async (ns) => {
      const cases = [{ name: 'rich', template: richTemplate() }, ...writtenCases(), ...mutatedCases()];
      const items = cases.map(({ template }, index) =>
        withTemplate({ ...rollout(), metadata: { name: `case-${index}` } }, template),
      );
      const linted = await ns.run(['outrider', 'lint', '-f', '-', '-o', 'json', '--kube-version', minor], {
        input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      });
      const { problems } = JSON.parse(linted.stdout) as { problems: Record<string, string>[] };
      const stored = await inBatches(cases, ({ template }) => storedByDeployment(ns, template));

      const disagreements = cases.filter(({ template }, index) => {
        const found = problems.filter(({ name }) => name === `case-${index}`);
        const failed = found.some(({ severity }) => severity === 'error');
        // Lint cannot see feature gates, so it only warns of a field whose gate is off by default.
        if (stored[index] === undefined) return !failed && !found.some(({ code }) => code === 'GatedField');
        return failed && findLostFields('PodTemplateSpec', template, stored[index], schema.definitions).length === 0;
      });
      expect(disagreements.map(({ name }) => name)).to.deep.equal([]);
      expect(stored.filter((it) => it === undefined)).to.have.length.above(300);
      expect(stored.filter((it) => it !== undefined)).to.have.length.above(300);
    });

    scenario(`${minor} drops by a gate exactly what lint warns of`, options, async (ns) => {
      const checker = new TemplateChecker(ns.client);
      const cases = [{ name: 'rich', template: richTemplate() }, ...writtenCases()];
      const valid = cases.filter(({ template }) =>
        checkPodTemplate(template, [], { schema }).every(({ severity }) => severity === 'warning'),
      );
      const verdicts = await inBatches(valid, ({ template }) =>
        checker.checkReplicaSet(
          withTemplate({ ...deployment(), metadata: { name: 'web', namespace: ns.name } }, template),
        ),
      );
      const paths = (found: readonly { path: readonly (string | number)[] }[]) =>
        found.map(({ path }) => formatPath(path)).sort();

      valid.forEach(({ name, template }, index) => {
        const { lost, problems } = verdicts[index]!;
        const dropped = [...lost, ...problems.filter(({ severity }) => severity === 'error')];
        expect(paths(dropped), name).to.deep.equal(paths(checkPodTemplate(template, [], { schema })));
      });
      expect(verdicts.filter(({ lost }) => lost.length > 0)).to.have.length.above(4);
    });

    scenario(`the bundled schema is the one that ${minor} serves`, options, async (ns) => {
      const served = await new TemplateChecker(ns.client).schema();
      expect(served.kubernetes).to.equal(minor);
      expect(served.definitions).to.include.keys('PodTemplateSpec', 'JobSpec');
      expect(schema.definitions).to.deep.include(served.definitions);
    });
  }

  scenario('quantities are printed as the API server prints them', { controller: false }, async (ns) => {
    const numbers = [
      '0',
      '1',
      '+1',
      '01',
      '1.',
      '.5',
      '0.15',
      '1.5',
      '1.500',
      '8',
      '1000',
      '1024',
      '2000',
      '0.0000000001',
    ];
    const suffixes = [
      '',
      'n',
      'u',
      'm',
      'k',
      'M',
      'G',
      'P',
      'Ki',
      'Mi',
      'Gi',
      'Ti',
      'Pi',
      'Ei',
      'e3',
      'E2',
      'e-4',
      'e+0',
    ];
    const written = [
      ...numbers.flatMap((it) => suffixes.map((suffix) => it + suffix)),
      0.5,
      2,
      1e21,
      1e-7,
      ' 1Gi ',
      'm',
    ];
    const volumes = written.map((sizeLimit, index) => ({ name: `v${index}`, emptyDir: { sizeLimit } }));
    const template = {
      metadata: { labels: { app: 'web' } },
      spec: { containers: [{ name: 'a', image: 'a' }], volumes },
    };

    const stored = await storedByDeployment(ns, template);
    expect(written.map((it) => [it, canonicalQuantity(it)])).to.deep.equal(
      written.map((it, index) => [it, valueAt(stored, ['spec', 'volumes', index, 'emptyDir', 'sizeLimit'])]),
    );
  });
});
