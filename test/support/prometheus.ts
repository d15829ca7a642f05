// A real Prometheus, behind a password, that scrapes a service of ours.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Daemon, findPrograms, freePort, PROMETHEUS, temporaryFolder } from './index.ts';

export const PROMETHEUS_LOGIN = { username: 'reader', password: 'reader-passw0rd' };
const PASSWORD_BCRYPT = '$2b$04$4IDWgr3QtkbTAFc4sP9A4.Uzt6mJQaSw1a1pgh2SdV.gwAMJeq38u';

export interface RunningPrometheus {
  readonly address: string;
  stop(): Promise<void>;
}

/** `expose` gives the text of each scrape, and `jobs` are further scrape jobs. Returns once `readyQuery` has a result. */
export async function startPrometheus(
  expose: () => string,
  readyQuery: string,
  jobs: object[] = [],
): Promise<RunningPrometheus> {
  const service = createServer((_, response) => response.end(expose()));
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const folder = temporaryFolder('prometheus');
  const file = (name: string, content: object): string => {
    writeFileSync(join(folder.path, name), JSON.stringify(content));
    return join(folder.path, name);
  };
  const targets = [`127.0.0.1:${(service.address() as AddressInfo).port}`];
  const scrapes = {
    scrape_configs: [{ job_name: 'shop', scrape_interval: '500ms', static_configs: [{ targets }] }, ...jobs],
  };
  const { username, password } = PROMETHEUS_LOGIN;
  const host = `127.0.0.1:${await freePort()}`;
  const daemon = new Daemon({
    program: (await findPrograms(PROMETHEUS)).prometheus,
    args: [
      `--config.file=${file('prometheus.yml', scrapes)}`,
      `--web.config.file=${file('web.yml', { basic_auth_users: { [username]: PASSWORD_BCRYPT } })}`,
      `--web.listen-address=${host}`,
      `--storage.tsdb.path=${join(folder.path, 'data')}`,
    ],
    logFile: join(folder.path, 'log'),
  }).start();
  await daemon.waitUntil(`a result for ${readyQuery}`, async () => {
    const headers = { authorization: `Basic ${btoa(`${username}:${password}`)}` };
    const reply = await fetch(`http://${host}/api/v1/query?query=${encodeURIComponent(readyQuery)}`, { headers });
    return (await reply.json()).data.result.length > 0;
  });
  return {
    address: `http://${host}`,
    async stop() {
      await daemon.stop();
      service.close().closeAllConnections();
      folder.remove();
    },
  };
}
