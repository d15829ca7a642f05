import { render, type VNode } from 'preact';
import { ROOT, takeTokenFromAddress } from './api.ts';
import { DetailPage } from './detail-page.tsx';
import { applyTheme } from './frame.tsx';
import { ListPage } from './list-page.tsx';
import { useAddress } from './navigation.tsx';
import { Toasts } from './toasts.tsx';

function App(): VNode {
  const { pathname, searchParams } = useAddress();
  const key = /^\/rollout\/([^/]+\/[^/]+)\/?$/.exec(pathname.slice(ROOT.length))?.[1];
  return (
    <>
      {key === undefined ? <ListPage filter={searchParams} /> : <DetailPage key={key} rolloutKey={key} />}
      <Toasts />
    </>
  );
}

takeTokenFromAddress();
addEventListener('hashchange', () => takeTokenFromAddress() && location.reload());
// The list is empty until its rows arrive, so it restores its own place.
history.scrollRestoration = 'manual';
applyTheme();
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', applyTheme);
render(<App />, document.getElementById('app') as HTMLElement);
