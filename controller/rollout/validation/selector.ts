import { HASH_LABEL } from '../../api/keys.ts';
import type { StringMap } from '../../api/objects.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { formatSelector, selectorMatches } from '../../api/selector.ts';
import type { LabelSelector } from '../../api/types.ts';
import { labelKeyFault, labelValueFault } from '../../validation/names.ts';
import { refusal, stricter } from '../../validation/rule.ts';
import { showValue } from '../../validation/suggest.ts';

const SELECTOR: Path = ['spec', 'selector'];
const WITH_VALUES = ['In', 'NotIn'];
const WITHOUT_VALUES = ['Exists', 'DoesNotExist'];

export function* selectorProblems(selector: LabelSelector | undefined): Generator<Problem> {
  const hint = "add `matchLabels` with the pod template's labels";
  if (selector == null) {
    yield refusal('MissingField', SELECTOR, "Rollout has missing field '.spec.selector'", hint);
    return;
  }
  const labels = Object.entries(selector.matchLabels ?? {});
  const expressions = selector.matchExpressions ?? [];
  if (labels.length + expressions.length === 0) {
    yield refusal('InvalidSelector', SELECTOR, 'empty selector is invalid for deployment', hint);
  }

  for (const [key, value] of labels) {
    const path = [...SELECTOR, 'matchLabels', key];
    yield* keyProblems(key, path);
    yield* valueProblems(value, path);
  }
  for (const [index, { key = '', operator = '', values }] of expressions.entries()) {
    const path = [...SELECTOR, 'matchExpressions', index];
    yield* keyProblems(key, [...path, 'key']);
    for (const [at, value] of (values ?? []).entries()) yield* valueProblems(value, [...path, 'values', at]);

    if (WITH_VALUES.includes(operator)) {
      if (!values?.length) yield invalid([...path, 'values'], `${operator} has no values`, 'list at least one');
    } else if (WITHOUT_VALUES.includes(operator)) {
      if (values?.length) yield invalid([...path, 'values'], `${operator} takes no values`, 'remove `values`');
    } else {
      const operators = [...WITH_VALUES, ...WITHOUT_VALUES].join(', ');
      yield invalid([...path, 'operator'], `${showValue(operator)} is not an operator`, `write one of: ${operators}`);
    }
  }
}

function invalid(path: Path, detail: string, hint: string): Problem {
  return refusal('InvalidSelector', path, `invalid label selector: ${detail}`, hint);
}

function* keyProblems(key: string, path: Path): Generator<Problem> {
  const fault = labelKeyFault(key);
  if (fault !== undefined) yield invalid(path, `${showValue(key)} is not a label key`, fault);
  if (key === HASH_LABEL) {
    const message = 'this label differs in every revision, so the Rollout would lose its own ReplicaSets';
    yield stricter('InvalidSelector', path, message, 'remove it from the selector');
  }
}

function* valueProblems(value: string | undefined, path: Path): Generator<Problem> {
  const fault = labelValueFault(value ?? '');
  if (fault !== undefined) yield invalid(path, `${showValue(value)} is not a label value`, fault);
}

/** One problem for each term of the selector that the labels do not meet. */
export function* labelMismatches(
  selector: LabelSelector,
  labels: StringMap | undefined,
  path: Path,
): Generator<Problem> {
  const terms: [string, LabelSelector][] = [
    ...Object.entries(selector.matchLabels ?? {})
      .filter(([, value]) => value != null)
      .map(([key, value]): [string, LabelSelector] => [key, { matchLabels: { [key]: value } }]),
    ...(selector.matchExpressions ?? []).map((term): [string, LabelSelector] => [
      term.key ?? '',
      { matchExpressions: [term] },
    ]),
  ];
  for (const [key, term] of terms) {
    if (selectorMatches(term, labels ?? {})) continue;
    const found = labels != null && Object.hasOwn(labels, key) ? `has ${showValue(labels[key])}` : 'lacks that label';
    const message = `\`selector\` does not match template \`labels\`: it asks for ${formatSelector(term)}, and the template ${found}`;
    const at = path.at(-1) === 'labels' ? [...path, key] : path;
    yield refusal(
      'SelectorMismatch',
      at,
      message,
      "change the template's labels: a selector cannot change once applied",
    );
  }
}
