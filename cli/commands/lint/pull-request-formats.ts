// The two formats that put a problem on its line in a pull request: SARIF, and GitHub's workflow commands.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { VERSION } from '../../../controller/api/version.ts';
import { formatPlace } from '../../../controller/languages/yaml/problems.ts';
import { STDIN_NAME } from '../../manifests/read.ts';
import { printable, printableLines } from '../../terminal/printable.ts';
import type { Report } from './lint-application.ts';
import type { Finding } from './lint-manifests.ts';
import { describeFinding } from './report.ts';

const SARIF_SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

/** The top of the Git checkout around the working folder. Without one, the working folder. */
export function repositoryRoot(folder = process.cwd()): string {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? process.cwd() : repositoryRoot(dirname(folder));
}

/** GitHub matches a path only as Git has it: from the repository's root, through no link. Undefined for a file outside. */
function pathInRepository(file: string, root: string): string | undefined {
  const path = relative(root, existsSync(file) ? realpathSync(file) : resolve(file));
  const segments = path.split(sep);
  return file === STDIN_NAME || segments[0] === '..' || isAbsolute(path) ? undefined : segments.join('/') || '.';
}

function messageOf(finding: Finding, { kubeVersions }: Report): string {
  const lines = [describeFinding(finding, kubeVersions), ...(finding.hint === undefined ? [] : [finding.hint])];
  return lines.map(printable).join('\n');
}

/** A line break would end the command, and what follows it could be another. */
const escapeData = (text: string): string => text.replace(/[%\r\n]/g, encodeURIComponent);
const escapeProperty = (text: string): string => escapeData(text).replace(/[:,]/g, encodeURIComponent);

export function formatAnnotations(report: Report, root: string): string {
  const commands = report.findings.map((finding) => {
    const { severity, code, position } = finding;
    const file = pathInRepository(finding.file, root);
    const place = file === undefined ? {} : { file, ...(position && { line: position.line, col: position.column }) };
    const properties = Object.entries({ ...place, title: code }).map(
      ([name, value]) => `${name}=${printable(escapeProperty(String(value)))}`,
    );
    // The job's log shows the message alone, so it repeats the place.
    const message = `${printable(formatPlace(finding))}: ${messageOf(finding, report)}`;
    return `::${severity} ${properties.join(',')}::${escapeData(message)}\n`;
  });
  return commands.join('');
}

/** In a SARIF message `[text](target)` is a link and `{0}` is a placeholder. */
const escapeSarif = (text: string): string => text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&');

function uriOf(file: string, root: string): string {
  if (file === STDIN_NAME) return 'stdin';
  return pathInRepository(file, root)?.split('/').map(encodeURIComponent).join('/') ?? pathToFileURL(file).href;
}

/** Code scanning requires all three texts. What to write instead is in each result, where the value is known. */
function ruleOf(code: string): object {
  const text = code.replace(/(?<=.)[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return {
    id: code,
    name: code,
    shortDescription: { text },
    fullDescription: { text: `${text}, found by outrider lint in a Kubernetes manifest.` },
    help: { text: 'The message names the field and says what to write. Run outrider lint on the file to check a fix.' },
  };
}

export function formatSarif(report: Report, root: string): string {
  const codes = [...new Set(report.findings.map(({ code }) => code))];
  const results = report.findings.map((finding) => {
    // A result needs a line, also when it is about the whole file.
    const { file, code, severity, position: { line, column } = { line: 1, column: 1 } } = finding;
    const region = { startLine: line, startColumn: column, endLine: line };
    return {
      ruleId: code,
      ruleIndex: codes.indexOf(code),
      level: severity,
      message: { text: escapeSarif(messageOf(finding, report)) },
      locations: [{ physicalLocation: { artifactLocation: { uri: uriOf(file, root) }, region } }],
    };
  });
  const driver = { name: 'outrider lint', semanticVersion: VERSION, rules: codes.map(ruleOf) };
  const runs = [{ tool: { driver }, columnKind: 'utf16CodeUnits', results }];
  return `${printableLines(JSON.stringify({ $schema: SARIF_SCHEMA, version: '2.1.0', runs }, null, 2))}\n`;
}
