import { once } from 'node:events';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { issueCertificate } from '../../controller/server/webhook/certificate.ts';

/** A JSON server on `localhost` that the API server can call, for as long as the namespace's test runs. */
export async function serveJsonOverTls(ns, answer) {
  const pair = await issueCertificate('localhost', Date.now());
  const server = createServer(pair, async (request, response) => {
    const body = await text(request);
    const reply = answer(request, body === '' ? undefined : JSON.parse(body));
    response.writeHead(reply === undefined ? 404 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(reply ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  ns.defer(() => server.close().closeAllConnections());
  return { port: server.address().port, caBundle: Buffer.from(pair.cert).toString('base64') };
}
