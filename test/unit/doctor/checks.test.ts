import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { checkCrdProtection } from '../../../cli/commands/doctor/checks/crd-protection.ts';
import { checkFeatures } from '../../../cli/commands/doctor/checks/features.ts';
import { checkHandBack } from '../../../cli/commands/doctor/checks/hand-back.ts';
import { checkKubeUpgrade } from '../../../cli/commands/doctor/checks/kube-upgrade.ts';
import { checkLease } from '../../../cli/commands/doctor/checks/lease.ts';
import { checkLostFields } from '../../../cli/commands/doctor/checks/lost-fields.ts';
import { checkRestoredFields } from '../../../cli/commands/doctor/checks/restored-fields.ts';
import { shellWord } from '../../../cli/commands/doctor/checks/shell.ts';
import { checkTakeOver } from '../../../cli/commands/doctor/checks/take-over.ts';
import { parseArgoRelease } from '../../../cli/commands/doctor/cluster/argo-releases.ts';
import type { Facts, HelmRelease, Read } from '../../../cli/commands/doctor/cluster/facts.ts';
import type { Check } from '../../../cli/commands/doctor/cluster/finding.ts';
import { installationOf } from '../../../cli/commands/doctor/cluster/installations.ts';
import { permissionsFor } from '../../../cli/commands/doctor/cluster/permissions.ts';
import { examine, renderReport } from '../../../cli/commands/doctor/report.ts';
import { targetFor } from '../../../cli/commands/lint/choose-schema.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import type { Workload } from '../../../controller/api/objects.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { stepHash, templateDigest } from '../../../controller/pods/identity/hashes.ts';
import { newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { deployment, rollout, type RolloutOptions } from '../../support/builders.ts';

const read = <Value>(value: Value): Read<Value> => ({ ok: true, value });
const NONE = read([]);
const EMPTY: Facts = {
  now: 0,
  connection: [],
  rendered: [],
  defaultNamespace: 'shop',
  podSchema: read(newestPodSchema()),
  served: read(new Map()),
  workloads: new Map(),
  dryRuns: new Map(),
  releases: [],
  grants: [],
  ...{ crds: NONE, rollouts: NONE, replicaSets: NONE, pods: NONE, services: NONE, templates: NONE },
  ...{ clusterTemplates: NONE, runs: NONE, experiments: NONE, installations: NONE, leases: NONE, webhooks: NONE },
};
const codesOf = (check: Check, facts: Partial<Facts>): string[] =>
  check({ ...EMPTY, ...facts }).map(({ code }) => code);
const stored = (options: RolloutOptions, patch: object = {}): Rollout =>
  applyMergePatch(
    applyMergePatch(rollout({ proxy: false, ...options }), { metadata: { namespace: 'shop' } }),
    patch,
  ) as Rollout;

function installed(program: string, namespace: string, ...args: string[]) {
  const containers = [{ name: 'main', image: `example.test:5000/${program}:v1.2.3`, args }];
  return installationOf(
    applyMergePatch(deployment({ podSpec: { containers } }), { metadata: { namespace } }) as Workload,
  )!;
}

describe('doctor', () => {
  it('warns that ingress-nginx is retired', () => {
    const canary = { stableService: 'a', canaryService: 'b', trafficRouting: { nginx: { stableIngress: 'web' } } };
    const [finding, ...rest] = checkFeatures({ ...EMPTY, rollouts: read([stored({ canary })]) });
    expect([finding?.severity, finding?.code, rest]).to.deep.equal(['warning', 'RetiredRouter', []]);
  });

  describe('on CRDs that could be deleted', () => {
    const crd = (annotations: object = {}, labels: object = {}) =>
      applyMergePatch(
        { kind: 'CustomResourceDefinition', metadata: { name: 'rollouts.argoproj.io' } },
        { metadata: { annotations, labels } },
      );
    const keep = { 'helm.sh/resource-policy': 'keep' };
    const owned = { 'meta.helm.sh/release-name': 'old', 'meta.helm.sh/release-namespace': 'ops' };
    const tracked = { 'argocd.argoproj.io/tracking-id': 'x' };
    const flux = { 'kustomize.toolkit.fluxcd.io/name': 'x' };
    const cases: [name: string, live: ReturnType<typeof crd>, inRelease: object | undefined, want: string[]][] = [
      ['does not trust a live keep', crd({ ...owned, ...keep }), {}, ['HelmWouldDeleteCrds']],
      ["trusts a keep in the release's manifest", crd(owned), keep, []],
      ['sees a former owner that would delete them', crd(keep), {}, ['HelmWouldDeleteCrds']],
      ['sees a former owner that would revert them', crd(keep), keep, ['HelmWouldRevertCrds']],
      [
        'knows that keep does not stop an Argo CD prune',
        crd({ ...tracked, ...keep }),
        undefined,
        ['PruneWouldDeleteCrds'],
      ],
      [
        'accepts both sync options',
        crd({ ...tracked, 'argocd.argoproj.io/sync-options': 'Delete=false, Prune=false' }),
        undefined,
        [],
      ],
      [
        'does not vouch for an owner whose manifest it has not seen',
        crd({ ...owned, ...keep }),
        undefined,
        ['NotChecked'],
      ],
      [
        'vouches for our own after an uninstall',
        crd({ ...owned, ...keep }, { 'app.kubernetes.io/part-of': 'outrider' }),
        undefined,
        [],
      ],
      ['sees Flux', crd({}, flux), undefined, ['PruneWouldDeleteCrds']],
      ["accepts Flux's annotation", crd({ 'kustomize.toolkit.fluxcd.io/prune': 'disabled' }, flux), undefined, []],
    ];
    for (const [name, live, inRelease, want] of cases) {
      it(name, () => {
        const releases: HelmRelease[] = inRelease ? [{ name: 'old', namespace: 'ops', objects: [crd(inRelease)] }] : [];
        expect(codesOf(checkCrdProtection, { crds: read([live]), releases })).to.deep.equal(want);
      });
    }

    it('keeps the other sync options in its command', () => {
      const crds = read([crd({ ...tracked, 'argocd.argoproj.io/sync-options': 'Replace=true,Prune=confirm' })]);
      expect(checkCrdProtection({ ...EMPTY, crds, connection: ['--context=my prod'] })[0]?.commands).to.deep.equal([
        "kubectl '--context=my prod' annotate --overwrite crd rollouts.argoproj.io argocd.argoproj.io/sync-options=Prune=false,Delete=false,Replace=true",
      ]);
    });
  });

  describe('on two controllers', () => {
    const cases: [name: string, args: string[], rivals: boolean][] = [
      ['objects to two Leases', [], true],
      ['accepts a shared Lease', ['--leader-election-namespace', 'theirs'], false],
      ['objects to no election', ['--leader-election-namespace=theirs', '--leader-elect=false'], true],
      ['accepts an instance id', ['--instance-id=trial'], false],
    ];
    for (const [name, args, rivals] of cases) {
      it(name, () => {
        const installations = read([installed('outrider', 'ours', ...args), installed('argo-rollouts', 'theirs')]);
        expect(codesOf(checkLease, { installations }).includes('TwoControllers')).to.equal(rivals);
      });
    }

    const overlaps: [a: string, b: string, found?: string, said?: string][] = [
      ['tier=web', 'tier!=web'],
      ['tier=web,team=a', 'tier in (db,queue)'],
      ['tier', '!tier'],
      ['tier in (web,db)', 'tier notin (web,db),team'],
      ['tier=web', 'tier in (web,db)', 'problem', 'both write to shop/web'],
      ['tier=web', 'team=a', 'warning', 'a Rollout with the labels team=a,tier=web'],
      ['tier!=web', 'tier!=db', 'warning', 'a Rollout with no labels'],
      ['tier,tier!=web', 'tier!=other', 'warning', 'the labels tier=other-web-other'],
    ];
    for (const [a, b, found, said] of overlaps) {
      it(`finds ${found ? `a ${found}` : 'nothing'} in the shards ${a} and ${b}`, () => {
        const installations = read([a, b].map((it) => installed('outrider', 'ours', `--selector=${it}`)));
        const rollouts = read([stored({}, { metadata: { labels: { tier: 'web' } } })]);
        const findings = checkLease({ ...EMPTY, installations, rollouts }).filter(({ code }) => code !== 'NoLeader');
        expect(findings.map((it) => [it.code, it.severity])).to.deep.equal(found ? [['ShardsOverlap', found]] : []);
        if (said) expect(findings[0].message).to.contain(said);
      });
    }

    it('does not take an expired Lease for held', () => {
      const metadata = { namespace: 'ours', name: 'argo-rollouts-controller-lock' };
      const leases = read([
        { metadata, spec: { holderIdentity: 'x', renewTime: new Date(0).toISOString(), leaseDurationSeconds: 15 } },
      ]);
      const at = (now: number) =>
        codesOf(checkLease, { now, leases, installations: read([installed('outrider', 'ours')]) });
      expect([at(10_000), at(60_000)]).to.deep.equal([['LeaseHeldByOther'], ['NoLeader']]);
    });
  });

  describe('on a hand-back', () => {
    const steps = [{ analysis: { templates: [{ templateName: 't' }] } }];
    const midway = { currentPodHash: 'b', stableRS: 'a', currentStepHash: stepHash(steps, 'v1.9') };
    const limits = { containers: [{ name: 'app', image: 'app', resources: { limits: { cpu: '100mm' } } }] };
    const cases: [name: string, version: string, object: Rollout, want: string[]][] = [
      ['sees another step hash in mid-update', 'v1.8.3', stored({ steps }, { status: midway }), ['WouldReset']],
      ['accepts the same step hash', '1.9', stored({ steps }, { status: midway }), []],
      ['accepts another once promoted', 'v1.8.3', stored({ steps }, { status: { ...midway, stableRS: 'b' } }), []],
      ['sees a sidecar before v1.7', 'v1.6.6', stored({ proxy: 'v1' }), ['WouldPrune']],
      ['accepts a sidecar from v1.7', 'v1.7.0', stored({ proxy: 'v1' }), []],
      [
        "does not take the pod's restartPolicy for a sidecar's",
        'v1.6.6',
        stored({ podSpec: { restartPolicy: 'Always' } }),
        [],
      ],
      [
        'sees a pod field newer than every release',
        'v1.10.0-rc1',
        stored({ podSpec: { brandNew: 1 } }),
        ['WouldPrune'],
      ],
      ['sees a kstatus status', 'v1.9.1', stored({}, { status: { observedGeneration: 1 } }), ['WouldFailToRead']],
      ['sees a value that is no quantity', 'v1.9.1', stored({ podSpec: limits }), ['WouldFailToRead']],
    ];
    for (const [name, version, object, want] of cases) {
      it(name, () => {
        expect(codesOf(checkHandBack, { handBack: parseArgoRelease(version), rollouts: read([object]) })).to.deep.equal(
          want,
        );
      });
    }

    it('refuses a release that it does not know', () => {
      for (const text of ['v1.5.1', 'v1.11.0', 'latest'])
        expect(() => parseArgoRelease(text)).to.throw(/v1.6 to v1.10/);
    });
  });

  it('restores a field at its stored place when the list is in another order', () => {
    const [a, b] = [{ name: 'a' }, { name: 'b' }];
    const applied = JSON.stringify(stored({ podSpec: { initContainers: [{ ...a, restartPolicy: 'Always' }, b] } }));
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': applied };
    const [finding] = checkLostFields({
      ...EMPTY,
      rollouts: read([stored({ annotations, podSpec: { initContainers: [b, a] } })]),
    });
    expect(JSON.parse(finding!.commands![0]!.split("'")[1]!)).to.deep.equal([
      { op: 'test', path: '/spec/template/spec/initContainers/1/name', value: 'a' },
      { op: 'add', path: '/spec/template/spec/initContainers/1/restartPolicy', value: 'Always' },
    ]);
  });

  it('does not blame the manifest for a refusal that a lost field may have caused', () => {
    const applied = JSON.stringify(stored({ blueGreen: { activeService: 'web' } }));
    const sound = { ok: true, at: 0, value: { problems: [], lost: [] } } as const;
    const remedyFor = (annotations: Record<string, string>) => {
      const object = stored({ blueGreen: { previewReplicaCount: 1 }, annotations });
      const dryRuns = new Map([['', new Map([[`template/${templateDigest(object.spec.template!)}`, sound]])]]);
      return checkTakeOver({ ...EMPTY, dryRuns, rollouts: read([object]) })[0]?.remedy;
    };
    expect(remedyFor({})).to.match(/^Correct the manifest/);
    expect(remedyFor({ 'kubectl.kubernetes.io/last-applied-configuration': applied })).to.match(/^It has lost fields/);
  });

  it('does not pass a Rollout that it has no manifest for', () => {
    for (const check of [checkLostFields, checkRestoredFields]) {
      expect(codesOf(check, { rollouts: read([stored({})]) }), check.name).to.deep.equal(['NotChecked']);
    }
  });

  it("asks for a router's rights only where it is in use", () => {
    const routed = stored({ canary: { trafficRouting: { smi: {} } } });
    const asks = (...args: string[]) =>
      permissionsFor(installed('outrider', 'ours', ...args), [routed]).some(
        ({ resource }) => resource === 'trafficsplits',
      );
    expect([asks(), asks('--instance-id=other'), asks('--namespaced')]).to.deep.equal([true, false, false]);
  });

  it('judges the others beside a Rollout without a spec, and prints no escape sequence', () => {
    const plugins = { 'x\u001b[2J': {} };
    const rollouts = read([
      stored({ name: 'empty' }, { spec: null }),
      stored({ canary: { trafficRouting: { plugins } } }),
    ]);
    const text = renderReport(examine({ ...EMPTY, rollouts, handBack: parseArgoRelease('v1.9') })).join('\n');
    expect(text).to.contain('Rollout shop/empty').and.contain('it needs the Go plugin').and.not.contain('\u001b');
  });

  describe('on an upgrade of Kubernetes', () => {
    // Refused together from 1.33.
    const podSpec = { hostUsers: false, hostPID: true };
    const upgrade = (from: string, to: string, facts: Partial<Facts>): string[] =>
      checkKubeUpgrade({ ...EMPTY, podSchema: read(targetFor(from).podSchema), upgrade: targetFor(to), ...facts }).map(
        ({ severity, code, subject, items }) => [severity, code, subject, items?.[0]?.split(':')[0]].join(' ').trim(),
      );

    it('names what the upgrade breaks, and not what is wrong already', () => {
      const rollouts = read([
        stored({ podSpec }),
        stored({ name: 'fine' }),
        stored({ name: 'wrong', podSpec: { hostname: 'NOT_A_NAME' } }),
      ]);
      expect(upgrade('1.32', '1.34', { rollouts })).to.deep.equal([
        'problem WouldBreakOnUpgrade Rollout shop/web spec.template.spec.hostPID',
      ]);
      expect(upgrade('1.33', '1.34', { rollouts })).to.deep.equal([]);
    });

    it('finds a field and a volume type that 1.37 no longer has, and an address that it refuses', () => {
      const rollouts = read([
        stored({ name: 'git', podSpec: { volumes: [{ name: 'v', gitRepo: { repository: 'r' } }] } }),
        stored({ name: 'gang', podSpec: { workloadRef: { name: 'w', podGroup: 'g' } } }),
        stored({ podSpec: { hostAliases: [{ ip: '010.0.0.1', hostnames: ['db'] }] } }),
      ]);
      expect(upgrade('1.35', '1.37', { rollouts })).to.deep.equal([
        'problem WouldBreakOnUpgrade Rollout shop/git spec.template.spec.volumes[0].gitRepo',
        'problem WouldBreakOnUpgrade Rollout shop/gang spec.template.spec.workloadRef',
        'problem WouldBreakOnUpgrade Rollout shop/web spec.template.spec.hostAliases[0].ip',
      ]);
    });

    it("checks a workload's template, and says so if it may not read it", () => {
      const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
      const rollouts = read([stored({ spec: { template: null, workloadRef } }, { metadata: { uid: 'u' } })]);
      const on = (workload: Read<Workload>) =>
        upgrade('1.32', '1.34', { rollouts, workloads: new Map([['u', workload]]) });
      expect(on(read(deployment({ podSpec }) as Workload))).to.deep.equal([
        'problem WouldBreakOnUpgrade Rollout shop/web spec.template.spec.hostPID',
      ]);
      expect(on({ ok: false, why: 'forbidden' })).to.deep.equal(['unchecked NotChecked Rollout shop/web']);
    });

    it("checks a template's Job", () => {
      const spec = { ...podSpec, restartPolicy: 'Never', containers: [{ name: 'test', image: 'test:1' }] };
      const metrics = [{ name: 'smoke', provider: { job: { spec: { template: { spec } } } } }];
      const template = { apiVersion: 'argoproj.io/v1alpha1', kind: 'AnalysisTemplate', metadata: { name: 't' } };
      expect(upgrade('1.32', '1.34', { templates: read([{ ...template, spec: { metrics } }]) })).to.deep.equal([
        'problem WouldBreakOnUpgrade AnalysisTemplate t spec.metrics[0].provider.job.spec.template.spec.hostPID',
      ]);
    });

    it('gives no all-clear for a release that it does not know', () => {
      expect(upgrade('1.34', '1.99', {})).to.deep.equal(['unchecked NotChecked']);
    });
  });

  it('quotes words so that a shell reads them back', () => {
    const words = ['web', '', "it's", 'a b', '$(echo x)', '`echo x`', '*', '~', '=x', 'a;b', '{a,b}', '!1', '"\\'];
    const printed = execFileSync('sh', ['-c', `printf '%s\\n' ${words.map(shellWord).join(' ')}`], {
      encoding: 'utf8',
    });
    expect(printed.split('\n').slice(0, -1)).to.deep.equal(words);
  });
});
