import type { RawRequest } from '../../kube/client-interface.ts';
import type { Clock } from '../../kube/clock.ts';
import { summarize } from '../../kube/paths.ts';
import type { Family, Labels, Sample } from './exposition.ts';

/** Namespaces come and go, so a series that has not changed for this long is dropped. */
const IDLE_MS = 3_600_000;

/** Requests to the API server. Object names are left out, since every release would add series for good. */
export class RequestCounts implements Family {
  readonly name = 'controller_clientset_k8s_request_total';
  readonly type = 'counter';
  readonly help = 'Requests to the API server.';
  private readonly series = new Map<string, { readonly labels: Labels; count: number; at: number }>();
  private sweptAt = 0;

  constructor(private readonly clock: Clock) {}

  count(request: RawRequest, code: number): void {
    const { verb, resource, namespace = 'all' } = summarize(request);
    const kind = resource.split('/').find(Boolean) ?? '';
    const id = `${kind} ${namespace} ${verb} ${code}`;
    const now = this.clock.monotonic();
    let series = this.series.get(id);
    if (series === undefined) {
      const labels = {
        kind,
        namespace,
        name: 'N/A',
        verb: verb.replace(/^./, (it) => it.toUpperCase()),
        status_code: String(code),
      };
      this.series.set(id, (series = { labels, count: 0, at: now }));
    }
    series.count++;
    series.at = now;
    if (now - this.sweptAt < IDLE_MS) return;
    this.sweptAt = now;
    for (const [other, { at }] of this.series) if (now - at > IDLE_MS) this.series.delete(other);
  }

  *samples(): Iterable<Sample> {
    for (const { labels, count } of this.series.values()) yield [labels, count];
  }
}
