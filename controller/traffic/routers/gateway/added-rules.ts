// Rules that we append are the user's own, narrowed by header tests. They must fit, and take nobody else's requests.
import { jsonEqual } from '../../../api/json.ts';
import {
  ANY_PATH,
  isForeignRule,
  matchesOf,
  type HeaderTest,
  type RouteView,
  type Rule,
  type RuleMatch,
} from './route.ts';

const MOST_RULES = 16;
const MOST_MATCHES = 128;
/** The limit for one rule in the oldest CRDs. */
const MATCHES_PER_RULE = 8;

const sameName = (a: HeaderTest, b: HeaderTest): boolean => a.name.toLowerCase() === b.name.toLowerCase();
const isExact = ({ type = 'Exact' }: HeaderTest): boolean => type === 'Exact';
export const sameTest = (a: HeaderTest, b: HeaderTest): boolean =>
  sameName(a, b) && a.value === b.value && isExact(a) === isExact(b);

/** A match can test a header only once, so one that already tests it in another way is left out. */
export function narrowed(rule: Rule, tests: readonly HeaderTest[]): Rule[] {
  const matches = matchesOf(rule).flatMap((match) => {
    const present = match.headers ?? [];
    if (present.some((old) => tests.some((test) => sameName(old, test) && !sameTest(old, test)))) return [];
    return [
      { ...match, headers: [...present, ...tests.filter((test) => !present.some((old) => sameTest(old, test)))] },
    ];
  });
  const { name: _name, ...rest } = rule;
  return matches.length === 0 ? [] : [{ ...rest, matches }];
}

/** Joins neighbours that differ only in their matches. A rule that rewrites its path may have only one match. */
function joined(rules: readonly Rule[]): Rule[] {
  const result: Rule[] = [];
  for (const rule of rules) {
    const last = result.at(-1);
    const matches = [...(last?.matches ?? []), ...matchesOf(rule)];
    const joins =
      jsonEqual({ ...last, matches }, { ...rule, matches }) &&
      matches.length <= MATCHES_PER_RULE &&
      !rule.filters?.some(({ urlRewrite }) => urlRewrite?.path);
    if (joins) result[result.length - 1] = { ...rule, matches };
    else result.push(rule);
  }
  return result;
}

export interface RuleGroup {
  /** Its rules are named `<name>`, `<name>-1` and so on. */
  readonly name?: string;
  readonly rules: readonly Rule[];
}

export function fitted(users: readonly Rule[], groups: readonly RuleGroup[]): { rules: Rule[]; obstacle?: string } {
  const isTight = users.length + groups.flatMap(({ rules }) => rules).length > MOST_RULES;
  const taken = new Set(users.map(({ name }) => name));
  const freeName = (stem: string): string => {
    let name = stem;
    for (let count = 1; taken.has(name); count++) name = `${stem}-${count}`;
    taken.add(name);
    return name;
  };
  const rules = groups.flatMap(({ name, rules: all }) =>
    (isTight ? joined(all) : all).map((rule) => (name === undefined ? rule : { name: freeName(name), ...rule })),
  );

  const all = [...users, ...rules];
  const matches = all.flatMap(matchesOf).length;
  if (rules.length === 0 || (all.length <= MOST_RULES && matches <= MOST_MATCHES)) return { rules };
  const needed = `header routes and session affinity would bring it to ${all.length} rules with ${matches} matches`;
  return { rules, obstacle: `${needed}, and the most are ${MOST_RULES} and ${MOST_MATCHES}. Split it into two routes` };
}

/** Among matches of the same path: a method wins, then more headers, then more query parameters. */
const rankOf = ({ method, headers = [], queryParams = [] }: RuleMatch): number =>
  (method === undefined ? 0 : 10_000) + headers.length * 100 + queryParams.length;

function compete(a: RuleMatch, b: RuleMatch): boolean {
  const exclude = (ones: readonly HeaderTest[] = [], others: readonly HeaderTest[] = []): boolean =>
    ones.some((one) => others.some((it) => sameName(one, it) && isExact(one) && isExact(it) && one.value !== it.value));
  return (
    jsonEqual(a.path ?? ANY_PATH, b.path ?? ANY_PATH) &&
    jsonEqual(a.method, b.method) &&
    !exclude(a.headers, b.headers) &&
    !exclude(a.queryParams, b.queryParams)
  );
}

/** A header test raises a rule's precedence, perhaps above another application's rule that the original yields to. */
export function takenRule(
  view: RouteView,
  users: readonly Rule[],
  weighted: readonly Rule[],
  added: readonly Rule[],
): string | undefined {
  const ours = added.flatMap(matchesOf);
  const isWithin = (match: RuleMatch, original: RuleMatch): boolean =>
    jsonEqual({ ...match, headers: [] }, { ...original, headers: [] }) &&
    (original.headers ?? []).every((test) => match.headers?.includes(test));
  const winsAlready = (match: RuleMatch, theirs: RuleMatch, place: number): boolean =>
    weighted.some((rule) => {
      const tieBreak = users.indexOf(rule) < place ? 1 : 0;
      return matchesOf(rule).some((it) => isWithin(match, it) && rankOf(it) + tieBreak > rankOf(theirs));
    });
  const index = users.findIndex(
    (rule, place) =>
      isForeignRule(view, rule) &&
      matchesOf(rule).some((theirs) =>
        ours.some(
          (match) => compete(match, theirs) && rankOf(match) > rankOf(theirs) && !winsAlready(match, theirs, place),
        ),
      ),
  );
  if (index < 0) return undefined;
  const rule = `spec.rules[${view.live.spec?.rules?.findIndex((it) => it === users[index])}]`;
  return `a rule that tests a header would take requests from ${rule}, which leads elsewhere. Give that rule a path or a method of its own`;
}

/** Whether a stored rule is the wanted one, after the API server has dropped its name or added a default path. */
export function isStoredAs(wanted: Rule, stored: Rule): boolean {
  const normal = (rule: Rule): Rule => ({
    ...rule,
    name: stored.name === undefined ? undefined : rule.name,
    matches: rule.matches?.map((match) => ({ path: ANY_PATH, ...match })),
  });
  return jsonEqual(normal(wanted), normal(stored));
}
