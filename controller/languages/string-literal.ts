/**
 * Escapes a value for use inside a string literal. Existing escapes stay, since templates pass patterns like `\\d+`.
 */
export function keepInLiteral(value: string, quote: string): string {
  if (quote === '`') return value.replaceAll('`', '``');
  return value.replace(/\\.|[\\\n"']/g, (found) => {
    if (found === '\n') return '\\n';
    return found === quote || found === '\\' ? `\\${found}` : found;
  });
}

/** Escapes what would end or change the value of a URL's query parameter. Existing `%XX` escapes stay. */
export function keepInParameter(value: string): string {
  return value.replace(/[&#+]|%(?![\da-f]{2})/gi, encodeURIComponent);
}
