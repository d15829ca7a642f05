// Names that Outrider makes from other names. One that is valid stays as it is, so that existing objects are found.
import { createHash } from 'node:crypto';
import { dnsLabelFault, dnsSubdomainFault } from './names.ts';

/** A DNS label that starts with a letter. The digest keeps apart names that differ only in what was cut or replaced. */
function mended(name: string): string {
  const digest = createHash('sha256').update(name).digest('hex').slice(0, 8);
  const plain = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return `${(/^[a-z]/.test(plain) ? plain : `x${plain}`).slice(0, 54)}-${digest}`;
}

export function asServiceName(name: string): string {
  return dnsLabelFault(name) === undefined && /^[a-z]/.test(name) ? name : mended(name);
}

export function asObjectName(name: string): string {
  return dnsSubdomainFault(name) === undefined ? name : mended(name);
}
