import type { Path } from '../../../api/paths.ts';
import type { PathSegment, Problem } from '../../../api/problem.ts';
import { howToEnable, isOffByDefault, type ValidationGate } from '../../../schema/feature-gates.ts';
import { compareMinors, type PodSchema } from '../../../schema/pod-schema.ts';
import { nameProblems } from '../../../validation/names.ts';
import { didYouMean, showValue } from '../../../validation/suggest.ts';

/** Collects the problems at one path of a template. A value that is left out passes every check but `require`. */
export class Checker {
  constructor(
    readonly schema: PodSchema,
    readonly path: Path,
    readonly problems: Problem[] = [],
  ) {}

  at(...segments: PathSegment[]): Checker {
    return new Checker(this.schema, [...this.path, ...segments], this.problems);
  }

  each<Item>(items: readonly Item[] | undefined, check: (item: Item, at: Checker) => void): void {
    items?.forEach((item, index) => check(item, this.at(index)));
  }

  /** A schema that does not name its release counts as the newest. */
  isBefore(minor: string): boolean {
    return compareMinors(this.schema.kubernetes ?? minor, minor) < 0;
  }

  add(problems: readonly Problem[]): void {
    for (const problem of problems) this.problems.push(problem);
  }

  error(code: string, message: string, hint?: string): void {
    this.problems.push({ severity: 'error', code, path: this.path, message, ...(hint !== undefined && { hint }) });
  }

  warning(code: string, message: string, hint: string): void {
    this.problems.push({ severity: 'warning', code, path: this.path, message, hint });
  }

  /** An error before the gate exists, and a warning while it is off by default, since a cluster may turn it on. */
  needsGate(gate: ValidationGate, what: string): void {
    const message = `Kubernetes ${this.schema.kubernetes} refuses ${what}`;
    if (this.isBefore(gate.since)) this.error('Forbidden', message, `needs Kubernetes ${gate.since}`);
    else if (isOffByDefault(gate, this.schema.kubernetes)) {
      this.warning('GatedField', `${message} by default`, howToEnable(gate));
    }
  }

  atMost(items: readonly unknown[] | undefined, most: number, noun: string): void {
    if ((items?.length ?? 0) > most) this.error('TooMany', `has more than ${most} ${noun}`);
  }

  forbid(value: unknown, reason: string, hint?: string): void {
    if (isSet(value)) this.error('Forbidden', reason, hint);
  }

  require(value: unknown, hint?: string): void {
    if (!isSet(value)) this.error('MissingField', 'is required', hint);
  }

  name(text: string | undefined, noun: string, faultOf: (text: string) => string | undefined): void {
    this.add(nameProblems(text, this.path, noun, faultOf));
  }

  /** For the few optional fields where Kubernetes tells an empty string from one left out. */
  notBlank(value: string | undefined): void {
    if (value === '') this.error('UnsupportedValue', 'must not be empty', 'give a value, or leave the field out');
  }

  range(value: number | undefined, least: number, most = Infinity): void {
    if (value === undefined || (value >= least && value <= most)) return;
    const hint = most === Infinity ? `write ${least} or more` : `write a number from ${least} to ${most}`;
    this.error('OutOfRange', `${value} is out of range`, hint);
  }

  choice(value: string | undefined, choices: readonly string[]): void {
    if (value === undefined || choices.includes(value)) return;
    const hint = didYouMean(value, choices) ?? `use ${choices.join(' or ')}`;
    this.error('UnsupportedValue', `${showValue(value)} is not supported here`, hint);
  }

  /** Remembers the value in `seen`. */
  unique(value: string | undefined, seen: Set<string>, noun: string): void {
    if (value === undefined || value === '') return;
    if (seen.has(value)) this.error('Duplicate', `${noun} ${showValue(value)} is used twice`, 'change or remove one');
    seen.add(value);
  }

  /** An unknown key may be a newer alternative, and is reported as unknown anyway. */
  exactlyOne(value: object | undefined, alternatives: readonly string[], others: readonly string[] = []): void {
    if (value === undefined) return;
    const keys = Object.keys(value).filter((key) => !others.includes(key));
    const chosen = keys.filter((key) => alternatives.includes(key));
    if (keys.length === 0) this.error('MissingField', `needs one of ${alternatives.join(', ')}`);
    if (chosen.length > 1) this.error('Conflict', `has ${chosen.join(' and ')}`, 'keep only one');
  }

  /** The names of a type's fields in this release. */
  fieldsOf(definition: string): string[] {
    return Object.keys(this.schema.definitions[definition]?.properties ?? {});
  }
}

/** Kubernetes cannot tell an empty string or list from a field left out. */
export function isSet(value: unknown): boolean {
  return value !== undefined && value !== '' && !(Array.isArray(value) && value.length === 0);
}
