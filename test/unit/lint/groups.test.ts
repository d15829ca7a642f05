import { expect } from 'chai';
import { targetFor } from '../../../cli/commands/lint/choose-schema.ts';
import { lintApplication } from '../../../cli/commands/lint/lint-application.ts';
import { parseManifests } from '../../../cli/manifests/parse.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { toYaml } from '../../../controller/languages/yaml/write.ts';
import { rollout } from '../../support/builders.ts';

function lint(files: Record<string, object[]>, context = {}): string[] {
  const manifests = Object.entries(files).flatMap(
    ([file, objects]) => parseManifests(objects.map((it) => toYaml(it)).join('---\n'), file).manifests,
  );
  const { findings } = lintApplication({ manifests, problems: [] }, [targetFor('1.34')], {
    settings: DEFAULT_SETTINGS,
    ...context,
  });
  return findings.map(({ object, severity, code }) => `${object.name} ${severity} ${code}`);
}

const member = (name, after?, group = 'shop') =>
  rollout({
    name,
    annotations: { ...(group && { 'outrider/group': group }), ...(after && { 'outrider/after': after }) },
  });

describe('lint of a group', function () {
  this.timeout(60_000);
  const unknown = ['site error UnknownMember'];
  const cases = [
    ['passes an order', { a: [member('api'), member('db'), member('site', 'api, db')] }, []],
    ['passes a member alone, whose predecessor may be on the cluster', { a: [member('site', 'api')] }, []],
    ['refuses that if the files are complete', { a: [member('site', 'api')] }, unknown, { complete: true }],
    ['refuses a name that the members in its file lack', { a: [member('api'), member('site', 'orders')] }, unknown],
    ['refuses a misspelt name', { a: [member('orders')], b: [member('site', 'ordres')] }, unknown],
    ['refuses a Rollout of another group', { a: [member('api', '', 'other')], b: [member('site', 'api')] }, unknown],
    [
      'refuses each member of a cycle, and none that only follows it',
      { a: [member('api', 'db'), member('site', 'api')], b: [member('db', 'api')] },
      ['api error GroupCycle', 'db error GroupCycle'],
    ],
    ['refuses a member that comes after itself', { a: [member('api', 'api')] }, ['api error GroupCycle']],
    [
      'keeps overlays apart',
      { 'x/a': [member('api', 'db'), member('db')], 'y/a': [member('api'), member('db', 'api')] },
      [],
    ],
    ['refuses an order without a group', { a: [member('site', 'api', '')] }, ['site error MissingGroup']],
    ['refuses a name with a space', { a: [member('api', '', 'my shop')] }, ['api error InvalidName']],
    ['reports a list as the wrong type', { a: [member('site', ['api'])] }, ['site error WrongType']],
    [
      'reports a number as the wrong type',
      { a: [member('site', 5, 7)] },
      ['site error WrongType', 'site error WrongType'],
    ],
  ];
  for (const [name, files, findings, context] of cases)
    it(name, () => expect(lint(files, context)).to.deep.equal(findings));
});
