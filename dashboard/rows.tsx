// The list's rows. Only those on or near the screen are in the document.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RolloutRow } from '../cli/view/rollout-row.ts';
import { listPlace, PageLink } from './navigation.tsx';
import { StandingBadge, STANDINGS, strategyOf, Why } from './status.tsx';

/** Must match the height of `.row` in list.css. */
const ROW_HEIGHT = 68;
const SPARE_ROWS = 8;
const MOVES: Readonly<Record<string, number>> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

const isUnderWay = ({ step }: RolloutRow): boolean => step !== undefined && step.index < step.count;

function cellsOf(row: RolloutRow): Record<'progress' | 'pods' | 'revision', string> {
  const { step, replicas } = row;
  return {
    progress:
      step && isUnderWay(row) ? `Step ${step.index + 1} of ${step.count} · weight ${row.setWeight}` : strategyOf(row),
    // During a release there may be more pods than desired.
    pods: `${replicas.available}${replicas.available < replicas.desired ? ` of ${replicas.desired}` : ''} available`,
    revision: `Revision ${row.revision ?? '–'}`,
  };
}

const groupText = ({ group }: RolloutRow): string => (group === undefined ? '' : `group ${group}`);

/** What the row shows, and the message as kubectl prints it. */
export function textOf(row: RolloutRow): string {
  const { key, standing, why, message, images } = row;
  return [
    key,
    groupText(row),
    STANDINGS[standing].label,
    why,
    message,
    strategyOf(row),
    ...images,
    ...Object.values(cellsOf(row)),
  ].join(' ');
}

function Row({ row }: { row: RolloutRow }): VNode {
  const { step, standing, key } = row;
  const { progress, pods, revision } = cellsOf(row);
  const keepPlace = (): void => void Object.assign(listPlace, { search: location.search, scrollY, key });
  return (
    <PageLink to={`rollout/${key}`} class={row.group === undefined ? 'row' : 'row member'} onFollow={keepPlace}>
      <span class="name">
        <strong>{row.name}</strong>
        <small>{[groupText(row), row.namespace].filter(Boolean).join(' · ')}</small>
      </span>
      <span class="state">
        <StandingBadge standing={standing} />
      </span>
      <span class="why" title={row.why}>
        <span>
          <Why row={row} />
        </span>
        <small>{row.images.join(', ')}</small>
      </span>
      <span class="wide">
        {step && isUnderWay(row) && (
          <span class={`meter ${STANDINGS[standing].tone}`}>
            <i style={{ width: `${(100 * step.index) / step.count}%` }} />
          </span>
        )}
        <small>{progress}</small>
      </span>
      <span class="wide numeric">
        {pods}
        <small>{revision}</small>
      </span>
    </PageLink>
  );
}

function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const search = document.getElementById('search');
  const typing = target.matches('select') || (target === search && event.key !== 'ArrowDown');
  const move = MOVES[event.key];
  if (typing || event.metaKey || event.ctrlKey || event.altKey || (move === undefined && event.key !== '/')) return;
  event.preventDefault();
  const links = [...document.querySelectorAll<HTMLElement>('a.row')];
  const index = links.indexOf(target);
  const firstInView = links.find((link) => link.getBoundingClientRect().top >= 0);
  (move === undefined || index + move === -1 ? search : index < 0 ? firstInView : links[index + move])?.focus();
}

export function Rows({ rows }: { rows: readonly RolloutRow[] }): VNode {
  const list = useRef<HTMLUListElement>(null);
  const [first, setFirst] = useState(0);
  const [count, setCount] = useState(0);
  const measure = (): void => {
    setFirst(Math.max(0, Math.floor(-(list.current?.getBoundingClientRect().top ?? 0) / ROW_HEIGHT) - SPARE_ROWS));
    setCount(Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  };
  // On the way back from a row: first scroll, which draws that row, and then focus it.
  const returning = useRef(listPlace.key !== '' && listPlace.search === location.search);
  const [returned, setReturned] = useState(false);
  useLayoutEffect(() => {
    if (returning.current && rows.length > 0) {
      returning.current = false;
      scrollTo(0, listPlace.scrollY);
      setReturned(true);
    }
    measure();
  }, [rows.length]);
  useLayoutEffect(() => {
    const link = list.current?.querySelector<HTMLElement>(`a[href$="/rollout/${listPlace.key}"]`);
    if (returned) link?.focus({ preventScroll: true });
  }, [returned]);
  useEffect(() => {
    const stop = new AbortController();
    for (const type of ['scroll', 'resize']) addEventListener(type, measure, { signal: stop.signal });
    addEventListener('keydown', onKey, { signal: stop.signal });
    return () => stop.abort();
  }, []);
  return (
    <ul class="rows" aria-label="Rollouts" ref={list} style={{ height: `${rows.length * ROW_HEIGHT}px` }}>
      {rows.slice(first, first + count).map((row, index) => (
        <li
          key={row.key}
          aria-posinset={first + index + 1}
          aria-setsize={rows.length}
          style={{ top: `${(first + index) * ROW_HEIGHT}px` }}
        >
          <Row row={row} />
        </li>
      ))}
    </ul>
  );
}
