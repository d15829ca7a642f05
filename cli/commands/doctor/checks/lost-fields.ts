// Rollouts that lack fields of the manifests they came from.
import { type Path, valueAt } from '../../../../controller/api/paths.ts';
import { ROLLOUTS } from '../../../../controller/api/resources.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { trimObject } from '../../../../controller/engine/trim.ts';
import { type Gap, pathsOf } from '../../../../controller/pods/template/manifest-gaps.ts';
import { frozenReason } from '../../../../controller/rollout/controller/frozen.ts';
import { compareWithServed } from '../../../../controller/schema/crd-skew.ts';
import { type Facts, need, orNone } from '../cluster/facts.ts';
import { crdName, type Finding, forEachObject, listed, nameOf, subjectOf, unchecked } from '../cluster/finding.ts';
import {
  helmOwnerOf,
  isManifestOf,
  isUntraceable,
  lossesFrom,
  ownedBy,
  type Source,
  sourceOf,
} from '../cluster/sources.ts';
import { crdRemedy } from './crds.ts';
import { kubectl } from './shell.ts';

const pointer = (path: Path): string =>
  path.map((segment) => `/${String(segment).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

/** It adds the fields and nothing else, so a later image or scale stays. It fails if a list item has moved since. */
function restoreCommand(facts: Facts, rollout: Rollout, { manager }: Source, gaps: readonly Gap[]): string {
  const guards = new Map<string, unknown>();
  for (const { storedPath } of gaps) {
    for (const [depth, segment] of storedPath.entries()) {
      if (typeof segment !== 'number') continue;
      const item = storedPath.slice(0, depth + 1);
      const guard = valueAt(rollout, [...item, 'name']) === undefined ? item : [...item, 'name'];
      guards.set(pointer(guard), valueAt(rollout, guard));
    }
  }
  const patch = [
    ...[...guards].map(([path, value]) => ({ op: 'test', path, value })),
    ...gaps.map(({ storedPath, value }) => ({ op: 'add', path: pointer(storedPath), value })),
  ];
  const { name, namespace = '' } = rollout.metadata;
  const as = manager === undefined ? [] : [`--field-manager=${manager}`];
  return kubectl(
    facts,
    'patch',
    crdName(ROLLOUTS),
    name,
    '-n',
    namespace,
    ...as,
    '--type=json',
    '-p',
    JSON.stringify(patch),
  );
}

function comparedWith(facts: Facts, rollout: Rollout, source: Source): Finding[] {
  const { pruned = [], unexplained = [], removed = [] } = lossesFrom(facts, rollout, source) ?? {};
  const finding = (
    gaps: readonly Gap[],
    why: string,
    rest: Pick<Finding, 'severity' | 'code' | 'remedy'>,
  ): Finding[] => {
    if (gaps.length === 0) return [];
    const items = pathsOf(gaps);
    const message = `it lacks ${listed(items)} of ${source.name}: ${why}`;
    return [
      {
        ...rest,
        subject: subjectOf(rollout),
        message,
        items,
        commands: [restoreCommand(facts, rollout, source, gaps)],
      },
    ];
  };
  return [
    ...finding(pruned, 'the CRD prunes this', {
      severity: 'problem',
      code: 'FieldsPruned',
      remedy: 'Fix the CRD first, or correct the manifest if the field is misspelt. Then restore it:',
    }),
    ...finding(unexplained, 'an earlier CRD pruned this, or an edit removed it', {
      severity: 'problem',
      code: 'FieldsMissing',
      remedy: 'If it is meant to be gone, remove it from the manifest. Otherwise restore it:',
    }),
    ...finding(removed, 'it was removed later, as by an edit or an undo', {
      severity: 'warning',
      code: 'FieldsRemoved',
      remedy: 'Bring the manifest up to date, or restore it:',
    }),
  ];
}

/** Needs no manifest: the template is no longer the one that Outrider ran at this generation. */
function frozenFindings(facts: Facts, rollout: Rollout, suspect: boolean): Finding[] {
  const owned = ownedBy(rollout, orNone(facts.replicaSets));
  if (!suspect || frozenReason(trimObject(rollout, undefined), owned, { suspect }) === undefined) return [];
  const message = 'an old CRD hides fields of its template. They are still stored, but any write to it would lose them';
  return [{ severity: 'problem', code: 'RolloutFrozen', subject: subjectOf(rollout), message, ...crdRemedy(facts) }];
}

function notCompared(message: string, items: readonly string[], remedy: string): Finding[] {
  return items.length === 0 ? [] : [{ ...unchecked(`${message}: ${listed(items)}`), items, remedy }];
}

export function checkLostFields(facts: Facts): Finding[] {
  const rollouts = need(facts.rollouts);
  const served = need(facts.served).get(ROLLOUTS.kind);
  const prunes = served !== undefined && compareWithServed(ROLLOUTS, served).closed;
  const withoutSource: Rollout[] = [];
  const findings = forEachObject(rollouts, (rollout) => {
    const source = sourceOf(facts, rollout);
    if (isUntraceable(facts, rollout)) withoutSource.push(rollout);
    return [...frozenFindings(facts, rollout, prunes), ...(source ? comparedWith(facts, rollout, source) : [])];
  });

  const hidden =
    facts.releasesUnread !== undefined && withoutSource.some(helmOwnerOf) ? ` (${facts.releasesUnread})` : '';
  const strays = facts.rendered
    .filter(({ object }) => object.kind === ROLLOUTS.kind)
    .filter(({ object }) => !rollouts.some((it) => isManifestOf(it, object, facts.defaultNamespace)))
    .map(({ object, file }) => `${String(valueAt(object, ['metadata', 'name']))} in ${file}`);
  return [
    ...findings,
    ...notCompared(
      `no manifest was found${hidden} for these Rollouts`,
      withoutSource.map(nameOf),
      'Pass the rendered manifests with -f.',
    ),
    ...notCompared('these Rollouts were not found in the cluster', strays, 'Name their namespace with -n.'),
  ];
}
