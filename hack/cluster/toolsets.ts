// The outside programs that tests, the demo and benchmarks run, each at a fixed version.

export interface Platform {
  readonly os: string;
  /** As Go names it: `amd64`, `arm64`. */
  readonly arch: string;
}

export interface Download {
  readonly url: string;
  /** A bare SHA-256, or a list as `sha256sum` prints it. */
  readonly checksumUrl: string;
  /** The programs' paths inside a `.tar.gz`. Absent when the file is the program. */
  readonly members?: readonly string[];
}

export interface Toolset<Program extends string = string> {
  readonly name: string;
  readonly version: string;
  readonly programs: readonly Program[];
  /** conda-forge packages. */
  readonly conda: readonly string[];
  /** The makers' own files, or undefined where they publish none. */
  readonly downloads?: (platform: Platform) => readonly Download[] | undefined;
  /** Tells whether a folder that the user filled holds this version. Without it, any version will do. */
  readonly versionCheck?: { readonly program: Program; readonly args: readonly string[]; readonly prints: string };
}

export const KUBERNETES_RELEASES = {
  '1.29': '1.29.4',
  '1.30': '1.30.3',
  '1.31': '1.31.4',
  '1.32': '1.32.3',
  '1.33': '1.33.4',
  '1.34': '1.34.3',
} as const;

export type KubernetesMinor = keyof typeof KUBERNETES_RELEASES;
export const OLDEST_MINOR: KubernetesMinor = '1.29';
export const NEWEST_MINOR: KubernetesMinor = '1.34';

const ETCD_DOWNLOAD = 'v3.5.21';
const GITHUB = 'https://github.com';
const KUBERNETES_PROGRAMS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubelet',
  'kubectl',
] as const;

export type KubernetesProgram = 'etcd' | (typeof KUBERNETES_PROGRAMS)[number];

function kubernetesDownload(version: string, program: string, { os, arch }: Platform): Download {
  const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${program}`;
  return { url, checksumUrl: `${url}.sha256` };
}

function etcdDownload({ os, arch }: Platform): Download {
  const release = `${GITHUB}/etcd-io/etcd/releases/download/${ETCD_DOWNLOAD}`;
  const name = `etcd-${ETCD_DOWNLOAD}-${os}-${arch}`;
  return { url: `${release}/${name}.tar.gz`, checksumUrl: `${release}/SHA256SUMS`, members: [`${name}/etcd`] };
}

function kubernetes<Program extends KubernetesProgram>(
  name: string,
  minor: KubernetesMinor,
  programs: readonly Program[],
  versioned: Program,
): Toolset<Program> {
  const version = KUBERNETES_RELEASES[minor];
  return {
    name,
    version,
    programs,
    conda: [`kubernetes-server=${version}`, `kubernetes-node=${version}`, `kubernetes-client=${version}`, 'etcd'],
    downloads: (platform) =>
      platform.os === 'linux'
        ? programs.map((it) => (it === 'etcd' ? etcdDownload(platform) : kubernetesDownload(version, it, platform)))
        : undefined,
    versionCheck: { program: versioned, args: ['--version'], prints: `v${minor}.` },
  };
}

export type ControlPlaneProgram = Exclude<KubernetesProgram, 'kubelet' | 'kube-scheduler'>;

export function controlPlaneTools(minor: KubernetesMinor = NEWEST_MINOR): Toolset<ControlPlaneProgram> {
  const programs = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'] as const;
  return kubernetes('kubernetes', minor, programs, 'kube-apiserver');
}

export const NODE_TOOLS = kubernetes('kubernetes-node', NEWEST_MINOR, ['etcd', ...KUBERNETES_PROGRAMS], 'kubelet');

/** Any single package of conda-forge. */
export function condaTools<const Program extends string>(
  name: string,
  version: string,
  programs: readonly Program[],
): Toolset<Program> {
  return { name, version, programs, conda: [`${name}=${version}`] };
}

function helm(version: string): Toolset<'helm'> {
  return {
    ...condaTools('kubernetes-helm', version, ['helm']),
    downloads: ({ os, arch }) => {
      const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
      return [{ url, checksumUrl: `${url}.sha256sum`, members: [`${os}-${arch}/helm`] }];
    },
    versionCheck: { program: 'helm', args: ['version', '--short'], prints: `v${version.slice(0, 2)}` },
  };
}

export const HELM_3 = helm('3.19.0');
export const HELM_4 = helm('4.2.0');

export const KUSTOMIZE: Toolset<'kustomize'> = {
  ...condaTools('kustomize', '5.8.1', ['kustomize']),
  downloads: ({ os, arch }) => {
    const release = `${GITHUB}/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv${KUSTOMIZE.version}`;
    const url = `${release}/kustomize_v${KUSTOMIZE.version}_${os}_${arch}.tar.gz`;
    return [{ url, checksumUrl: `${release}/checksums.txt`, members: ['kustomize'] }];
  },
};

/** conda-forge's package has no promtool. Debian's has. */
export const PROMETHEUS: Toolset<'prometheus'> = {
  ...condaTools('prometheus', '2.34.0', ['prometheus']),
  downloads: ({ os, arch }) => {
    const release = `${GITHUB}/prometheus/prometheus/releases/download/v${PROMETHEUS.version}`;
    const name = `prometheus-${PROMETHEUS.version}.${os}-${arch}`;
    const members = [`${name}/prometheus`];
    return [{ url: `${release}/${name}.tar.gz`, checksumUrl: `${release}/sha256sums.txt`, members }];
  },
};

export const TRAEFIK: Toolset<'traefik'> = {
  ...condaTools('traefik', '3.7.1', ['traefik']),
  downloads: ({ os, arch }) => {
    const stem = `${GITHUB}/traefik/traefik/releases/download/v${TRAEFIK.version}/traefik_v${TRAEFIK.version}`;
    return [{ url: `${stem}_${os}_${arch}.tar.gz`, checksumUrl: `${stem}_checksums.txt`, members: ['traefik'] }];
  },
};

export const NODEJS = condaTools('nodejs', '24.16.0', ['node']);

export const BUILDAH = condaTools('buildah', '1.43.0', ['buildah']);

export const GO = condaTools('go-nocgo', '1.26.3', ['go']);

/** Under other names, the same program is each of Argo CD's servers. */
export const ARGO_CD = condaTools('argocd-cli', '3.4.3', ['argocd']);
