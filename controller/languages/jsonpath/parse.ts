// JSONPath in kubectl's dialect: one expression in braces. See "JSONPath" in docs/providers.md.
import { spend } from '../../api/budget.ts';

export const LONGEST_PATH = 4096;
export const DEEPEST_FILTER = 8;

export class JsonPathError extends Error {}

export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';
export type Operand = { readonly path: Path } | { readonly literal: string | number | boolean };
export type Step =
  | { readonly kind: 'field'; readonly name: string }
  | { readonly kind: 'wildcard' | 'descend' }
  | { readonly kind: 'index'; readonly index: number }
  | { readonly kind: 'slice'; readonly start?: number; readonly end?: number; readonly step: number }
  | { readonly kind: 'union'; readonly paths: readonly Path[] }
  | { readonly kind: 'exists'; readonly path: Path }
  | { readonly kind: 'compare'; readonly left: Operand; readonly operator: Comparison; readonly right: Operand };
export type Path = readonly Step[];

const NAME = /(?:\\.|[^\s.,[\]$@{}\\])+/sy;
const NAME_IN_FILTER = /(?:\\.|[^\s.,[\]$@{}\\()<>=!])+/sy;
const QUOTED = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"/sy;
const INTEGER = /-?\d+/y;
const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

export function parseJsonPath(source: string): Path {
  if (source.length > LONGEST_PATH) throw new JsonPathError(`jsonPath is longer than ${LONGEST_PATH} characters`);
  spend(4 * source.length);
  return new Parser(source).expression();
}

function fieldStep(written: string): Step {
  return written === '*' ? { kind: 'wildcard' } : { kind: 'field', name: written.replace(/\\(.)/gs, '$1') };
}

class Parser {
  private at = 0;

  constructor(private readonly source: string) {}

  expression(): Path {
    // Without braces kubectl prints the text itself, so a condition would be evaluated on the path instead of the
    // reply.
    this.expect(/\s*\{/y, '"{": write the path in braces, as {$.data.ok}');
    if (this.take(/\s*range\b/y) !== undefined) this.fail('a path: only the first match counts, so leave out "range"');
    const path = this.path(0);
    this.expect(/\}/y, '".", "[" or "}"');
    this.expect(/\s*$/y, 'the end: write one path, with no text around it');
    return path;
  }

  private path(depth: number): Path {
    const name = depth === 0 ? NAME : NAME_IN_FILTER;
    const steps: Step[] = [];
    this.take(/\s*[$@]/y);
    for (;;) {
      this.take(/\s+/y);
      if (this.take(/\.\./y) !== undefined) {
        const written = this.take(name);
        steps.push({ kind: 'descend' }, ...(written === undefined ? [] : [fieldStep(written)]));
      } else if (this.take(/\.?\[/y) !== undefined) {
        steps.push(...this.bracket(depth));
      } else if (this.take(/\./y) !== undefined) {
        if (steps.length > 0 || this.source[this.at] !== '}') steps.push(fieldStep(this.expect(name, 'a field name')));
      } else {
        return steps;
      }
    }
  }

  private bracket(depth: number): Path {
    if (this.take(/\?\(/y) !== undefined) return [this.filter(depth + 1)];
    const paths = [this.selector()];
    while (this.take(/\s*,/y) !== undefined) paths.push(this.selector());
    this.expect(/\s*\]/y, `a number, a slice, '*', a quoted name or "]"`);
    return paths.length > 1 ? [{ kind: 'union', paths }] : paths.flat();
  }

  private selector(): Path {
    this.take(/\s+/y);
    if (this.take(/\*/y) !== undefined) return [{ kind: 'slice', step: 1 }];
    const quoted = this.take(QUOTED);
    // As in kubectl, a dot divides fields even inside quotes, unless it is escaped.
    if (quoted !== undefined) return (quoted.slice(1, -1).match(/(?:\\.|[^.\\])+/gs) ?? ['']).map(fieldStep);
    const start = this.integer();
    if (this.take(/:/y) === undefined) return [{ kind: 'index', index: start ?? 0 }];
    const end = this.integer();
    const step = (this.take(/:/y) === undefined ? undefined : this.integer()) ?? 1;
    return step > 0 ? [{ kind: 'slice', start, end, step }] : this.fail('a step above 0');
  }

  private filter(depth: number): Step {
    if (depth > DEEPEST_FILTER) throw new JsonPathError(`jsonPath nests more than ${DEEPEST_FILTER} filters`);
    const left = this.operand(depth);
    if ('path' in left && this.take(/\)\]/y) !== undefined) return { kind: 'exists', path: left.path };
    const operator = this.expect(/[=!<>]=|[<>]/y, 'one of == != < <= > >=') as Comparison;
    const right = this.operand(depth);
    this.expect(/\)\]/y, '")]": a filter holds one comparison');
    return { kind: 'compare', left, operator, right };
  }

  private operand(depth: number): Operand {
    this.take(/\s+/y);
    if (/[@$.]/.test(this.source.charAt(this.at))) return { path: this.path(depth) };
    const written =
      this.take(QUOTED) ?? this.expect(/true|false|[-+]?\d+(\.\d*)?/y, '@.field, a number or quoted text');
    this.take(/\s+/y);
    if (!/^['"]/.test(written)) return { literal: /^[tf]/.test(written) ? written === 'true' : Number(written) };
    const unescape = (_: string, code: string): string =>
      code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code);
    return { literal: written.slice(1, -1).replace(/\\(u[\da-fA-F]{4}|.)/gs, unescape) };
  }

  private integer(): number | undefined {
    const digits = this.take(INTEGER);
    return digits === undefined ? undefined : Number(digits);
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const text = pattern.exec(this.source)?.[0];
    this.at += text?.length ?? 0;
    return text;
  }

  private expect(pattern: RegExp, wanted: string): string {
    return this.take(pattern) ?? this.fail(wanted);
  }

  private fail(wanted: string): never {
    const rest = this.source.slice(this.at);
    const found = rest === '' ? 'the end' : JSON.stringify(rest.slice(0, 20));
    throw new JsonPathError(`invalid jsonPath: found ${found} at character ${this.at + 1}, expected ${wanted}`);
  }
}
