// Navigation. All page state is in the URL, so that a link can be shared.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ROOT } from './api.ts';

/** Where the user was in the list when they opened a row. */
export const listPlace = { search: '', scrollY: 0, key: '' };

export function navigate(path: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', `${ROOT}/${path}`);
  dispatchEvent(new PopStateEvent('popstate'));
}

export function useAddress(): URL {
  const [href, setHref] = useState(location.href);
  useEffect(() => {
    const update = (): void => setHref(location.href);
    addEventListener('popstate', update);
    return () => removeEventListener('popstate', update);
  }, []);
  return new URL(href);
}

export function PageLink(props: {
  to: string;
  class?: string;
  onFollow?: () => void;
  children: ComponentChildren;
}): VNode {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    props.onFollow?.();
    navigate(props.to);
    scrollTo(0, 0);
  };
  return (
    <a href={`${ROOT}/${props.to}`} class={props.class} onClick={follow}>
      {props.children}
    </a>
  );
}
