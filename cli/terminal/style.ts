import stringWidth from 'fast-string-width';
import { printable } from './printable.ts';

const CODES = { red: 31, green: 32, yellow: 33, blue: 94, magenta: 95, grey: 90 };
export type Colour = keyof typeof CODES;

/** All text reaches the terminal as spans, which is where it is made printable. */
export type Span = string | { readonly text: string; readonly colour?: Colour };
export type Cell = Span | readonly Span[];

export function wantsColour(flag = true): boolean {
  return flag && process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

function renderCell(cell: Cell, coloured: boolean): string {
  return [cell]
    .flat()
    .map((span) => {
      // String() is for a malformed object, whose "text" may be anything.
      if (typeof span !== 'object') return printable(String(span));
      const text = printable(String(span.text));
      return coloured && span.colour !== undefined ? `\x1b[${CODES[span.colour]}m${text}\x1b[0m` : text;
    })
    .join('');
}

/** In terminal columns: a Chinese character or an emoji takes two, and a combining accent none. */
const widthOf = (cell: Cell): number => stringWidth(renderCell(cell, false));

export function columnWidths(rows: readonly (readonly Cell[])[], atLeast: readonly number[] = []): number[] {
  const widths = [...atLeast];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(cell))));
  return widths;
}

/** Columns two spaces apart. */
export function renderTable(
  rows: readonly (readonly Cell[])[],
  coloured = false,
  widths = columnWidths(rows),
): string[] {
  const pad = (cell: Cell, column: number): string =>
    renderCell(cell, coloured) + ' '.repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

const LABEL_WIDTH = 17;

/** A label and its value on each line. A field without a value is left out. */
export function renderFields(fields: readonly (readonly [string, Cell | undefined])[], coloured: boolean): string[] {
  return fields.flatMap(([label, value]) =>
    value === undefined ? [] : [(label.padEnd(LABEL_WIDTH) + renderCell(value, coloured)).trimEnd()],
  );
}

export const ICONS = {
  good: { text: '✔', colour: 'green' },
  progressing: { text: '◌', colour: 'blue' },
  paused: { text: '॥' },
  failed: { text: '✖', colour: 'red' },
  error: { text: '⚠', colour: 'red' },
  inconclusive: { text: '?', colour: 'yellow' },
  waiting: { text: '◷', colour: 'yellow' },
  idle: { text: '•' },
} as const satisfies Record<string, Span>;

const STATUS_ICONS = new Map<string, Span>([
  ['Healthy', ICONS.good],
  ['Successful', ICONS.good],
  ['Progressing', ICONS.progressing],
  ['Running', ICONS.progressing],
  ['Paused', ICONS.paused],
  ['Degraded', ICONS.failed],
  ['Failed', ICONS.failed],
  ['ReplicaFailure', ICONS.failed],
  ['Error', ICONS.error],
  ['Pending', ICONS.waiting],
  ['ScaledDown', ICONS.idle],
]);

export function statusCell(status: string, icon = STATUS_ICONS.get(status) ?? ICONS.inconclusive): Span[] {
  return [icon, ' ', String(status)];
}

export function joinCells(cells: readonly Cell[], separator: string): Span[] {
  return cells.flatMap((cell, index) => [...(index === 0 ? [] : [separator]), ...[cell].flat()]);
}
