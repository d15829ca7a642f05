// Keeps one certificate for all replicas: in a Secret, and trusted by the ValidatingWebhookConfiguration.
// There is no leader here. Every write has a precondition, and the replica that loses takes the winner's result.
import type { KubeObject, StringMap } from '../../api/objects.ts';
import { defineResource, SECRETS } from '../../api/resources.ts';
import { hasCode, type KubeClient } from '../../kube/client-interface.ts';
import { backoff, sleep, type Clock } from '../../kube/clock.ts';
import { messageOf } from '../../kube/errors.ts';
import { isFit, issueCertificate, RENEW_BEFORE_MS, type KeyPair } from './certificate.ts';

export const WEBHOOK_CONFIGURATIONS = {
  ...defineResource(
    'admissionregistration.k8s.io/v1',
    'validatingwebhookconfigurations',
    'ValidatingWebhookConfiguration',
  ),
  clusterScoped: true,
};

interface Secret extends KubeObject {
  readonly type?: string;
  readonly data?: StringMap;
}

interface WebhookConfiguration extends KubeObject {
  readonly webhooks?: readonly {
    readonly clientConfig: {
      readonly caBundle?: string;
      readonly service?: { readonly name: string; readonly namespace: string };
    };
  }[];
}

interface OwnCertificateOptions {
  readonly client: Pick<KubeClient, 'find' | 'create' | 'update'>;
  readonly clock: Clock;
  readonly namespace: string;
  readonly service: string;
  readonly secret: string;
  readonly configuration: string;
  readonly serve: (pair: KeyPair) => void;
  readonly warn: (message: string) => void;
}

/** How long the API servers get to see a new bundle before the new certificate is served. */
export const SETTLE_MS = 10_000;
const CHECK_EVERY_MS = 10 * 60_000;
const CONFLICT_RETRY_MS = 100;

const encode = (text: string): string => Buffer.from(text).toString('base64');
const decode = (base64 = ''): string => Buffer.from(base64, 'base64').toString();

export class OwnCertificate {
  private served: KeyPair | undefined;
  private published: { readonly cert: string; readonly at: number } | undefined;
  private waking = new AbortController();
  private stopped = false;
  /** The name that the API server expects. */
  private readonly dnsName: string;

  constructor(private readonly options: OwnCertificateOptions) {
    this.dnsName = `${options.service}.${options.namespace}.svc`;
  }

  async run(): Promise<void> {
    for (let failures = 0; !this.stopped;) {
      this.waking = new AbortController();
      let waitMs: number;
      try {
        waitMs = await this.reconcile();
        failures = 0;
      } catch (error) {
        const lostRace = hasCode(error, 409);
        if (!lostRace && !this.stopped)
          this.options.warn(`The webhook's certificate is not in place: ${messageOf(error)}`);
        waitMs = backoff(++failures, lostRace ? CONFLICT_RETRY_MS : 1000, 5 * 60_000);
      }
      await sleep(this.options.clock, waitMs, this.waking.signal);
    }
  }

  /** The configuration changed: another replica renewed, or an apply wiped the bundle. */
  wake(): void {
    this.waking.abort();
  }

  stop(): void {
    this.stopped = true;
    this.wake();
  }

  /** One pass. Returns how long to wait for the next. */
  async reconcile(): Promise<number> {
    const { client, clock, configuration: name } = this.options;
    // Read this before the Secret. Its resourceVersion then stops a slow replica from publishing an outdated CA bundle.
    const reading = client.find<WebhookConfiguration>({ resource: WEBHOOK_CONFIGURATIONS, name });
    await reading.catch(() => undefined);
    const { pair, bundle } = await this.ensureSecret();

    const { served } = this;
    const canWait = served !== undefined && bundle.includes(served.cert) && isFit(served, this.dnsName, clock.now(), 0);
    if (!canWait) this.serve(pair);
    await this.publish(await reading, bundle);

    if (this.published?.cert !== pair.cert) this.published = { cert: pair.cert, at: clock.monotonic() };
    const settling = this.published.at + SETTLE_MS - clock.monotonic();
    if (settling <= 0) this.serve(pair);
    return this.served?.cert === pair.cert ? CHECK_EVERY_MS : settling;
  }

  private serve(pair: KeyPair): void {
    if (this.served?.cert === pair.cert) return;
    this.options.serve(pair);
    this.served = pair;
  }

  private async ensureSecret(): Promise<{ pair: KeyPair; bundle: string }> {
    const { client, clock, namespace, secret: name } = this.options;
    const secret = await client.find<Secret>({ resource: SECRETS, namespace, name });
    const stored = { cert: decode(secret?.data?.['tls.crt']), key: decode(secret?.data?.['tls.key']) };
    if (isFit(stored, this.dnsName, clock.now(), RENEW_BEFORE_MS)) {
      return { pair: stored, bundle: decode(secret?.data?.['ca.crt']) || stored.cert };
    }

    const pair = await issueCertificate(this.dnsName, clock.now());
    // The former certificate stays trusted, since the replicas serve it until they have seen the new one published.
    const bundle = pair.cert + (isFit(stored, this.dnsName, clock.now(), 0) ? stored.cert : '');
    const data = { 'tls.crt': encode(pair.cert), 'tls.key': encode(pair.key), 'ca.crt': encode(bundle) };
    if (secret === undefined) {
      const metadata = { name, namespace };
      await client.create<Secret>(SECRETS, {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata,
        type: 'kubernetes.io/tls',
        data,
      });
    } else await client.update<Secret>(SECRETS, { ...secret, data: { ...secret.data, ...data } });
    return { pair, bundle };
  }

  private async publish(configuration: WebhookConfiguration | undefined, bundle: string): Promise<void> {
    const { client, namespace, service, configuration: name } = this.options;
    if (configuration === undefined) throw new Error(`ValidatingWebhookConfiguration "${name}" does not exist`);
    const webhooks = configuration.webhooks ?? [];
    const ours = webhooks.filter(({ clientConfig: { service: target } }) => {
      return target?.name === service && target.namespace === namespace;
    });
    if (ours.length === 0) throw new Error(`no webhook in "${name}" calls Service ${namespace}/${service}`);

    const caBundle = encode(bundle);
    if (ours.every(({ clientConfig }) => clientConfig.caBundle === caBundle)) return;
    await client.update<WebhookConfiguration>(WEBHOOK_CONFIGURATIONS, {
      ...configuration,
      webhooks: webhooks.map((it) =>
        ours.includes(it) ? { ...it, clientConfig: { ...it.clientConfig, caBundle } } : it,
      ),
    });
  }
}
