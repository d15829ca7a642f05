// The short-lived RS256 token with which a GitHub App or a Google service account logs in.
import { createPrivateKey, type KeyObject, sign } from 'node:crypto';

export function privateKeyOf(pem: string, field: string): KeyObject {
  try {
    return createPrivateKey(pem);
  } catch (cause) {
    throw new Error(`${field} is not a private key in PEM format`, { cause });
  }
}

/** It is valid for ten minutes, the most that GitHub takes, and from a minute ago, since clocks differ. */
export function signedToken(claims: object, key: KeyObject): string {
  const iat = Math.floor(Date.now() / 1000) - 60;
  const parts = [
    { alg: 'RS256', typ: 'JWT' },
    { ...claims, iat, exp: iat + 600 },
  ];
  const content = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${content}.${sign('sha256', Buffer.from(content), key).toString('base64url')}`;
}
