/** Escapes that the value already has stay, since templates pass patterns such as `\\d+` this way. */
export function keepInLiteral(value: string, quote: string): string {
  if (quote === '`') return value.replaceAll('`', '``');
  return value.replace(/\\.|[\\\n"']/g, (found) => {
    if (found === '\n') return '\\n';
    return found === quote || found === '\\' ? `\\${found}` : found;
  });
}
