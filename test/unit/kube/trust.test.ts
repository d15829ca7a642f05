import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect } from 'chai';
import { trustedAuthorities } from '../../../controller/kube/trust.ts';
import { type TemporaryFolder, temporaryFolder } from '../../../hack/cluster/processes.ts';

describe('trustedAuthorities', () => {
  let folder: TemporaryFolder;
  const at = (name: string): string => join(folder.path, name);
  const pem = (name: string): string => `-----BEGIN CERTIFICATE-----\n${name}\n-----END CERTIFICATE-----\n`;
  before(() => {
    folder = temporaryFolder('trust');
    const files = {
      bundle: pem('bundle'),
      second: pem('second'),
      'certs/..data/ca.crt': pem('mounted'),
      'certs/nested/ca.crt': pem('nested'),
      'certs/README': 'not a certificate',
      file: `\uFEFF# ours\r\n${pem('file').replaceAll('\n', '\r\n')}${pem('file')}`,
      'a/any-name': pem('a'),
      'b/b.pem': pem('b'),
      extra: pem('extra'),
    };
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(at(name)), { recursive: true });
      writeFileSync(at(name), text);
    }
    // As the kubelet mounts a ConfigMap.
    symlinkSync('..data/ca.crt', at('certs/ca.crt'));
    symlinkSync('nowhere', at('certs/dangling'));
  });
  after(() => folder.remove());

  const cases: [name: string, variables: Record<string, string>, want: string][] = [
    ["takes the system's first file and its folders", {}, 'built-in bundle mounted'],
    ['puts SSL_CERT_FILE in place of the file', { SSL_CERT_FILE: 'file' }, 'built-in file mounted'],
    ['puts SSL_CERT_DIR in place of the folders', { SSL_CERT_DIR: 'a:absent:b' }, 'built-in bundle a b'],
    ['takes nothing else if both are set', { SSL_CERT_FILE: 'file', SSL_CERT_DIR: 'a' }, 'file a'],
    [
      'always adds NODE_EXTRA_CA_CERTS',
      { SSL_CERT_FILE: 'absent', SSL_CERT_DIR: 'a', NODE_EXTRA_CA_CERTS: 'extra' },
      'a extra',
    ],
  ];
  for (const [name, variables, want] of cases) {
    it(name, () => {
      const env = Object.entries(variables).map(([key, names]) => [key, names.split(':').map(at).join(':')]);
      const system = { files: ['absent', 'bundle', 'second'].map(at), folders: [at('certs')] };
      const found = trustedAuthorities(Object.fromEntries(env), system);
      const own = found.filter((it) => !rootCertificates.includes(it)).map((it) => it.split(/\s+/)[2]);
      expect([...(found.length > own.length ? ['built-in'] : []), ...own].join(' ')).to.equal(want);
    });
  }
});
