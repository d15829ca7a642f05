// The members of a Rollout's group, on its page.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RowsMessage } from '../cli/dashboard-server/protocol.ts';
import { merge, type RowMap } from './list-page.tsx';
import { useStream } from './live.ts';
import { PageLink } from './navigation.tsx';
import { StandingBadge, Why } from './status.tsx';

export function Group({ namespace, group }: { namespace: string; group: string }): VNode {
  const [rows, setRows] = useState<RowMap>();
  useStream<RowsMessage>(`rollouts?namespace=${encodeURIComponent(namespace)}`, (message) =>
    setRows((before) => merge(before, message)),
  );
  const members = [...(rows?.values() ?? [])]
    .filter((row) => row.namespace === namespace && row.group === group)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return (
    <section class="card" aria-label="Group">
      <h2>Group {group}</h2>
      <ul class="members">
        {members.map((row) => (
          <li key={row.key}>
            <PageLink to={`rollout/${row.key}`}>{row.name}</PageLink> <StandingBadge standing={row.standing} />
            <small>
              <Why row={row} />
            </small>
          </li>
        ))}
      </ul>
    </section>
  );
}
