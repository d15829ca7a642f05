// Connects this process's input and output to a debugging container.
import type { Pod } from '../../../controller/api/types.ts';
import { attach } from '../../../controller/kube/attach.ts';
import type { Client } from '../../../controller/kube/client.ts';
import { waitForExitCode } from '../../operations/debug.ts';
import { ContainerLog } from '../../operations/logs-reader.ts';
import { printNote, printWarning } from '../../terminal/output.ts';

/** How long the pod's status may take to show that a container has ended. */
const STATUS_DELAY_MS = 5000;

export async function runSession(
  client: Client,
  pod: Pod,
  container: string,
  tty: boolean,
  ended: boolean,
): Promise<void> {
  const { stdin, stdout, stderr } = process;
  const address = { namespace: pod.metadata.namespace ?? '', pod: pod.metadata.name, container };
  // A session carries only what is written after it begins. The log has what came before.
  const log = new ContainerLog(client, address, ({ text }) => void stdout.write(`${text}\n`));
  await log.read().catch(printWarning);
  if (ended) return;

  if (tty) printNote('If you see no prompt, press Enter.');
  const bytesBefore = stdout.bytesWritten;
  try {
    // Raw mode passes on every key, so Ctrl-C stops the container's command and not this one.
    if (tty) stdin.setRawMode(true);
    await attach(client, address, { stdin, stdout, stderr, tty }).finally(() => {
      if (tty) stdin.setRawMode(false);
      stdin.destroy();
    });
  } catch (error) {
    // A short command can end just before the session begins, and the node then refuses it.
    if (stdout.bytesWritten !== bytesBefore) throw error;
    await waitForExitCode(client, pod, container, AbortSignal.timeout(STATUS_DELAY_MS)).catch(() => {
      throw error;
    });
    await log.read();
  }
}
