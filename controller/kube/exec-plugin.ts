// Runs a kubeconfig's credential plugin, with the terminal, so that its prompts are seen.
import { spawn } from 'node:child_process';
import type { ClusterEntry, ExecEntry } from './kubeconfig.ts';

interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Long enough to sign in through a browser. */
const PLUGIN_TIMEOUT_MS = 300_000;

export async function runExecPlugin(exec: ExecEntry, cluster: ClusterEntry, authority?: Buffer): Promise<ExecStatus> {
  const name = `the credential plugin "${exec.command}"`;
  const interactive = exec.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (exec.interactiveMode === 'Always' && !interactive) throw new Error(`${name} needs a terminal`);

  const clusterInfo = {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': authority?.toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find((it) => it.name === 'client.authentication.k8s.io/exec')?.extension,
  };
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo : undefined };
  const child = spawn(exec.command, exec.args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries((exec.env ?? []).map((variable) => [variable.name, variable.value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
    },
  });
  const timer = setTimeout(() => child.kill(), PLUGIN_TIMEOUT_MS);
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output += text));
  await new Promise<void>((resolve, reject) => {
    child.on('error', (error) =>
      reject(new Error(`cannot run ${name}: ${error.message}\n${exec.installHint ?? ''}`.trim())),
    );
    child.on('close', (code, signal) =>
      code === 0 ? resolve() : reject(new Error(`${name} ended with ${signal ?? code}`)),
    );
  }).finally(() => clearTimeout(timer));

  const status = parseStatus(output);
  if (status?.token || status?.clientCertificateData) return status;
  throw new Error(`${name} did not print an ExecCredential with a token or a certificate`);
}

function parseStatus(output: string): ExecStatus | undefined {
  try {
    return (JSON.parse(output) as { status?: ExecStatus }).status;
  } catch {
    return undefined;
  }
}
