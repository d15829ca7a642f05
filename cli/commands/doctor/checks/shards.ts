// Shards whose selectors overlap. Each has a Lease of its own, so both would write to a Rollout that both select.
import { parseLabelSelector } from '../../../../controller/api/label-selector.ts';
import type { StringMap } from '../../../../controller/api/objects.ts';
import { formatSelector, selectorMatches } from '../../../../controller/api/selector.ts';
import type { LabelSelector } from '../../../../controller/api/types.ts';
import { type Facts, orNone } from '../cluster/facts.ts';
import { type Finding, listed, nameOf } from '../cluster/finding.ts';
import { describeInstallation, type Installation, serves } from '../cluster/installations.ts';

/** Labels that satisfy every term, if any can. The terms of one key have no bearing on those of another. */
function labelsMatching({ matchExpressions: terms = [] }: LabelSelector): StringMap | undefined {
  const labels: Record<string, string> = {};
  for (const key of new Set(terms.map((term) => term.key ?? ''))) {
    const own = terms.filter((term) => term.key === key);
    const named = own.flatMap(({ values }) => values ?? []);
    const unnamed = ['other', ...named].join('-');
    const choices = [{}, ...[...named, unnamed].map((value) => ({ [key]: value }))];
    const choice = choices.find((it) => selectorMatches({ matchExpressions: own }, it));
    if (choice === undefined) return undefined;
    Object.assign(labels, choice);
  }
  return labels;
}

/** For two controllers that have selectors, and that would otherwise serve the same Rollouts. */
export function shardOverlap(facts: Facts, a: Installation, b: Installation): Finding[] {
  const both = {
    matchExpressions: [a, b].flatMap((it) => parseLabelSelector(it.selector ?? '').matchExpressions ?? []),
  };
  const example = labelsMatching(both);
  if (example === undefined) return [];
  const items = orNone(facts.rollouts)
    .filter((it) => serves(a, it) && serves(b, it) && selectorMatches(both, it.metadata.labels))
    .map(nameOf);
  const shards = [a, b].map((it) => `${describeInstallation(it)} with --selector '${it.selector}'`).join(' and ');
  const about = {
    code: 'ShardsOverlap',
    remedy: 'Make the selectors exclude each other, as tier=web and tier!=web do.',
  };
  if (items.length > 0)
    return [{ ...about, severity: 'problem', items, message: `${shards} both write to ${listed(items)}` }];
  const labels = formatSelector({ matchLabels: example });
  const message = `${shards} would both write to a Rollout with ${labels ? `the labels ${labels}` : 'no labels'}`;
  return [{ ...about, severity: 'warning', message }];
}
