// The CRDs as templates of the chart. In its crds/ folder Helm would install them once and never upgrade them.
import { ROLLOUTS } from '../../controller/api/resources.ts';
import { buildCrd, crdYaml, UNSEEN_STATUS } from '../../controller/schema/crds.ts';
import { KINDS, type KindDefinition } from '../../controller/schema/kinds/index.ts';
import { GENERATED_NOTICE, type GeneratedFile, type Generator } from './generator.ts';

const FOLDER = 'charts/outrider/templates/crds';
const ANNOTATIONS = /^ {2}annotations:\n(?: {4}.*\n)+/m;
/** The root schema's own `status`: those of nested objects are indented further. */
const STATUS = /^ {10}status:\n/m;

function template(kind: KindDefinition): GeneratedFile {
  const crd = buildCrd(kind);
  const ours = Object.entries(crd.metadata.annotations ?? {}).flatMap((pair) => pair.map((it) => JSON.stringify(it)));
  let text = crdYaml(crd).replace(
    ANNOTATIONS,
    `  annotations:\n    {{- include "outrider.crdAnnotations" (dict "root" . "ours" (dict ${ours.join(' ')})) | nindent 4 }}\n`,
  );
  if (kind.resource === ROLLOUTS) {
    const lines = [
      '{{- if eq .Values.statusConvention "kstatus" }}',
      `default: ${JSON.stringify(UNSEEN_STATUS)}`,
      '{{- end }}',
    ];
    text = text.replace(STATUS, (status) => status + lines.map((line) => `${' '.repeat(12)}${line}\n`).join(''));
  }
  return {
    path: `${FOLDER}/${crd.metadata.name}.yaml`,
    text: `{{- /* ${GENERATED_NOTICE} */}}\n{{- if .Values.installCRDs }}\n${text}{{- end }}\n`,
  };
}

export const chartCrds: Generator = { name: 'chart-crds', folders: [FOLDER], generate: () => KINDS.map(template) };
