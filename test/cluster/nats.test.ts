// Notifications to a real NATS server, from the built program. These need no cluster.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, nkeys } from '@nats-io/transport-node';
import { expect } from 'chai';
import { findSystemProgram } from '../../hack/cluster/programs.ts';
import { notificationConfigMap } from '../support/inbox.ts';
import { Daemon, eventually, freePort, PROJECT_ROOT, rollout, run, temporaryFolder } from '../support/index.ts';

describe('notifications through real NATS', () => {
  it('arrive by password and by nkey, and fail on a wrong password or a forbidden subject', async () => {
    const [folder, key, host] = [temporaryFolder('nats'), nkeys.createUser(), `127.0.0.1:${await freePort()}`];
    const file = (name: string, content: object): string => {
      writeFileSync(join(folder.path, name), JSON.stringify(content));
      return join(folder.path, name);
    };
    const users = [
      { user: 'me', password: 'right', permissions: { publish: 'releases.*' } },
      { nkey: key.getPublicKey() },
    ];
    const daemon = new Daemon({
      program: findSystemProgram('nats-server'),
      args: ['--config', file('nats.conf', { listen: host, authorization: { users } })],
      logFile: join(folder.path, 'log'),
    }).start();
    let reader;
    try {
      await daemon.waitUntil(
        'NATS',
        async () => (reader = await connect({ servers: host, user: 'me', pass: 'right' })),
      );
      const got: unknown[] = [];
      reader.subscribe('>', { callback: (_, it) => got.push([it.subject, it.string(), it.headers?.get('team')]) });
      await reader.flush();
      const settings = notificationConfigMap({
        'service.nats.password': { url: `nats://${host}`, user: 'me', password: 'right', headers: { team: 'shop' } },
        'service.nats.nkey': { Url: host, Nkey: Buffer.from(key.getSeed()).toString() },
        'service.nats.wrong': { url: `nats://me:mistaken@${host}` },
        'template.t': { message: 'hé {{.rollout.metadata.name}}\r\nPUB' },
      });
      const to = ['password:releases.a', 'nkey:b', 'wrong:releases.c', 'password:other', 'password:a b'];
      const { stdout, stderr } = await run(process.execPath, [
        ...[join(PROJECT_ROOT, 'dist', 'outrider.js'), 'notifications', 'send', 't', file('web.json', rollout())],
        ...[`--config-map=${file('settings.json', settings)}`, ...to.map((it) => `--recipient=${it}`)],
      ]);
      expect(stdout, stderr).to.equal('sent t to password:releases.a\nsent t to nkey:b\n');
      expect(stderr).to.match(/Authorization Violation.*\n.*Permissions Violation.*\n.*is not a NATS subject/i);
      await eventually('both messages', () => got.length >= 2);
      expect(got).to.deep.equal([
        ['releases.a', 'hé web\r\nPUB', 'shop'],
        ['b', 'hé web\r\nPUB', undefined],
      ]);
    } finally {
      await reader?.close();
      await daemon.stop();
      folder.remove();
    }
  });
});
