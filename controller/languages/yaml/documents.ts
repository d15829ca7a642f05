// Reads the YAML or JSON documents of one file as kubectl does, and remembers where each field is written.
import type { JsonObject } from '../../api/json.ts';
import type { PathSegment } from '../../api/problem.ts';
import { hasMoreValuesThan } from './count.ts';
import { aliasAllowance, MAX_FILE_PROBLEMS, MAX_FILE_VALUES } from './limits.ts';
import { type Position, positionFinder } from './positions.ts';
import { DocumentError, type FileProblem } from './problems.ts';
import { splitDocuments, type Chunk } from './split.ts';
import { parseSyntax } from './syntax.ts';
import { tooManyValues, ValueReader, type Budget } from './values.ts';

/** One document of any shape, such as a values file. */
export interface ParsedDocument {
  readonly value: unknown;
  /** Where a scalar is written, or the key of anything else. A path that is not there gives its nearest parent. */
  locate(path: readonly PathSegment[], part?: 'key' | 'value'): Position;
}

interface ParsedDocuments {
  /** Without the empty ones. */
  readonly documents: readonly ParsedDocument[];
  readonly problems: readonly FileProblem[];
}

/** Works a block at a time, because one `replace` over the whole text holds all its matches in memory. */
function withPlainLineEnds(text: string): string {
  if (!text.includes('\r')) return text;
  const blocks: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end += 65_536;
    if (text[end] === '\n') end++;
    blocks.push(text.slice(start, end).split(/\r\n?/).join('\n'));
  }
  return blocks.join('');
}

/** Parse this many characters before counting values. A file that is not YAML at all usually fails sooner that way. */
const READ_BEFORE_COUNTING = 65_536;

export function parseDocuments(written: string, file: string, mostValues = MAX_FILE_VALUES): ParsedDocuments {
  const text = withPlainLineEnds(written.replace(/^\ufeff/, ''));
  const budget = { values: mostValues, aliased: aliasAllowance(text.length) };
  const source: Source = { file, positionOf: positionFinder(text), budget };
  const documents: ParsedDocument[] = [];
  const problems: FileProblem[] = [];
  const report = ({ code, message, hint, offset }: DocumentError, start: number): void => {
    problems.push({
      severity: 'error',
      code,
      path: [],
      message,
      hint,
      file,
      position: source.positionOf(start + offset),
    });
  };
  let counted = false;
  for (const chunk of splitDocuments(text)) {
    if (!counted && chunk.offset + chunk.text.length > READ_BEFORE_COUNTING) {
      counted = true;
      if (hasMoreValuesThan(mostValues, text)) {
        report(tooManyValues(0), chunk.offset);
        break;
      }
    }
    try {
      if (problems.filter((problem) => problem.severity === 'error').length >= MAX_FILE_PROBLEMS) {
        throw new DocumentError('TooManyErrors', 0, 'too many errors: the rest was not read');
      }
      const document = parseChunk(chunk, source, problems);
      if (document.value !== null) documents.push(document);
    } catch (error) {
      if (!(error instanceof DocumentError)) throw error;
      report(error, chunk.offset);
      if (budget.values < 0 || error.code === 'TooManyErrors') break;
    }
  }
  return { documents, problems };
}

interface Source {
  readonly file: string;
  readonly positionOf: (offset: number) => Position;
  readonly budget: Budget;
}

function parseChunk(chunk: Chunk, { file, positionOf, budget }: Source, problems: FileProblem[]): ParsedDocument {
  const { root, ignoredFrom } = parseSyntax(chunk.text);
  const reader = new ValueReader(budget);
  const value = reader.read(root);
  const { places } = reader;
  const start = root?.range[0] ?? 0;
  const at = (offset: number): Position => positionOf(chunk.offset + offset);
  const warn = (code: string, path: readonly PathSegment[], offset: number, message: string, hint: string): void => {
    if (problems.length >= MAX_FILE_PROBLEMS) return;
    problems.push({ severity: 'warning', code, path, message, hint, file, position: at(offset) });
  };

  for (const { path, offset, earlier } of reader.duplicates) {
    const message = `duplicate key: it replaces the one on line ${at(earlier).line}`;
    warn('DuplicateKey', path, offset, message, 'remove one of the two');
  }
  if (ignoredFrom !== undefined) {
    warn('IgnoredText', [], ignoredFrom, 'kubectl ignores what follows "..."', 'separate documents with "---"');
  }

  const locate: ParsedDocument['locate'] = (path, part = 'value') => {
    let [inside, offset] = [value, start];
    for (const [index, segment] of path.entries()) {
      const place = places.get(inside)?.get(segment);
      if (place === undefined) break;
      offset = index === path.length - 1 ? place[part] : place.key;
      inside = (inside as JsonObject)[segment];
    }
    return at(offset);
  };
  return { value, locate };
}
