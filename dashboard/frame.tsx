// What surrounds every page: the bar, with who is logged in, and the state of the connection.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { LOGIN, ROOT, switchToken } from './api.ts';
import { isCurrent, type Link } from './live.ts';
import { LoginCard } from './login.tsx';
import { PageLink } from './navigation.tsx';
import { Badge } from './status.tsx';
import { sentence } from './words.ts';

export function applyTheme(): void {
  const preferred = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = localStorage.getItem('outrider-theme') ?? preferred;
}

function switchTheme(): void {
  localStorage.setItem('outrider-theme', document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
  applyTheme();
}

export function Frame({ link, title, children }: { link: Link; title: string; children: ComponentChildren }): VNode {
  const { state, pulse, refusal } = link;
  useEffect(() => void (document.title = `${title} · Outrider`), [title]);
  const cause =
    state === 'lost'
      ? sentence(refusal ?? 'the connection to the dashboard is lost')
      : pulse?.trouble && `The cluster cannot be reached: ${pulse.trouble}.`;
  return (
    <>
      <header class="bar">
        <PageLink to="" class="brand">
          <img src={`${ROOT}/icon.svg`} alt="" />
          Outrider
        </PageLink>
        {pulse?.readOnly && <Badge tone="quiet">Read-only</Badge>}
        {isCurrent(link) && <Badge tone="good">Live</Badge>}
        {cause && <Badge tone="bad">Offline</Badge>}
        {pulse?.user && (
          <span class="user" title={pulse.user}>
            {pulse.user}
          </span>
        )}
        {LOGIN === 'kubernetes' && state !== 'unauthorized' && <button onClick={() => switchToken('')}>Log out</button>}
        <button class="plain" onClick={switchTheme} aria-label="Switch between light and dark">
          ◐
        </button>
      </header>
      {cause && (
        <p class="outage bad" role="alert">
          <strong>{cause}</strong> What you see may be out of date. Reconnecting…
        </p>
      )}
      <main class={cause ? 'stale' : ''}>{state === 'unauthorized' ? <LoginCard refusal={refusal} /> : children}</main>
    </>
  );
}
