import { printable } from '../../terminal/printable.ts';
import { checkConfig } from './checks/config.ts';
import { checkCrdProtection } from './checks/crd-protection.ts';
import { checkCrds } from './checks/crds.ts';
import { checkFeatures } from './checks/features.ts';
import { checkFreezes } from './checks/freezes.ts';
import { checkGroups } from './checks/groups.ts';
import { checkHandBack } from './checks/hand-back.ts';
import { checkKubeUpgrade } from './checks/kube-upgrade.ts';
import { checkLease } from './checks/lease.ts';
import { checkLostFields } from './checks/lost-fields.ts';
import { checkRbac } from './checks/rbac.ts';
import { checkRestoredFields } from './checks/restored-fields.ts';
import { checkTakeOver } from './checks/take-over.ts';
import { checkVersions } from './checks/versions.ts';
import { checkWebhook } from './checks/webhook.ts';
import { type Facts, Unreadable } from './cluster/facts.ts';
import { type Check, type Finding, unchecked } from './cluster/finding.ts';

const CHECKS: Readonly<Record<string, Check>> = {
  'crd-protection': checkCrdProtection,
  crds: checkCrds,
  'lost-fields': checkLostFields,
  'restored-fields': checkRestoredFields,
  features: checkFeatures,
  'take-over': checkTakeOver,
  config: checkConfig,
  versions: checkVersions,
  rbac: checkRbac,
  webhook: checkWebhook,
  lease: checkLease,
};

const WORST_FIRST = ['problem', 'warning', 'unchecked'] as const;
type CheckStatus = (typeof WORST_FIRST)[number];

export interface Report {
  /** Absent if every namespace was examined. */
  readonly namespace?: string;
  readonly checks: readonly { name: string; status: CheckStatus | 'ok'; findings: readonly Finding[] }[];
  readonly summary: Readonly<Record<CheckStatus, number>>;
}

function findingsOf(check: Check, facts: Facts): Finding[] {
  try {
    return check(facts);
  } catch (error) {
    if (error instanceof Unreadable) return [unchecked(error.message)];
    throw error;
  }
}

export function examine(facts: Facts): Report {
  const { narrowedBecause, namespace, handBack, upgrade } = facts;
  const chosen = {
    ...CHECKS,
    ...(handBack && { 'hand-back': checkHandBack, freezes: checkFreezes, groups: checkGroups }),
    ...(upgrade && { 'kube-upgrade': checkKubeUpgrade }),
  };
  const results = Object.entries(chosen).map(([name, check]) => ({ name, findings: findingsOf(check, facts) }));
  if (narrowedBecause !== undefined) {
    results.unshift({ name: 'scope', findings: [unchecked(`only ${namespace} was examined: ${narrowedBecause}`)] });
  }
  const checks = results.map(({ name, findings }) => ({
    name,
    status: WORST_FIRST.find((status) => findings.some(({ severity }) => severity === status)) ?? ('ok' as const),
    findings,
  }));
  const count = (status: CheckStatus): number =>
    results.flatMap(({ findings }) => findings).filter(({ severity }) => severity === status).length;
  const summary = { problem: count('problem'), warning: count('warning'), unchecked: count('unchecked') };
  return { namespace, checks, summary };
}

function renderFinding({ severity, subject, message, remedy, commands = [] }: Finding): string[] {
  const headline = [severity, subject, message].filter(Boolean).join(': ');
  return [`  ${headline}`, `    ${remedy}`, ...commands.map((command) => `      ${command}`)];
}

export function renderReport({ checks, summary, namespace }: Report): string[] {
  const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
  const totals = `${counted(summary.problem, 'problem')}, ${counted(summary.warning, 'warning')}, ${summary.unchecked} not checked`;
  return [
    ...checks.flatMap(({ name, status, findings }) => [
      `[${status}] ${name}`,
      ...findings.flatMap((finding) => [...renderFinding(finding), '']),
    ]),
    `${totals} (${namespace === undefined ? 'all namespaces' : `namespace ${namespace}`})`,
  ].map(printable);
}
