// Deleting a CRD deletes every Rollout and its pods. This finds the tools that could delete one as a side effect.
import { type KubeObject, managedFieldsOf } from '../../../../controller/api/objects.ts';
import { type Facts, type HelmRelease, need } from '../cluster/facts.ts';
import { type Finding, listed, unchecked } from '../cluster/finding.ts';
import { helmOwnerOf } from '../cluster/sources.ts';
import { kubectl } from './shell.ts';

const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';
const WITH_PODS = 'and with them every Rollout and its pods';

const namesOf = (crds: readonly KubeObject[]): string[] => crds.map(({ metadata }) => metadata.name);
const isKept = ({ metadata }: KubeObject): boolean => metadata.annotations?.['helm.sh/resource-policy'] === 'keep';

function helmFindings({ namespace, name, objects }: HelmRelease, crds: readonly KubeObject[]): Finding[] {
  const release = `${namespace}/${name}`;
  const live = new Map(crds.map((crd) => [crd.metadata.name, crd]));
  const held = objects.filter(({ kind, metadata }) => kind === 'CustomResourceDefinition' && live.has(metadata.name));
  const exposed = namesOf(held.filter((crd) => !isKept(crd)));
  const taken = namesOf(held).filter((it) =>
    crds.some((crd) => crd.metadata.name === it && helmOwnerOf(crd) !== release),
  );
  const subject = `Helm release ${release}`;
  if (exposed.length > 0) {
    const message = `helm uninstall would delete ${listed(exposed)}, ${WITH_PODS}`;
    const remedy =
      'Upgrade it, at its present chart version, with keepCRDs=true. Helm goes by its own manifest, so annotating the CRDs is not enough.';
    return [{ severity: 'problem', code: 'HelmWouldDeleteCrds', subject, message, items: exposed, remedy }];
  }
  if (taken.length === 0) return [];
  const message = `it no longer owns ${listed(taken)}, but an upgrade or a rollback of it would put its own back`;
  const remedy = 'Upgrade it with installCRDs=false, or uninstall it. Either keeps the CRDs.';
  return [{ severity: 'warning', code: 'HelmWouldRevertCrds', subject, message, items: taken, remedy }];
}

/** Helm may keep a release in a ConfigMap or in SQL. Every manifest of our own CRDs says to keep them. */
function unseenOwners(releases: readonly HelmRelease[], crds: readonly KubeObject[]): Finding[] {
  const held = new Set(releases.flatMap(({ objects }) => namesOf(objects)));
  const unseen = crds.filter(
    ({ metadata }) => !held.has(metadata.name) && metadata.labels?.['app.kubernetes.io/part-of'] !== 'outrider',
  );
  return [...new Set(unseen.flatMap((crd) => helmOwnerOf(crd) ?? []))].map((release) => ({
    ...unchecked(
      'the CRDs name it as their owner, but no release that is kept in a Secret holds them',
      `Helm release ${release}`,
    ),
    remedy: 'If it still exists, see that helm get manifest shows no CRD without helm.sh/resource-policy: keep.',
  }));
}

const syncOptionsOf = ({ metadata }: KubeObject): string[] =>
  (metadata.annotations?.[SYNC_OPTIONS] ?? '').split(',').flatMap((option) => option.trim() || []);

function exposedToArgoCd(crd: KubeObject): boolean {
  const { labels = {}, annotations = {} } = crd.metadata;
  const tracked =
    'argocd.argoproj.io/tracking-id' in annotations ||
    'argocd.argoproj.io/instance' in labels ||
    // Argo CD's older way of tracking. Helm charts set this label too.
    ('app.kubernetes.io/instance' in labels && helmOwnerOf(crd) === undefined) ||
    managedFieldsOf(crd).some(({ manager }) => manager?.startsWith('argocd'));
  const options = syncOptionsOf(crd);
  return tracked && !(options.includes('Prune=false') && (options.includes('Delete=false') || isKept(crd)));
}

function exposedToFlux({ metadata: { labels = {}, annotations = {} } }: KubeObject): boolean {
  return (
    'kustomize.toolkit.fluxcd.io/name' in labels && ![labels, annotations].some((it) => it[FLUX_PRUNE] === 'disabled')
  );
}

function gitOpsFindings(
  facts: Facts,
  tool: string,
  crds: KubeObject[],
  annotation: (crd: KubeObject) => string,
): Finding[] {
  if (crds.length === 0) return [];
  return [
    {
      severity: 'problem',
      code: 'PruneWouldDeleteCrds',
      subject: tool,
      message: `a prune would delete ${listed(namesOf(crds))}, ${WITH_PODS}`,
      items: namesOf(crds),
      remedy: 'Annotate them now, and in Git too, or a sync may remove the annotation.',
      commands: crds.map((crd) => kubectl(facts, 'annotate', '--overwrite', 'crd', crd.metadata.name, annotation(crd))),
    },
  ];
}

export function checkCrdProtection(facts: Facts): Finding[] {
  const crds = need(facts.crds);
  const protectedOptions = (crd: KubeObject): string => {
    const others = syncOptionsOf(crd).filter((option) => !/^(Prune|Delete)=/.test(option));
    return `${SYNC_OPTIONS}=${['Prune=false', 'Delete=false', ...others].join(',')}`;
  };
  return [
    ...facts.releases.flatMap((release) => helmFindings(release, crds)),
    ...gitOpsFindings(facts, 'Argo CD', crds.filter(exposedToArgoCd), protectedOptions),
    ...gitOpsFindings(facts, 'Flux', crds.filter(exposedToFlux), () => `${FLUX_PRUNE}=disabled`),
    ...(facts.releasesUnread === undefined
      ? unseenOwners(facts.releases, crds)
      : [unchecked(facts.releasesUnread, 'Helm releases')]),
  ];
}
