import type { Command } from 'commander';
import { isJsonObject } from '../../../controller/api/json.ts';
import { ANALYSIS_RUNS, ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from '../../../controller/api/resources.ts';
import type { AnalysisTemplate } from '../../../controller/api/types.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { formatPlace } from '../../../controller/languages/yaml/problems.ts';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { create, creationOf, readTemplates, runFromTemplate, type RunRequest } from '../../operations/create.ts';
import { printNote, printOutcome } from '../../terminal/output.ts';
import { KINDS, watch, type GetFlags } from '../get/run.ts';
import { withCluster } from '../common/session.ts';

interface CreateFlags extends GetFlags, Pick<RunRequest, 'name' | 'generateName' | 'instanceId'> {
  readonly namespace?: string;
  readonly filename?: readonly string[];
  readonly from?: string;
  readonly fromFile?: string;
  readonly global?: boolean;
  readonly argument?: RunRequest['args'];
}

export async function createFromFiles(command: Command): Promise<void> {
  const flags = command.optsWithGlobals<CreateFlags>();
  if (flags.filename === undefined) throw new Error('name a file with -f, or use "create analysisrun"');
  const manifests = wholeManifests(await readManifests(flags.filename));
  if (manifests.length === 0) throw new Error('the files hold no object');

  await withCluster(command, async ({ client, namespace }) => {
    const creations = manifests.map((manifest) => {
      try {
        return creationOf(manifest.object, namespace, flags.namespace !== undefined);
      } catch (error) {
        throw new Error(`${formatPlace({ file: manifest.file, position: manifest.locate([]) })} ${messageOf(error)}`, {
          cause: error,
        });
      }
    });
    const watched = Object.values(KINDS).find(({ resource }) => resource === creations[0]?.resource);
    if (flags.watch && (creations.length > 1 || watched === undefined)) {
      throw new Error('--watch needs exactly one Rollout, Experiment or AnalysisRun');
    }
    for (const creation of creations) {
      const created = await create(client, creation);
      printOutcome(created);
      if (flags.watch && watched)
        await watch(client, watched, { namespace: creation.namespace, name: created.name }, flags);
    }
  });
}

async function templatesIn(file: string): Promise<AnalysisTemplate[]> {
  const kinds = [ANALYSIS_TEMPLATES.kind, CLUSTER_ANALYSIS_TEMPLATES.kind];
  const templates = wholeManifests(await readManifests([file]))
    .map(({ object }) => object)
    .filter(
      ({ kind, metadata }) => kinds.includes(kind) && isJsonObject(metadata) && typeof metadata.name === 'string',
    );
  if (templates.length === 0) throw new Error(`${file} holds no ${kinds.join(' or ')} with a name`);
  return templates as unknown as AnalysisTemplate[];
}

export async function createAnalysisRun(command: Command): Promise<void> {
  const flags = command.optsWithGlobals<CreateFlags>();
  const inFile = flags.fromFile === undefined ? [] : await templatesIn(flags.fromFile);
  const templateName = inFile[0]?.metadata.name ?? flags.from;
  if (templateName === undefined) throw new Error('one of --from or --from-file must be specified');
  const clusterScope =
    inFile[0] === undefined ? flags.global === true : inFile[0].kind === CLUSTER_ANALYSIS_TEMPLATES.kind;

  await withCluster(command, async ({ client, namespace }) => {
    const { find } = await readTemplates(client, namespace, [{ templateName, clusterScope }], inFile);
    const { body, notes } = runFromTemplate({ ...flags, templateName, clusterScope, args: flags.argument ?? [] }, find);
    notes.forEach(printNote);
    const created = await create(client, { resource: ANALYSIS_RUNS, namespace, body });
    printOutcome(created);
    if (flags.watch) await watch(client, KINDS.analysisrun, { namespace, name: created.name }, flags);
  });
}
