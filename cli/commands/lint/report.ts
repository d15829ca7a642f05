import { formatPath } from '../../../controller/api/problem.ts';
import { formatPlace } from '../../../controller/languages/yaml/problems.ts';
import { printable, printableLines } from '../../terminal/printable.ts';
import type { Finding, LintResult } from './lint-manifests.ts';

/** The first line has the form that editors and CI systems link to a place in a file. */
export function formatText({ findings }: LintResult): string {
  return findings
    .map((finding) => {
      const { severity, path, message, hint } = finding;
      const parts = [formatPlace(finding), severity, formatPath(path), message].filter((part) => part !== '');
      return `${printable(parts.join(': '))}\n${hint === undefined ? '' : `  ${printable(hint)}\n`}`;
    })
    .join('');
}

export function formatSummary({ findings, checked, skipped }: LintResult): string {
  const { errors, warnings } = tally(findings);
  const scope = `${count(checked, 'object')} checked${skipped === 0 ? '' : `, ${skipped} of other kinds skipped`}`;
  return `${count(errors, 'error')}, ${count(warnings, 'warning')}; ${scope}`;
}

export function formatJson({ findings, checked, skipped }: LintResult, kubernetes: string | undefined): string {
  const problems = findings.map(({ file, position, severity, code, object, path, message, hint }) => {
    return { file, ...position, severity, code, ...object, path: formatPath(path), message, hint };
  });
  const report = { kubernetes, checked, skipped, ...tally(findings), problems };
  return `${printableLines(JSON.stringify(report, null, 2))}\n`;
}

function tally(findings: readonly Finding[]): { errors: number; warnings: number } {
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  return { errors, warnings: findings.length - errors };
}

function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}
