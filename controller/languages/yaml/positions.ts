/** Both count from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** A mark for each line would take many times the memory of a file of short lines. */
const CHARACTERS_PER_MARK = 256;
const NEWLINE = 10;

/** Reads the text on first use, and only as far as it must: most files never need a position. */
export function positionFinder(text: string): (offset: number) => Position {
  const advance = ({ line, column }: Position, from: number, to: number): Position => {
    for (let at = from; at < to; at++) {
      if (text.charCodeAt(at) !== NEWLINE) column++;
      else [line, column] = [line + 1, 1];
    }
    return { line, column };
  };
  let last: Position = { line: 1, column: 1 };
  const marks = [last];
  return (offset) => {
    const index = Math.floor(offset / CHARACTERS_PER_MARK);
    while (marks.length <= index) {
      last = advance(last, (marks.length - 1) * CHARACTERS_PER_MARK, marks.length * CHARACTERS_PER_MARK);
      marks.push(last);
    }
    return advance(marks[index] ?? last, index * CHARACTERS_PER_MARK, offset);
  };
}
