// The replies of Flux: RFC 4180 tables, each under rows that give its columns' types and defaults.
import { parseTime } from '../../api/time.ts';
import { excerpt, unexpected } from '../../clients/http/replies.ts';
import { parseDecimal } from '../../languages/decimal.ts';

export type Cell = string | number | bigint | boolean | Date | null;

interface Table {
  readonly types: readonly string[];
  defaults?: readonly string[];
  columns?: Readonly<Record<'value' | 'error' | 'series', number>>;
}

/** The `_value`s of each series. Throws for a query that failed after its reply had begun. */
export function seriesOfAnnotatedCsv(text: string): Cell[][] {
  const series: Cell[][] = [];
  let lastSeries: string | undefined;
  let table: Table | undefined;
  for (const row of rowsOf(text)) {
    const [annotation = ''] = row;
    if (annotation === '#datatype') table = { types: row };
    else if (annotation === '#group' || (row.length === 1 && annotation === '')) continue;
    else if (row.length !== table?.types.length) unexpected('annotated CSV', row.join(','));
    else if (annotation === '#default') table.defaults = row;
    else if (table.columns === undefined) {
      table.columns = {
        value: row.indexOf('_value'),
        series: row.indexOf('table'),
        error: row[2] === 'reference' ? row.indexOf('error') : -1,
      };
    } else {
      const { value, error } = table.columns;
      if (error >= 0) throw new Error(`the query failed: ${excerpt(row[error] ?? '')}`);
      if (value < 0) throw new Error('the query gives a table without a _value column');
      const name = row[table.columns.series] ?? '';
      if (name !== lastSeries) series.push([]);
      lastSeries = name;
      series.at(-1)?.push(cellOf(row[value] || (table.defaults?.[value] ?? ''), table.types[value] ?? ''));
    }
  }
  return series;
}

function cellOf(text: string, type: string): Cell {
  if (type === 'string') return text;
  if (text === '') return null;
  const mistyped = (): never => unexpected(`a ${type}`, text);
  if (type === 'double') return parseDecimal(text) ?? mistyped();
  if (type === 'long' || type === 'unsignedLong') return /^-?\d{1,20}$/.test(text) ? BigInt(text) : mistyped();
  if (type === 'boolean') return text === 'true' || text === 'false' ? text === 'true' : mistyped();
  return type.startsWith('dateTime') ? new Date(parseTime(text) ?? mistyped()) : text;
}

function* rowsOf(text: string): Generator<string[]> {
  const delimiter = /,|\r?\n|$/g;
  let row: string[] = [];
  for (let at = 0; at < text.length || row.length > 0;) {
    const quoteEnd = text[at] === '"' ? closingQuote(text, at) : undefined;
    delimiter.lastIndex = quoteEnd ?? at;
    const found = delimiter.exec(text)?.[0] ?? '';
    const index = delimiter.lastIndex - found.length;
    row.push(quoteEnd === undefined ? text.slice(at, index) : text.slice(at + 1, quoteEnd).replaceAll('""', '"'));
    at = index + found.length;
    if (found === ',') continue;
    yield row;
    row = [];
  }
}

function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at < 0 ? unexpected('a closing quote', text.slice(opening, opening + 80)) : at;
}
