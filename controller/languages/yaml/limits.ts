// What the reader refuses. docs/lint.md states the same numbers.

export const MAX_FILE_BYTES = 32 * 2 ** 20;
/** Words, brackets, indents and line ends. A syntax tree costs about 200 bytes for each. */
export const MAX_DOCUMENT_TOKENS = 1_000_000;
/** Keys, scalars, maps and lists, and what nested merges copy. They are kept, each with its place, until the command ends. */
export const MAX_FILE_VALUES = 3_000_000;
/** No request to an API server may be larger. Reading a quoted text costs about 30 bytes a character. */
export const MAX_QUOTED_LENGTH = 3 * 2 ** 20;
export const MAX_DEPTH = 200;
/** Reading a file stops after this many problems: it is then most likely not YAML at all. */
export const MAX_FILE_PROBLEMS = 100;

/** How many values and characters the aliases of one file may stand for, all together. */
export function aliasAllowance(fileLength: number): number {
  return 2 ** 20 + 10 * fileLength;
}
