// The certificate authorities for a TLS connection that has none of its own. Node knows only its built-in list and
// NODE_EXTRA_CA_CERTS. Go programs, such as kubectl and Argo Rollouts, read the system's files, so users mount theirs there.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls, { type SecureContext } from 'node:tls';

interface SystemStore {
  /** Only the first that can be read is used. */
  readonly files: readonly string[];
  readonly folders: readonly string[];
}

/** Where Linux distributions keep their authorities. */
const SYSTEM_STORE: SystemStore = {
  files: [
    '/etc/ssl/certs/ca-certificates.crt',
    '/etc/pki/tls/certs/ca-bundle.crt',
    '/etc/ssl/ca-bundle.pem',
    '/etc/pki/tls/cacert.pem',
    '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
    '/etc/ssl/cert.pem',
  ],
  folders: ['/etc/ssl/certs', '/etc/pki/tls/certs'],
};

/**
 * In PEM. As in Go, SSL_CERT_FILE replaces the system's file, SSL_CERT_DIR replaces its folders, and whatever cannot be
 * read is skipped. Node's built-in list counts as part of the system, so setting both variables leaves it out.
 */
export function trustedAuthorities(env: NodeJS.ProcessEnv = process.env, system = SYSTEM_STORE): string[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders, NODE_EXTRA_CA_CERTS: extra } = env;
  const texts = [
    ...(file && folders ? [] : tls.rootCertificates),
    (file ? [file] : system.files).map(tryRead).find((text) => text !== undefined),
    ...(folders ? folders.split(delimiter) : system.folders).flatMap(filesIn).map(tryRead),
    extra && tryRead(extra),
  ];
  // Most are found three times over, and parsing them is the slow part.
  const unique = new Map(certificatesIn(texts.join('\n')).map((pem) => [pem.replace(/\s/g, ''), pem]));
  return [...unique.values()];
}

export function certificatesIn(text: string): string[] {
  return text.match(/-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----[^-]+-----END \1-----/g) ?? [];
}

let shared: { readonly variables: string; readonly context: SecureContext } | undefined;

/** The files are read at the first call, and all connections share the result. */
export function trustedContext(): SecureContext {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const variables = JSON.stringify([SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS]);
  if (shared?.variables !== variables) {
    shared = { variables, context: tls.createSecureContext({ ca: trustedAuthorities() }) };
  }
  return shared.context;
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function tryRead(path: string): string | undefined {
  try {
    return statSync(path).isFile() ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}
