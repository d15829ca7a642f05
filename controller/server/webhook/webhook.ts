// Starts the validating webhook. It runs on every replica, since the Service does not know which one leads.
import { messageOf } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import type { Replica } from '../../manager/manager.ts';
import { TemplateChecker } from '../../pods/template/template-checker.ts';
import type { KeyPair } from './certificate.ts';
import { followMountedCertificate } from './mounted-certificate.ts';
import { OwnCertificate, WEBHOOK_CONFIGURATIONS } from './own-certificate.ts';
import { Reviewer, WEBHOOK_ACCOUNT } from './review.ts';
import { WEBHOOK_PATH, WebhookServer } from './server.ts';

export async function serveWebhook(replica: Replica): Promise<void> {
  const { options, client, clock, log, signal, settings, watchedNamespace } = replica;
  const { webhookPort: port, webhookCertDir: folder, instanceId } = options;
  if (!port) return;

  const warn = (message: string): void => log.warn(message);
  const reviewer = new Reviewer({
    checker: new TemplateChecker(client),
    client,
    clock,
    thread: replica.shares.thread,
    settings,
    instanceId,
    watchedNamespace,
  });
  const server = new WebhookServer(
    (request) => reviewer.review(request),
    warn,
    (size) => replica.shares.thread.turn(`${WEBHOOK_ACCOUNT}/(${size} bodies)`, 'pass'),
  );
  await server.listen(port, options.bindAddress).catch((error: unknown) => {
    throw new Error(`cannot listen on --webhook-port ${port}: ${messageOf(error)}`, { cause: error });
  });
  whenStopping(signal, () => void server.close());

  const serve = (pair: KeyPair): void => {
    const expires = server.use(pair);
    log.info({ port, expires }, `Serving ${WEBHOOK_PATH}`);
  };
  // Releases work without the webhook, so start-up waits for neither the schema nor the certificate.
  void reviewer.warmUp();
  if (folder) void followMountedCertificate({ folder, clock, signal, serve, warn });
  else keepOwnCertificate(replica, serve, warn);
}

function keepOwnCertificate(replica: Replica, serve: (pair: KeyPair) => void, warn: (message: string) => void): void {
  const { options, client, clock, namespace, signal } = replica;
  const { webhookService: service, webhookSecret: secret, webhookConfiguration: configuration } = options;
  const certificate = new OwnCertificate({ client, clock, namespace, service, secret, configuration, serve, warn });
  const informer = new Informer(client, { resource: WEBHOOK_CONFIGURATIONS, name: configuration }, { clock });
  informer.store.onChange(() => certificate.wake());
  informer.start();
  void certificate.run();
  whenStopping(signal, () => {
    informer.stop();
    certificate.stop();
  });
}

function whenStopping(signal: AbortSignal, task: () => void): void {
  if (signal.aborted) task();
  else signal.addEventListener('abort', task, { once: true });
}
