import { flag, freeForm, int64, intOrText, jobSpec, list, object, text, textMap, texts, use } from './builders.ts';
import { extraMetadata } from './common.ts';

const address = text("The server's URL.");
const insecure = flag("Do not check the server's certificate.");

const headers = list(
  'HTTP headers to send.',
  object('MetricHeader', 'One header.', { 'key!': text('Its name.'), 'value!': text('Its value.') }),
);

const authentication = object('MetricAuthentication', 'How to sign in.', {
  oauth2: object('OAuth2Config', 'The OAuth 2 client-credentials grant.', {
    tokenUrl: text('Where to get a token.'),
    clientId: text("The client's id."),
    clientSecret: text("The client's secret. Pass it as an argument from a Secret."),
    scopes: texts('The scopes to ask for.'),
  }),
  sigv4: object('Sigv4Config', 'AWS request signing, for Amazon Managed Prometheus.', {
    region: text('The AWS region.'),
    profile: text('The profile in the shared credentials file.'),
    roleArn: text('A role to assume.'),
  }),
  basicAuth: object('BasicAuthConfig', 'HTTP basic authentication.', {
    username: text('The user.'),
    password: text('The password. Pass it as an argument from a Secret.'),
  }),
});

const prometheus = object('PrometheusMetric', 'Queries Prometheus.', {
  address,
  query: text('The PromQL query.'),
  rangeQuery: object('PrometheusRangeQuery', 'Asks for a range instead of an instant.', {
    start: text('An expression that gives a time, such as now() - duration("5m").'),
    end: text('An expression that gives a time, such as now().'),
    step: text('The gap between points, such as 1m.'),
  }),
  timeout: int64('Seconds to wait for an answer. Defaults to 30.'),
  insecure,
  headers,
  authentication,
});

const web = object('WebMetric', 'Calls a URL.', {
  'url!': text('The URL.'),
  method: text('GET, POST or PUT. Defaults to GET.'),
  headers,
  body: text('A body for POST or PUT.'),
  jsonBody: freeForm('A JSON body, in place of body.'),
  timeoutSeconds: int64('Seconds to wait for an answer. Defaults to 10.'),
  jsonPath: text('The part of a JSON answer that becomes the result, such as {$.data.ok}.'),
  insecure,
  authentication,
});

const datadog = object('DatadogMetric', 'Queries Datadog.', {
  apiVersion: { ...text("The version of Datadog's API."), enum: ['v1', 'v2'], default: 'v1' },
  interval: { ...text('How far back to look.'), default: '5m' },
  query: text('A single query.'),
  queries: textMap('Queries by name, for v2.'),
  formula: text('Combines the named queries.'),
  aggregator: {
    ...text('How v2 reduces a series to one value. Defaults to last.'),
    enum: ['avg', 'min', 'max', 'sum', 'last', 'percentile', 'mean', 'l2norm', 'area'],
  },
  secretRef: object('DatadogSecretReference', 'The Secret with api-key, app-key and address.', {
    name: text('Its name.'),
    namespaced: flag("Look in the run's namespace instead of the controller's."),
  }),
  requestTimeout: { ...text('How long to wait for an answer.'), default: '10s' },
});

const kayentaScope = object('KayentaScope', 'The series on one side of the comparison.', {
  'scope!': text('What to measure.'),
  'region!': text('Where it runs.'),
  'step!': int64('Seconds between points.'),
  start: text('The start of the window.'),
  end: text('The end of the window. Defaults to now.'),
});

const kayenta = object('KayentaMetric', 'Asks Kayenta to compare a canary with a baseline.', {
  'address!': address,
  'application!': text('The application in Kayenta.'),
  'canaryConfigName!': text('The canary configuration to use.'),
  'metricsAccountName!': text('The account that reads metrics.'),
  'configurationAccountName!': text('The account that holds the configuration.'),
  'storageAccountName!': text('The account that stores results.'),
  'threshold!': object('KayentaThreshold', 'How a score is judged.', {
    'pass!': int64('The least score that is Successful.'),
    'marginal!': int64('The least score that is Inconclusive rather than Failed.'),
  }),
  'scopes!': list(
    'What to compare.',
    object('KayentaScopePair', 'One comparison.', {
      'name!': text("The scope's name in the configuration."),
      'controlScope!': use(kayentaScope, 'The baseline.'),
      'experimentScope!': use(kayentaScope, 'The canary.'),
    }),
  ),
  lookback: flag('Start each window at the start of the run instead of one interval ago.'),
});

const cloudWatchQuery = object('CloudWatchQuery', 'One query of GetMetricData.', {
  id: text('A name by which expressions refer to it.'),
  expression: text('A metric math expression, in place of metricStat.'),
  label: text('A label for the result.'),
  period: intOrText('Seconds between points.'),
  returnData: flag('Whether its values are part of the result.'),
  metricStat: object('CloudWatchMetricStat', 'A statistic of one metric.', {
    period: intOrText('Seconds between points.'),
    stat: text('The statistic, such as Sum or p99.'),
    unit: text('The unit.'),
    metric: object('CloudWatchMetricName', 'The metric.', {
      namespace: text('Its CloudWatch namespace.'),
      metricName: text('Its name.'),
      dimensions: list(
        'Its dimensions.',
        object('CloudWatchDimension', 'One dimension.', { name: text('Its name.'), value: text('Its value.') }),
      ),
    }),
  }),
});

export const provider = object('MetricProvider', 'Where measurements come from. Set exactly one field.', {
  prometheus,
  web,
  job: object('JobMetric', 'Runs a Job. The measurement succeeds if the Job does.', {
    metadata: use(extraMetadata, 'Labels and annotations for the Job.'),
    'spec!': jobSpec('The Job: see kubectl explain job.spec.'),
  }),
  datadog,
  kayenta,
  newRelic: object('NewRelicMetric', 'Queries New Relic.', {
    'query!': text('The NRQL query.'),
    profile: text("The Secret with the credentials, in the controller's namespace. Defaults to newrelic."),
    timeout: int64('Seconds that the query may take. Defaults to 5.'),
  }),
  cloudWatch: object('CloudWatchMetric', 'Queries Amazon CloudWatch.', {
    interval: text('How far back to look. Defaults to 5m.'),
    'metricDataQueries!': list('The queries.', cloudWatchQuery),
  }),
  graphite: object('GraphiteMetric', 'Queries Graphite.', {
    address,
    query: text('The query string for /render, such as target=a.b&from=-5min.'),
  }),
  influxdb: object('InfluxdbMetric', 'Queries InfluxDB.', {
    query: text('The Flux query.'),
    profile: text("The Secret with the credentials, in the controller's namespace. Defaults to influxdb."),
  }),
  wavefront: object('WavefrontMetric', 'Queries Wavefront.', {
    address: text('The host, without a scheme.'),
    query: text('The query.'),
  }),
  skywalking: object('SkyWalkingMetric', 'Queries Apache SkyWalking.', {
    address,
    query: text('The GraphQL query.'),
    interval: text('How far back to look.'),
  }),
  plugin: freeForm("One plugin's name, with its settings."),
});
