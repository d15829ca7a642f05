export const isUtf16 = (bytes: Buffer): boolean => ['fffe', 'feff'].includes(bytes.subarray(0, 2).toString('hex'));

/** UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` writes. */
export function decodeText(bytes: Buffer): string {
  if (!isUtf16(bytes)) return bytes.toString().replace(/^\ufeff/, '');
  const units = Buffer.from(bytes.subarray(2, bytes.length - (bytes.length % 2)));
  return (bytes[0] === 0xfe ? units.swap16() : units).toString('utf16le');
}
