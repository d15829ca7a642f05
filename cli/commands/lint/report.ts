import { formatPath } from '../../../controller/api/problem.ts';
import { formatPlace } from '../../../controller/languages/yaml/problems.ts';
import { printable, printableLines } from '../../terminal/printable.ts';
import type { Report } from './lint-application.ts';
import type { Finding, LintResult } from './lint-manifests.ts';

/** The path and the message, and the releases if it is not found on all that were checked. */
export function describeFinding({ path, message, kubeVersions }: Finding, checked: readonly string[] = []): string {
  const only =
    kubeVersions && kubeVersions.length < checked.length ? ` (on Kubernetes ${kubeVersions.join(', ')})` : '';
  return `${path.length === 0 ? '' : `${formatPath(path)}: `}${message}${only}`;
}

/** The first line has the form that editors and CI systems link to a place in a file. */
export function formatText({ findings, kubeVersions }: Report): string {
  return findings
    .map((finding) => {
      const { severity, hint } = finding;
      const parts = [formatPlace(finding), severity, describeFinding(finding, kubeVersions)];
      return `${printable(parts.join(': '))}\n${hint === undefined ? '' : `  ${printable(hint)}\n`}`;
    })
    .join('');
}

export function formatSummary({ findings, checked, skipped }: LintResult): string {
  const { errors, warnings } = tally(findings);
  const scope = `${count(checked, 'object')} checked${skipped === 0 ? '' : `, ${skipped} of other kinds skipped`}`;
  return `${count(errors, 'error')}, ${count(warnings, 'warning')}; ${scope}`;
}

export function formatJson({ findings, checked, skipped, kubernetes, kubeVersions }: Report): string {
  const problems = findings.map(({ file, position, severity, code, object, path, message, hint, kubeVersions }) => {
    return { file, ...position, severity, code, ...object, path: formatPath(path), message, hint, kubeVersions };
  });
  const report = { kubernetes, kubeVersions, checked, skipped, ...tally(findings), problems };
  return `${printableLines(JSON.stringify(report, null, 2))}\n`;
}

function tally(findings: readonly Finding[]): { errors: number; warnings: number } {
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  return { errors, warnings: findings.length - errors };
}

function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}
