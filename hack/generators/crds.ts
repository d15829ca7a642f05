import { buildCrds, crdYaml } from '../../controller/schema/crds.ts';
import { GENERATED_NOTICE, type Generator } from './generator.ts';

export const crds: Generator = {
  name: 'crds',
  // `kubectl apply -f crds/` must work, so the folder holds nothing else.
  folders: ['crds'],
  generate: () =>
    buildCrds().map((crd) => ({
      path: `crds/${crd.metadata.name}.yaml`,
      text: `# ${GENERATED_NOTICE}\n${crdYaml(crd)}`,
    })),
};
