// A container's own `restartPolicy` and `restartPolicyRules`.
import type { Container } from '../../../api/types.ts';
import { RESTART_ALL_CONTAINERS } from '../../../schema/feature-gates.ts';
import { isSet, type Checker } from './checker.ts';

const MOST_RULES = 20;
const MOST_EXIT_CODES = 255;

export function checkRestarts(container: Container, at: Checker, list: 'containers' | 'initContainers'): void {
  const { restartPolicy, restartPolicyRules: rules } = container;
  const [atPolicy, atRules] = [at.at('restartPolicy'), at.at('restartPolicyRules')];
  if (at.isBefore('1.34')) {
    const hint = 'for a sidecar, move the container to `initContainers`';
    if (list === 'containers') atPolicy.forbid(restartPolicy, 'is allowed only on an init container', hint);
    else atPolicy.choice(restartPolicy, ['Always']);
    return;
  }
  atPolicy.choice(restartPolicy, ['Always', 'Never', 'OnFailure']);
  // The server does not look at the rules of an init container that has no policy.
  if (!isSet(rules) || (list === 'initContainers' && restartPolicy === undefined)) return;

  if (list === 'initContainers' && restartPolicy === 'Always') {
    atRules.needsGate(RESTART_ALL_CONTAINERS, 'restart rules on a sidecar');
  }
  if (restartPolicy === undefined) {
    atPolicy.require(restartPolicy, 'restart rules need it; write Always, Never or OnFailure');
  }
  atRules.atMost(rules, MOST_RULES, 'rules');
  atRules.each(rules, ({ action, exitCodes }, atRule) => {
    if (action === 'RestartAllContainers') atRule.at('action').needsGate(RESTART_ALL_CONTAINERS, action);
    else atRule.at('action').choice(action, at.isBefore('1.35') ? ['Restart'] : ['Restart', 'RestartAllContainers']);
    atRule.at('exitCodes').require(exitCodes);
    atRule.at('exitCodes', 'operator').choice(exitCodes?.operator, ['In', 'NotIn']);
    atRule.at('exitCodes', 'values').atMost(exitCodes?.values, MOST_EXIT_CODES, 'exit codes');
  });
}

/** Only a sidecar may be restarted to resize it. */
export function forbidRestartOnResize({ resizePolicy }: Container, at: Checker): void {
  if (at.isBefore('1.36')) return;
  at.at('resizePolicy').each(resizePolicy, ({ restartPolicy }, atPolicy) => {
    if (restartPolicy !== 'RestartContainer') return;
    const message = 'RestartContainer is allowed on an init container only if it is a sidecar';
    atPolicy.at('restartPolicy').error('Forbidden', message, 'write NotRequired');
  });
}
