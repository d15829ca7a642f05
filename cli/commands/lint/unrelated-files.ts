// For `--skip-unrelated`. A commit hook is handed every YAML and JSON file of a repository, and most are not manifests.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { VALIDATED_KINDS } from '../../../controller/admission/validate-object.ts';
import { decodeText } from '../../../controller/languages/yaml/encoding.ts';
import type { Manifests } from '../../manifests/manifest.ts';

/** A `kind` of ours, in YAML or JSON. The text is searched because the file may not parse. */
const OUR_KIND = new RegExp(`\\bkind["']?\\s*:\\s*["']?(${VALIDATED_KINDS.join('|')})\\b`);

function isChartTemplate(path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  return (basename(path) === 'templates' && existsSync(join(parent, 'Chart.yaml'))) || isChartTemplate(parent);
}

/** Standard input and pipes cannot be read again, so they count as related. */
function mayHoldOurKinds(file: string): boolean {
  return statSync(file, { throwIfNoEntry: false })?.isFile() !== true || OUR_KIND.test(decodeText(readFileSync(file)));
}

/** Objects of other kinds stay, since a Rollout may name them. So does a file that could not be opened. */
export function withoutUnrelated({ manifests, problems }: Manifests): Manifests {
  const isManifest = ({ file }: { file: string }): boolean => !isChartTemplate(resolve(file));
  const faulty = new Set(problems.flatMap(({ file, position }) => (position === undefined ? [] : file)));
  const unrelated = new Set([...faulty].filter((file) => !mayHoldOurKinds(file)));
  return {
    manifests: manifests.filter(isManifest),
    problems: problems.filter((it) => isManifest(it) && it.code !== 'NotAnObject' && !unrelated.has(it.file)),
  };
}
