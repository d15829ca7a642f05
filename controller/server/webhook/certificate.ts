// The webhook's self-signed certificate, which is its own authority.
import { createPrivateKey, KeyObject, webcrypto, X509Certificate } from 'node:crypto';

/** Both in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

const DAY_MS = 86_400_000;
export const LIFETIME_MS = 365 * DAY_MS;
export const RENEW_BEFORE_MS = 120 * DAY_MS;
/** An API server whose clock is behind must not find the certificate not yet valid. */
const BACKDATE_MS = DAY_MS;

export async function issueCertificate(dnsName: string, now: number): Promise<KeyPair> {
  // Needed about once a year, so it is not loaded before then.
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');

  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    // Two certificates share a bundle during a renewal, and verifiers tell them apart by name.
    name: `CN=outrider-webhook-${webcrypto.randomUUID()}`,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(now + LIFETIME_MS),
    signingAlgorithm: algorithm,
    keys,
    extensions: [
      new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: dnsName }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    ],
  });
  return {
    cert: `${certificate.toString('pem')}\n`,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

/** Whether the pair belongs together, is for this name, and is valid now and for `marginMs` more. */
export function isFit({ cert, key }: KeyPair, dnsName: string, now: number, marginMs: number): boolean {
  try {
    const certificate = new X509Certificate(cert);
    return (
      certificate.checkPrivateKey(createPrivateKey(key)) &&
      certificate.checkHost(dnsName) !== undefined &&
      Date.parse(certificate.validFrom) <= now &&
      now + marginMs < Date.parse(certificate.validTo)
    );
  } catch {
    return false;
  }
}
