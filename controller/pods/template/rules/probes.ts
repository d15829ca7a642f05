// Probes and lifecycle hooks, and which containers may have them.
import type { Container, LifecycleHandler, Probe } from '../../../api/types.ts';
import { portNameFault } from '../../../validation/names.ts';
import type { Checker } from './checker.ts';

const PROBES = ['startupProbe', 'readinessProbe', 'livenessProbe'] as const;
const COUNTS = [
  'initialDelaySeconds',
  'timeoutSeconds',
  'periodSeconds',
  'successThreshold',
  'failureThreshold',
] as const;
const DEFAULT_GRACE_SECONDS = 30;

export function forbidProbesAndHooks(container: Container, at: Checker): void {
  for (const field of [...PROBES, 'lifecycle'] as const) {
    at.at(field).forbid(
      container[field],
      'is allowed on an init container only if it is a sidecar',
      'add `restartPolicy: Always` to this container',
    );
  }
}

export function checkProbesAndHooks(container: Container, at: Checker, graceSeconds = DEFAULT_GRACE_SECONDS): void {
  for (const field of PROBES) {
    const probe = container[field];
    if (probe !== undefined) checkProbe(probe, at.at(field), field === 'readinessProbe');
  }
  for (const field of ['postStart', 'preStop'] as const) {
    const hook = container.lifecycle?.[field];
    if (hook === undefined) continue;
    const atHook = at.at('lifecycle', field);
    atHook.exactlyOne(hook, ['exec', 'httpGet', 'tcpSocket', 'sleep']);
    checkAction(hook, atHook);
    if (hook.sleep !== undefined) {
      atHook.at('sleep', 'seconds').range(hook.sleep.seconds ?? 0, at.isBefore('1.33') ? 1 : 0, graceSeconds);
    }
  }
}

function checkProbe(probe: Probe, at: Checker, isReadiness: boolean): void {
  at.exactlyOne(probe, ['exec', 'httpGet', 'tcpSocket', 'grpc'], [...COUNTS, 'terminationGracePeriodSeconds']);
  checkAction(probe, at);
  at.at('grpc', 'port').range(probe.grpc?.port, 1, 65535);
  for (const field of COUNTS) at.at(field).range(probe[field], 0);

  const atGrace = at.at('terminationGracePeriodSeconds');
  if (isReadiness) atGrace.forbid(probe.terminationGracePeriodSeconds, 'is not allowed on a readiness probe');
  else atGrace.range(probe.terminationGracePeriodSeconds, 1);
  if (!isReadiness && (probe.successThreshold ?? 1) > 1) {
    at.at('successThreshold').error('OutOfRange', 'must be 1 on a startup or liveness probe');
  }
}

function checkAction({ exec, httpGet, tcpSocket }: Probe | LifecycleHandler, at: Checker): void {
  if (exec !== undefined) at.at('exec', 'command').require(exec.command);
  checkPort(httpGet?.port, at.at('httpGet', 'port'));
  checkPort(tcpSocket?.port, at.at('tcpSocket', 'port'));
  at.at('httpGet', 'httpHeaders').each(httpGet?.httpHeaders, ({ name }, atHeader) => {
    const fault = (text: string): string | undefined =>
      /^[-A-Za-z0-9]+$/.test(text) ? undefined : "use letters, digits and '-'";
    atHeader.at('name').name(name, 'header name', fault);
  });
}

function checkPort(port: number | string | undefined, at: Checker): void {
  if (typeof port !== 'string') at.range(port, 1, 65535);
  else at.name(port, 'port name', (text) => (/^\d+$/.test(text) ? 'remove the quotes' : portNameFault(text)));
}
