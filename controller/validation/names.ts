// Kubernetes' rules for names, labels and annotations. Each `…Fault` function returns the broken rule, worded as a
// hint.
import type { StringMap } from '../api/objects.ts';
import type { PathSegment, Problem } from '../api/problem.ts';
import { showValue } from './suggest.ts';

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const LABEL_WORD = /^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$/;
const LABEL_WORD_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";
const ANNOTATION_BYTES = 256 * 1024;

export function dnsLabelFault(text: string): string | undefined {
  if (text.length <= 63 && DNS_LABEL.test(text)) return undefined;
  return "use at most 63 lower-case letters, digits or '-', with a letter or digit at each end";
}

export function dnsSubdomainFault(text: string): string | undefined {
  if (text.length <= 253 && text.split('.').every((label) => DNS_LABEL.test(label))) return undefined;
  return "use at most 253 lower-case letters, digits, '-' or '.', with a letter or digit at each end and around each dot";
}

export function labelKeyFault(text: string): string | undefined {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  const prefixIsValid = slash < 0 || dnsSubdomainFault(text.slice(0, slash)) === undefined;
  if (prefixIsValid && name.length <= 63 && LABEL_WORD.test(name)) return undefined;
  return `use ${LABEL_WORD_RULE}, after an optional prefix such as example.com/`;
}

export function labelValueFault(text: string): string | undefined {
  return text === '' || (text.length <= 63 && LABEL_WORD.test(text)) ? undefined : `use ${LABEL_WORD_RULE}`;
}

export function portNameFault(text: string): string | undefined {
  if (text.length <= 15 && DNS_LABEL.test(text) && /[a-z]/.test(text) && !text.includes('--')) return undefined;
  return "use at most 15 lower-case letters, digits or single inner '-', with at least one letter";
}

export function nameProblems(
  text: unknown,
  path: readonly PathSegment[],
  noun: string,
  faultOf: (text: string) => string | undefined,
): Problem[] {
  // A value of another type is for the structural check to report.
  const hint = typeof text === 'string' ? faultOf(text) : undefined;
  if (hint === undefined) return [];
  return [{ severity: 'error', code: 'InvalidName', path, message: `${showValue(text)} is not a valid ${noun}`, hint }];
}

export function labelProblems(labels: StringMap | undefined, path: readonly PathSegment[]): Problem[] {
  return Object.entries(labels ?? {}).flatMap(([key, value]) => [
    ...nameProblems(key, [...path, key], 'label key', labelKeyFault),
    ...nameProblems(value, [...path, key], 'label value', labelValueFault),
  ]);
}

export function annotationProblems(annotations: StringMap | undefined, path: readonly PathSegment[]): Problem[] {
  const entries = Object.entries(annotations ?? {});
  const problems = entries.flatMap(([key]) =>
    nameProblems(key, [...path, key], 'annotation key', (text) => labelKeyFault(text.toLowerCase())),
  );
  const bytes = entries.reduce((sum, [key, value]) => sum + Buffer.byteLength(`${key}${value}`), 0);
  if (bytes <= ANNOTATION_BYTES) return problems;
  const message = `the annotations hold ${bytes} bytes, and at most ${ANNOTATION_BYTES} are allowed`;
  return [...problems, { severity: 'error', code: 'TooLarge', path, message, hint: 'move the data to a ConfigMap' }];
}
