// An alert through Alertmanager's API v2. Every target gets it, and one that accepts it is enough.
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { reasonOf, textOf } from './fields.ts';
import { basicAuthOf, deliver, requestOptionsOf } from './request.ts';
import type { Service } from './service.ts';

const MOST_TARGETS = 20;

export const alertmanager: Service = (options, { text, block, template }) => {
  const path = (options.text('apiPath') || '/api/v2/alerts').replace(/^\/?/, '/');
  const scheme = options.text('scheme') || 'http';
  const urls = options.list('targets', (it, place) =>
    endpoint(parseAddress(`${scheme}://${textOf(it, place)}`, place), path),
  );
  if (urls.length === 0 || urls.length > MOST_TARGETS)
    throw new Error(`targets must list 1 to ${MOST_TARGETS} of HOST:PORT`);
  const token = options.text('bearerToken').trim();
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...basicAuthOf(options) };
  const annotations = block.map('annotations').texts();
  const alert = {
    labels: { alertname: template, ...block.map('labels').texts() },
    annotations: Object.keys(annotations).length > 0 ? annotations : { summary: text },
    generatorURL: block.text('generatorURL') || undefined,
  };
  // One Alertmanager replica that is down must not delay the next alert.
  const timeoutMs = (options.wholeNumber('timeout', 0, 300) || 3) * 1000;
  const policy = { ...requestOptionsOf(options), timeoutMs, ...(urls.length > 1 && { retries: 0 }) };

  return async (courier) => {
    const results = await Promise.allSettled(
      urls.map((url) => deliver(postJson(url, [alert], headers), policy, courier)),
    );
    const failures = results.filter((it) => it.status === 'rejected').map((it) => reasonOf(it.reason));
    if (failures.length === urls.length) throw new Error(failures.join('; '));
  };
};
