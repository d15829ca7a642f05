import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { RowsMessage } from '../cli/dashboard-server/protocol.ts';
import type { RolloutRow } from '../cli/view/rollout-row.ts';
import { inListOrder } from '../cli/view/row-order.ts';
import { Frame } from './frame.tsx';
import { useStream } from './live.ts';
import { navigate } from './navigation.tsx';
import { Rows, textOf } from './rows.tsx';
import { STANDINGS } from './status.tsx';

export type RowMap = ReadonlyMap<string, RolloutRow>;

const URGENCY = Object.keys(STANDINGS);
const urgencyOf = ({ standing }: RolloutRow): number => URGENCY.indexOf(standing);

export function merge(before: RowMap | undefined, { reset, changed, removed }: RowsMessage): RowMap {
  const rows = new Map(reset ? [] : before);
  for (const key of removed) rows.delete(key);
  for (const row of changed) rows.set(row.key, row);
  return rows;
}

function search(rows: readonly RolloutRow[], query: string, namespace: string): RolloutRow[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row: RolloutRow): boolean => {
    const text = textOf(row).toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return rows.filter((row) => (!namespace || row.namespace === namespace) && (words.length === 0 || matches(row)));
}

function describeScope(namespaces: readonly string[]): string {
  if (namespaces.length === 0) return 'No namespace was found in which you may watch Rollouts.';
  const which = namespaces.length > 3 ? `${namespaces.length} namespaces` : namespaces.join(', ');
  return `Your rights cover only ${which}.`;
}

export function ListPage({ filter }: { filter: URLSearchParams }): VNode {
  const [rows, setRows] = useState<RowMap>();
  const [only, setOnly] = useState<readonly string[]>();
  const [query = '', namespace = '', state = ''] = ['q', 'namespace', 'state'].map((name) => filter.get(name) ?? '');
  // The server may not know of the namespace in the address. One that is chosen later comes from its own rows.
  const [asked] = useState(namespace);
  const link = useStream<RowsMessage>(`rollouts?namespace=${encodeURIComponent(asked)}`, (message) => {
    setRows((before) => merge(before, message));
    setOnly(message.onlyNamespaces);
  });
  const sorted = useMemo(() => inListOrder([...(rows?.values() ?? [])], urgencyOf), [rows]);
  const found = useMemo(() => search(sorted, query, namespace), [sorted, query, namespace]);
  const namespaces = useMemo(
    () => [...new Set([namespace, ...sorted.map((row) => row.namespace)])].filter(Boolean).sort(),
    [sorted, namespace],
  );
  const shown = state ? found.filter((row) => row.standing === state) : found;

  const setFilter = (name: string, value: string): void => {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    navigate(next.size > 0 ? `?${next.toString()}` : '', 'replaceState');
  };
  return (
    <Frame link={link} title="Rollouts">
      <div class="heading">
        <div>
          <h1>Rollouts</h1>
          <p class="muted" role="status">
            {rows === undefined ? 'Loading…' : `${shown.length} of ${sorted.length}, the most urgent first.`}
            {only && ` ${describeScope(only)}`}
          </p>
        </div>
        <div class="controls">
          <input
            id="search"
            type="search"
            aria-label="Search"
            placeholder="Search name, image or state  ( / )"
            value={query}
            onInput={(event) => setFilter('q', event.currentTarget.value)}
          />
          <select
            aria-label="Namespace"
            value={namespace}
            onChange={(event) => setFilter('namespace', event.currentTarget.value)}
          >
            <option value="">All namespaces</option>
            {namespaces.map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        </div>
      </div>
      <div class="tiles">
        {Object.entries(STANDINGS).map(([standing, { label, tone }]) => {
          const count = found.filter((row) => row.standing === standing).length;
          // Most fleets have no group.
          if (standing === 'group' && count === 0 && state !== standing) return null;
          return (
            <button
              key={standing}
              class={`tile ${count > 0 ? tone : 'quiet'}`}
              aria-pressed={state === standing}
              onClick={() => setFilter('state', state === standing ? '' : standing)}
            >
              <strong>{count}</strong> {label}
            </button>
          );
        })}
      </div>
      <Rows rows={shown} />
      {rows && shown.length === 0 && only?.length !== 0 && (
        <p class="empty">{sorted.length === 0 ? 'There are no Rollouts yet.' : 'No Rollout matches.'}</p>
      )}
    </Frame>
  );
}
