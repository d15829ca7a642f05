import { cloudWatch } from './cloud-watch.ts';
import { datadog } from './datadog.ts';
import { graphite } from './graphite.ts';
import { influxdb } from './influxdb.ts';
import { job } from './job.ts';
import { kayenta } from './kayenta.ts';
import { newRelic } from './new-relic.ts';
import { prometheus } from './prometheus.ts';
import type { ProviderRegistry } from './provider.ts';
import { skywalking } from './skywalking.ts';
import { wavefront } from './wavefront.ts';
import { web } from './web.ts';

/** By their key under `provider`. Any other key but `plugin` gives Error measurements that name it. */
export const PROVIDERS: ProviderRegistry = {
  cloudWatch,
  datadog,
  graphite,
  influxdb,
  job,
  kayenta,
  newRelic,
  prometheus,
  skywalking,
  wavefront,
  web,
};
