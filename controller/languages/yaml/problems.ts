import type { Problem } from '../../api/problem.ts';
import type { Position } from './positions.ts';

export interface FileProblem extends Problem {
  readonly file: string;
  /** Absent if the file could not be read. */
  readonly position?: Position;
}

export function formatPlace({ file, position }: Pick<FileProblem, 'file' | 'position'>): string {
  return position === undefined ? file : `${file}:${position.line}:${position.column}`;
}

/** Ends the reading of one document. */
export class DocumentError extends Error {
  constructor(
    readonly code: string,
    /** Within the document. */
    readonly offset: number,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
    this.name = 'DocumentError';
  }
}
