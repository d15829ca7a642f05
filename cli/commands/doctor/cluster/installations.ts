// Recognises controllers among the Deployments, and reads their flags.
import { INSTANCE_ID_LABEL } from '../../../../controller/api/keys.ts';
import type { KubeObject, Workload } from '../../../../controller/api/objects.ts';
import {
  ANNOTATION_SETTINGS,
  DEFAULT_SETTINGS,
  SETTING_PREFIX,
  type Settings,
  settingsFor,
} from '../../../../controller/api/settings.ts';
import { leaseName } from '../../../../controller/server/leadership.ts';

export interface Installation {
  readonly program: 'Outrider' | 'Argo Rollouts';
  readonly namespace: string;
  readonly name: string;
  readonly replicas: number;
  readonly serviceAccount: string;
  readonly version?: string;
  readonly instanceId?: string;
  readonly selector?: string;
  /** Set with `--namespaced`. */
  readonly watched?: string;
  /** Absent with `--leader-elect=false`. */
  readonly lease?: { readonly namespace: string; readonly name: string };
  readonly settings: Settings;
}

export const describeInstallation = ({ program, namespace, name }: Installation): string =>
  `${program} (Deployment ${namespace}/${name})`;

function programOf(name = '', image = ''): Installation['program'] | undefined {
  const repository = /([^/:@]+)(:[^/@]*)?(@.*)?$/.exec(image)?.[1];
  if (repository === 'outrider' || name === 'outrider') return 'Outrider';
  return repository === 'argo-rollouts' ? 'Argo Rollouts' : undefined;
}

/** The last value that the flag is given. A bare switch is `true`. */
function flagValue(args: readonly string[], flag: string): string | undefined {
  const index = args.findLastIndex((arg) => arg === `--${flag}` || arg.startsWith(`--${flag}=`));
  if (index < 0) return undefined;
  const [arg = '', next = '-'] = args.slice(index);
  return arg.includes('=') ? arg.slice(arg.indexOf('=') + 1) : next.startsWith('-') ? 'true' : next;
}

function settingsOf(args: readonly string[]): Settings {
  const given = ANNOTATION_SETTINGS.map(({ name }) => [SETTING_PREFIX + name, flagValue(args, name) ?? ''] as const);
  const dialect = flagValue(args, 'hash-dialect');
  return {
    ...settingsFor(Object.fromEntries(given), DEFAULT_SETTINGS),
    hashDialect: dialect === 'v1.8' || dialect === 'v1.9' ? dialect : 'detect',
  };
}

export function installationOf({ metadata, spec }: Workload): Installation | undefined {
  const pod = spec?.template?.spec;
  const container = pod?.containers?.find(({ name, image }) => programOf(name, image) !== undefined);
  const program = programOf(container?.name, container?.image);
  const args = container?.args ?? [];
  if (program === undefined || args.includes('dashboard')) return undefined;

  const { name, namespace = '', labels = {} } = metadata;
  const isOn = (flag: string, usually: boolean): boolean => /^[1tT]/.test(flagValue(args, flag) ?? String(usually));
  const instanceId = flagValue(args, 'instance-id') || undefined;
  const selector = flagValue(args, 'selector');
  const tag = /:v?(\d+\.\d+\.\d+[^@]*)/.exec(container?.image?.split('/').at(-1) ?? '')?.[1];
  // After an image swap the labels are still those of Argo Rollouts.
  const labelled = labels['app.kubernetes.io/part-of'] === 'outrider' ? labels['app.kubernetes.io/version'] : undefined;
  const lease = {
    namespace: flagValue(args, 'leader-election-namespace') || namespace,
    name: leaseName({ instanceId, selector }),
  };
  return {
    program,
    namespace,
    name,
    instanceId,
    selector,
    replicas: spec?.replicas ?? 1,
    serviceAccount: pod?.serviceAccountName || 'default',
    version: tag ?? labelled,
    watched: isOn('namespaced', false) ? (flagValue(args, 'namespace') ?? namespace) : undefined,
    lease: isOn('leader-elect', true) ? lease : undefined,
    settings: settingsOf(args),
  };
}

export const isOutrider = ({ program }: Installation): boolean => program === 'Outrider';

export function serves({ instanceId, watched }: Installation, { metadata }: KubeObject): boolean {
  return metadata.labels?.[INSTANCE_ID_LABEL] === instanceId && (watched ?? metadata.namespace) === metadata.namespace;
}
