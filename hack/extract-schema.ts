// Adds one Kubernetes minor to schemas/kubernetes, from a running API server or from saved OpenAPI documents.
// If that minor was written as a list of changes, the list is replaced.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { compareMinors, podSchemaFrom, type PodSchema } from '../controller/schema/pod-schema.ts';

const USAGE = `usage: npm run schema:add -- --kubeconfig FILE [--context NAME]     (needs kubectl on PATH)
       npm run schema:add -- [--version 1.38] OPENAPI_FILE...     (swagger.json, or v3's api/v1 and apis/batch/v1)`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    kubeconfig: { type: 'string' },
    context: { type: 'string' },
    version: { type: 'string' },
    out: { type: 'string', default: fileURLToPath(new URL('../schemas/kubernetes', import.meta.url)) },
  },
});

function fromCluster(kubeconfig: string): PodSchema {
  const flags = ['--kubeconfig', kubeconfig, ...(values.context === undefined ? [] : ['--context', values.context])];
  const get = (path: string): unknown =>
    JSON.parse(execFileSync('kubectl', [...flags, 'get', '--raw', path], { encoding: 'utf8', maxBuffer: 2 ** 26 }));
  const { gitVersion } = get('/version') as { gitVersion: string };
  return podSchemaFrom([get('/openapi/v3/api/v1'), get('/openapi/v3/apis/batch/v1')], values.version ?? gitVersion);
}

function read(): PodSchema {
  if (values.kubeconfig !== undefined) return fromCluster(values.kubeconfig);
  if (positionals.length === 0) throw new Error(USAGE);
  const documents = positionals.map((file): unknown => JSON.parse(readFileSync(file, 'utf8')));
  return podSchemaFrom(documents, values.version);
}

/** One definition a line, so that the files of two releases can be compared. */
function serialise({ kubernetes, definitions }: PodSchema): string {
  const lines = Object.entries(definitions).map(([name, schema]) => `"${name}":${JSON.stringify(schema)}`);
  return `{"kubernetes":${JSON.stringify(kubernetes)},"definitions":{\n${lines.join(',\n')}\n}}\n`;
}

function index(): string {
  const files = readdirSync(values.out).filter((file) => /^\d+\.\d+\.(json|ts)$/.test(file));
  files.sort(compareMinors);
  const identifier = (file: string): string => `v${file.split('.', 2).join('_')}`;
  const attributes = (file: string): string => (file.endsWith('.json') ? " with { type: 'json' }" : '');
  return [
    '// Rewritten by `npm run schema:add`. A .json file is a whole schema; a .ts file lists the changes of one minor.',
    ...files.map((file) => `import ${identifier(file)} from './${file}'${attributes(file)};`),
    '\n/** Oldest first. */',
    `export const RELEASES: readonly unknown[] = [${files.map(identifier).join(', ')}];\n`,
  ].join('\n');
}

try {
  const schema = read();
  if (schema.kubernetes === undefined) throw new Error('The documents do not name their release: add --version 1.NN');
  const missing = ['Pod', 'JobSpec'].filter((name) => !(name in schema.definitions));
  if (missing.length > 0) throw new Error(`The documents do not define ${missing.join(' or ')}.\n${USAGE}`);
  writeFileSync(join(values.out, `${schema.kubernetes}.json`), serialise(schema));
  rmSync(join(values.out, `${schema.kubernetes}.ts`), { force: true });
  writeFileSync(join(values.out, 'index.ts'), index());
  console.log(`Added Kubernetes ${schema.kubernetes}. Now run \`npm run generate\`.`);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
