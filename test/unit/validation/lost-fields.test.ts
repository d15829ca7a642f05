import { expect } from 'chai';
import { withValueAt } from '../../../controller/api/paths.ts';
import { describeProblem } from '../../../controller/api/problem.ts';
import { DEFAULT_SETTINGS, settingsFrom } from '../../../controller/api/settings.ts';
import { ApiError, type KubeClient } from '../../../controller/kube/client-interface.ts';
import { isRefusal } from '../../../controller/pods/template/dry-run.ts';
import { findLostFields } from '../../../controller/pods/template/lost-fields.ts';
import { TemplateChecker } from '../../../controller/pods/template/template-checker.ts';
import {
  judgeTemplate,
  lostPathsBetween,
  type JudgeOptions,
  type TemplateVerdict,
} from '../../../controller/pods/template/verdict.ts';
import { bundledPodSchema, newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';

const containers = (...items: object[]): object => ({ containers: items });
const app = { name: 'app', image: 'app' };
const spot = { key: 'spot', operator: 'Exists' };

describe('findLostFields', () => {
  const cases: [name: string, sent: object, stored: object, want: string[]][] = [
    [
      'ignores defaults',
      containers(app),
      { ...containers({ ...app, imagePullPolicy: 'Always' }), dnsPolicy: 'Default' },
      [],
    ],
    ['ignores omitted zero values', { hostNetwork: false, hostname: '', volumes: [], nodeSelector: {} }, {}, []],
    [
      'ignores a rewritten image and a container put first',
      containers(app),
      containers({ name: 'mesh' }, { ...app, image: 'mirror/app' }),
      [],
    ],
    [
      'ignores an unkeyed item put first',
      { tolerations: [{ ...spot, effect: 'NoSchedule' }] },
      { tolerations: [{ key: 'gpu' }, { ...spot, effect: 'NoSchedule' }] },
      [],
    ],
    [
      'matches repeated keys one by one',
      containers({ ...app, env: [{ name: 'A' }, { name: 'A', value: 'b' }] }),
      containers({ ...app, env: [{ name: 'A' }, { name: 'B' }, { name: 'A', value: 'b' }] }),
      [],
    ],
    ['finds an unknown field, even with a zero value', { hostNetwrok: false }, {}, ['unknown spec.hostNetwrok']],
    ['finds an unknown field named like a built-in', { constructor: 1 }, {}, ['unknown spec.constructor']],
    [
      'names a list item by its key',
      containers({ ...app, x: 1 }),
      containers({ name: 'mesh' }, app),
      ['unknown spec.containers[app].x'],
    ],
    ['suspects a gated zero value', { hostUsers: false }, {}, ['gate? spec.hostUsers']],
    [
      'finds a value that a gate reset',
      containers({ ...app, securityContext: { procMount: 'Unmasked' } }),
      containers({ ...app, securityContext: { procMount: 'Default' } }),
      ['gate spec.containers[app].securityContext.procMount'],
    ],
    [
      'blames the gate when it took all of a parent',
      containers({ ...app, lifecycle: { preStop: { sleep: { seconds: 1 } } } }),
      containers(app),
      ['gate spec.containers[app].lifecycle.preStop.sleep'],
    ],
    [
      'blames the gate for a volume and its mount, though indexes shift',
      {
        ...containers({
          ...app,
          volumeMounts: [
            { name: 'a', mountPath: '/a' },
            { name: 'b', mountPath: '/b' },
          ],
        }),
        volumes: [
          { name: 'a', image: { reference: 'a' } },
          { name: 'b', emptyDir: {} },
        ],
      },
      {
        ...containers({ ...app, volumeMounts: [{ name: 'b', mountPath: '/b' }] }),
        volumes: [{ name: 'b', emptyDir: {} }],
      },
      ['gate spec.containers[app].volumeMounts[/a]', 'gate spec.volumes[a].image'],
    ],
    ['blames admission for an ungated field', { hostNetwork: true }, {}, ['admission spec.hostNetwork']],
    [
      'blames admission for a whole sidecar',
      { initContainers: [{ ...app, restartPolicy: 'Always' }] },
      {},
      ['admission spec.initContainers[app]'],
    ],
    [
      'blames admission for an empty entry of a map',
      { nodeSelector: { 'a/b': '' } },
      {},
      ['admission spec.nodeSelector["a/b"]'],
    ],
    [
      'blames admission for a list of strings',
      containers({ ...app, args: ['a'] }),
      containers(app),
      ['admission spec.containers[app].args'],
    ],
  ];
  for (const [name, sent, stored, want] of cases) {
    it(name, () => {
      const lost = findLostFields('PodTemplateSpec', { spec: sent }, { spec: stored }, newestPodSchema().definitions);
      expect(lost.map(({ cause, unconfirmed, id }) => `${cause}${unconfirmed ? '?' : ''} ${id}`)).to.deep.equal(want);
    });
  }

  it("lists what another controller's ReplicaSet lacks", () => {
    const sent = { spec: { hostUsers: false, hostNetwork: false, future: 1 } };
    expect(lostPathsBetween(sent, { spec: {} })).to.deep.equal(['spec.hostUsers', 'spec.future']);
  });
});

describe('judgeTemplate', () => {
  const verdict: TemplateVerdict = {
    problems: [],
    lost: [
      { path: ['spec', 'a'], id: 'spec.a', cause: 'unknown' },
      { path: ['spec', 'b'], id: 'spec.b', cause: 'gate', hint: 'needs B' },
      { path: ['spec', 'c'], id: 'spec.c', cause: 'admission' },
    ],
  };
  const usual: JudgeOptions = { settings: DEFAULT_SETTINGS, alreadyLost: [], rolloutName: 'web', namespace: 'shop' };
  const cases: [name: string, options: Partial<JudgeOptions>, want: string][] = [
    ['refuses new losses, but not what admission removed', {}, 'error error warning'],
    ['only warns of what stable lost too', { alreadyLost: ['spec.a'] }, 'warning error warning'],
    ['only warns when told to', { settings: settingsFrom({ droppedFields: 'warn' }) }, 'warning warning warning'],
    ['only warns in compatibility mode', { settings: settingsFrom({ compat: 'argo' }) }, 'warning warning warning'],
  ];
  for (const [name, options, want] of cases) {
    it(name, () => {
      const { problems, lost } = judgeTemplate(verdict, { ...usual, ...options });
      expect(problems.map(({ severity }) => severity).join(' ')).to.equal(want);
      expect(lost).to.deep.equal(['spec.a', 'spec.b', 'spec.c']);
    });
  }

  it('lists 100 problems of very many, errors first', () => {
    const removed = Array.from({ length: 150 }, () => verdict.lost[2]!);
    const { problems } = judgeTemplate({ problems: [], lost: [...removed, verdict.lost[0]!] }, usual);
    expect(problems).to.have.length(101);
    expect(problems[0]).to.include({ severity: 'error', code: 'UnknownField' });
    expect(problems[100]).to.include({ severity: 'warning', message: 'has 51 more problems' });
  });

  it("gives the override once, for the owner's kind and path", () => {
    const { problems } = judgeTemplate(verdict, { ...usual, kind: 'experiment', path: ['t', 0] });
    expect(problems.slice(0, 2).map(describeProblem)).to.deep.equal([
      't[0].spec.a: the API server does not know this field, and would drop it',
      't[0].spec.b: the API server would drop this field (needs B; to go on without these fields: kubectl annotate experiment web -n shop outrider/dropped-fields=warn)',
    ]);
  });
});

describe('isRefusal', () => {
  const cases: [code: number, message: string, want: boolean][] = [
    [422, 'ReplicaSet.apps "a" is invalid', true],
    [403, 'admission webhook "a" denied the request: no', true],
    [403, 'exceeded quota: a', false],
    [403, 'User "a" cannot create resource "replicasets"', false],
    [409, 'already exists', false],
    [429, 'too many requests', false],
    [500, 'failed calling webhook "a"', false],
  ];
  for (const [code, message, want] of cases) {
    it(`${want ? 'takes' : 'retries'} ${code} ${message}`, () =>
      expect(isRefusal({ code, message, causes: [] })).to.equal(want));
  }
});

describe('TemplateChecker', () => {
  type Spec = Record<string, unknown>;

  /** A server of a release after the bundled ones, which has two new booleans. */
  function futureServer(store: (spec: Spec) => Spec = (spec) => spec) {
    const fields = ['definitions', 'PodSpec', 'properties'];
    const flag = { type: 'boolean' };
    const server = {
      version: 'v1.99.0',
      document: withValueAt(
        withValueAt(newestPodSchema(), [...fields, 'plain'], flag),
        [...fields, 'gated'],
        flag,
      ) as unknown,
      schemaReads: 0,
    };
    const client = {
      request: async ({ path }: { path: string }) => {
        if (path === '/version') return { body: { gitVersion: server.version } };
        server.schemaReads++;
        if (server.document instanceof Error) throw server.document;
        return { body: server.document };
      },
      dryRunCreate: async (_: unknown, body: { spec: { template: { spec: Spec } } }) => ({
        body: withValueAt(body, ['spec', 'template', 'spec'], store(body.spec.template.spec)),
        warnings: [],
      }),
    };
    return { server, checker: new TemplateChecker(client as unknown as KubeClient) };
  }

  it('tells a new field that is omitted from one that is gated, by sending the opposite', async () => {
    const { checker } = futureServer(({ plain }) => (plain === true ? { plain } : {}));
    const replicaSet = { metadata: { name: 'web' }, spec: { template: { spec: { plain: false, gated: false } } } };
    expect((await checker.checkReplicaSet(replicaSet)).lost).to.deep.equal([
      { path: ['spec', 'gated'], id: 'spec.gated', cause: 'gate', hint: 'its feature gate is probably off' },
    ]);
  });

  it('reads the schema once for each version of the server', async () => {
    const { server, checker } = futureServer();
    await Promise.all([checker.schema(), checker.schema()]);
    expect(server.schemaReads).to.equal(1);
    server.version = 'v1.100.0';
    expect((await checker.schema()).kubernetes).to.equal('1.100');
    expect(server.schemaReads).to.equal(2);
  });

  it('does not remember an outage, and uses the bundle where OpenAPI is hidden', async () => {
    const { server, checker } = futureServer();
    Object.assign(server, { version: 'v1.31.2', document: new ApiError(503, 'unavailable') });
    expect(await checker.schema().catch(String)).to.include('unavailable');
    server.document = new ApiError(403, 'forbidden');
    expect(await checker.schema()).to.equal(bundledPodSchema('1.31'));
  });
});
