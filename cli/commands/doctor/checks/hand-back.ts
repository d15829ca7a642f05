// What a release of Argo Rollouts would reset, prune or fail to read.
import { isFinal } from '../../../../controller/analysis/phase.ts';
import { HASH_LABEL, INSTANCE_ID_LABEL } from '../../../../controller/api/keys.ts';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import { type Path, valueAt } from '../../../../controller/api/paths.ts';
import { formatPath, type Problem } from '../../../../controller/api/problem.ts';
import { ROLLOUTS } from '../../../../controller/api/resources.ts';
import { ANNOTATION_SETTINGS, SETTING_PREFIX } from '../../../../controller/api/settings.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { trimObject } from '../../../../controller/engine/trim.ts';
import { podTemplateHash, stepHash } from '../../../../controller/pods/identity/hashes.ts';
import { templatesEqual } from '../../../../controller/pods/identity/template-equality.ts';
import { checkEmbeddedTemplates } from '../../../../controller/pods/template/check.ts';
import { bundledPodSchema, newestPodSchema } from '../../../../controller/schema/bundled-schemas.ts';
import { membersOf } from '../../../../controller/schema/template-fields.ts';
import { GATEWAY_PLUGIN } from '../../../../controller/traffic/routers/gateway/settings.ts';
import { type ArgoRelease, fieldsUnknownTo } from '../cluster/argo-releases.ts';
import { type Facts, need, orNone } from '../cluster/facts.ts';
import { crdName, type Finding, forEachObject, listed, subjectOf } from '../cluster/finding.ts';
import { isOutrider } from '../cluster/installations.ts';
import { workloadOf } from '../cluster/preview.ts';
import { cached, ownedBy } from '../cluster/sources.ts';
import { stillVersioned } from './config.ts';
import { command, kubectl } from './shell.ts';

type HandBackFinding = Omit<Finding, 'subject'>;

/** The Kubernetes release whose pod fields the newest Argo Rollouts knows. */
const NEWEST_KNOWN = '1.34';

function templateProblems(object: KubeObject): Problem[] {
  return checkEmbeddedTemplates(object, { schema: bundledPodSchema(NEWEST_KNOWN) ?? newestPodSchema() });
}

function unknownFields(object: KubeObject, release: ArgoRelease): HandBackFinding[] {
  const ends = fieldsUnknownTo(release);
  const visit = (value: unknown, path: Path, words: string): Path[] =>
    ends.some((end) => words.endsWith(end))
      ? [path]
      : membersOf(value).flatMap(([key, member]) =>
          visit(member, [...path, key], typeof key === 'number' ? words : `${words}.${key}`),
        );
  const newer = templateProblems(object).filter(({ code }) => code === 'UnknownField');
  const paths = [
    ...visit(valueAt(object, ['spec']), ['spec'], `.${object.kind}.spec`),
    ...newer.map(({ path }) => path),
  ];
  if (paths.length === 0) return [];
  const items = paths.map(formatPath);
  const message = `${release.name} does not know ${listed(items)}, and would drop this`;
  const remedy = 'Hand back to a newer release, or first release a version without it.';
  return [{ severity: 'problem', code: 'WouldPrune', message, items, remedy }];
}

function unreadableValues(object: KubeObject, release: ArgoRelease): HandBackFinding[] {
  const items = templateProblems(object)
    .filter(({ code }) => code === 'InvalidQuantity' || code === 'WrongType')
    .map(({ path }) => formatPath(path));
  if (items.length === 0) return [];
  const message = `${release.name} cannot decode ${listed(items)}`;
  return [
    { severity: 'problem', code: 'WouldFailToRead', message, items, remedy: 'Correct it: outrider lint says how.' },
  ];
}

function kstatus(facts: Facts, { metadata, status }: Rollout, release: ArgoRelease): HandBackFinding[] {
  if (typeof status?.observedGeneration !== 'number') return [];
  const target = [crdName(ROLLOUTS), metadata.name, '-n', metadata.namespace ?? ''];
  return [
    {
      severity: 'problem',
      code: 'WouldFailToRead',
      message: `${release.name} cannot decode status.observedGeneration, which the kstatus convention writes as an integer`,
      remedy: 'While Outrider still runs, set statusConvention=argo in its chart, or:',
      commands: [kubectl(facts, 'annotate', '--overwrite', ...target, `${SETTING_PREFIX}status-convention=argo`)],
    },
  ];
}

function resets(facts: Facts, rollout: Rollout, { name, dialect }: ArgoRelease): HandBackFinding[] {
  const { spec, status = {} } = rollout;
  const verdicts: HandBackFinding[] = [];
  const canary = spec.strategy?.canary;
  if (
    canary &&
    status.currentPodHash !== status.stableRS &&
    status.currentStepHash !== stepHash(canary.steps, dialect)
  ) {
    const message = `${name} hashes its steps differently, and would start the ${status.abort ? 'aborted ' : ''}update again from step 0`;
    verdicts.push({ severity: 'problem', code: 'WouldReset', message, remedy: 'Finish or undo the update first.' });
  }

  const workload = workloadOf(facts, rollout);
  const template = workload?.spec?.template ?? workload?.template ?? spec.template;
  const current = ownedBy(rollout, need(facts.replicaSets)).find(
    ({ metadata }) => metadata.labels?.[HASH_LABEL] === status.currentPodHash,
  );
  if (!template || !current || podTemplateHash(template, dialect, status.collisionCount) === status.currentPodHash) {
    return verdicts;
  }
  const equal = templatesEqual(rollout, template, cached(current), 'none');
  const then = equal
    ? 'It should find it by its template, and replaces the pods if not'
    : 'Its template differs too, so it would replace the pods';
  verdicts.push({
    severity: equal ? 'warning' : 'problem',
    code: 'WouldMissReplicaSet',
    message: `${name} would not find ${current.metadata.name} by its hash. ${then}`,
    remedy: `To be sure, run Outrider with --hash-dialect=${dialect}, and hand back after this Rollout's next release.`,
  });
  return verdicts;
}

function leftBehind(facts: Facts, { metadata, spec }: Rollout, { name }: ArgoRelease): HandBackFinding[] {
  const verdicts: HandBackFinding[] = [];
  const items = ANNOTATION_SETTINGS.map((it) => SETTING_PREFIX + it.name).filter((key) => metadata.annotations?.[key]);
  if (items.length > 0) {
    const message = `${name} ignores ${listed(items)}`;
    verdicts.push({ severity: 'note', code: 'SettingsIgnored', message, items, remedy: 'They can stay.' });
  }
  if (spec.strategy?.canary?.trafficRouting?.plugins?.[GATEWAY_PLUGIN] !== undefined) {
    const message = `${name} needs the plugin ${GATEWAY_PLUGIN}, which Outrider has built in`;
    verdicts.push({ severity: 'warning', code: 'PluginNeeded', message, remedy: 'See that it is installed.' });
  }
  const id = metadata.labels?.[INSTANCE_ID_LABEL];
  const owners = orNone(facts.installations).filter(({ instanceId }) => instanceId === id);
  if (id !== undefined && owners.length > 0 && owners.every(isOutrider)) {
    verdicts.push({
      severity: 'warning',
      code: 'StillAdopted',
      message: `it has Outrider's instance id, so ${name} would pass it over`,
      remedy: 'Release it:',
      commands: [
        command('outrider', facts, 'release', metadata.name, '-n', metadata.namespace ?? '', `--instance-id=${id}`),
      ],
    });
  }
  return verdicts;
}

export function checkHandBack(facts: Facts): Finding[] {
  const release = facts.handBack;
  if (release === undefined) return [];
  const unfinished = [...need(facts.runs), ...need(facts.experiments)].filter(({ status }) => !isFinal(status?.phase));
  const objects: KubeObject[] = [
    ...need(facts.rollouts),
    ...need(facts.templates),
    ...need(facts.clusterTemplates),
    ...unfinished,
  ];
  return forEachObject(objects, (stored) => {
    const object = trimObject(stored, undefined);
    const verdicts = [...unreadableValues(object, release), ...unknownFields(object, release)];
    if (object.kind === ROLLOUTS.kind) {
      const rollout = object as Rollout;
      const workload = workloadOf(facts, rollout);
      const template = workload?.spec?.template ?? workload?.template;
      if (template !== undefined)
        verdicts.push(...unknownFields({ ...rollout, spec: { template } } as Rollout, release));
      // The release that ends versioning changes the hashes, so those are judged after it.
      const versioned = stillVersioned(facts, rollout);
      const judges = versioned.length > 0 ? [kstatus, leftBehind] : [kstatus, resets, leftBehind];
      verdicts.push(...versioned, ...judges.flatMap((judge) => judge(facts, rollout, release)));
    }
    return verdicts.map((verdict) => ({ ...verdict, subject: subjectOf(object) }));
  });
}
