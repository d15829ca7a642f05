// The manifests for those who do not use Helm, rendered from the chart by Helm.
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { buildCrds, crdYaml } from '../../controller/schema/crds.ts';
import { runOrThrow } from '../cluster/processes.ts';
import { findPrograms } from '../cluster/programs.ts';
import { PROJECT_ROOT } from '../cluster/project.ts';
import { HELM_4 } from '../cluster/toolsets.ts';
import { GENERATED_NOTICE, type GeneratedFile, type Generator } from './generator.ts';

const NAME = 'outrider';
const NAMESPACE = {
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: NAME, labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
};
const KUSTOMIZATION = {
  apiVersion: 'kustomize.config.k8s.io/v1beta1',
  kind: 'Kustomization',
  resources: ['install.yaml'],
};

const yaml = (object: unknown): string => stringify(object, { version: '1.1', lineWidth: 0 });

async function render(values: string, omitted: readonly string[]): Promise<string[]> {
  const { helm } = await findPrograms(HELM_4);
  const chart = join(PROJECT_ROOT, 'charts', NAME);
  const text = await runOrThrow(helm, ['template', NAME, chart, `--namespace=${NAME}`, `--set=${values}`]);
  const without = (key: unknown, value: unknown): unknown => (omitted.includes(String(key)) ? undefined : value);
  return text
    .split(/^---\n/m)
    .filter((document) => document.trim() !== '')
    .map((document) => yaml(parse(document, without, { version: '1.1' })));
}

export const deploy: Generator = {
  name: 'deploy',
  folders: ['deploy'],
  generate: async () => {
    const managedBy = 'app.kubernetes.io/managed-by';
    const [clusterWide, namespaced] = await Promise.all([
      render('installCRDs=false', [managedBy]),
      render('installCRDs=false,clusterInstall=false', [managedBy, 'namespace']),
    ]);
    const file = (name: string, advice: string, documents: string[]): GeneratedFile => ({
      path: `deploy/${name}.yaml`,
      text: `# ${GENERATED_NOTICE}\n# ${advice}\n${documents.join('---\n')}`,
    });
    return [
      file(
        'install',
        'Deleting these CRDs deletes every Rollout and its pods. To uninstall, add -l app.kubernetes.io/name=outrider.',
        [yaml(NAMESPACE), ...buildCrds().map(crdYaml), ...clusterWide],
      ),
      file('namespace-install', 'For the one namespace that you apply it to. It holds no CRDs.', namespaced),
      file('kustomization', 'Name your image in an overlay: see docs/install.md.', [yaml(KUSTOMIZATION)]),
    ];
  },
};
