// What became of the actions that were sent. It outlives the dialog and the page that sent them.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

export interface Toast {
  readonly state: 'sending' | 'done' | 'failed';
  readonly text: string;
}

const toasts = new Map<symbol, Toast>();
let redraw = (): void => undefined;

/** Replaces the toast with that id, or without one removes it. A failure stays until it is dismissed. */
export function showToast(id: symbol, toast?: Toast): void {
  for (const [other, { state }] of toasts) if (toast && state === 'done') toasts.delete(other);
  if (toast) toasts.set(id, toast);
  else toasts.delete(id);
  redraw();
}

export function Toasts(): VNode {
  const [shown, setShown] = useState([...toasts]);
  useEffect(() => void (redraw = () => setShown([...toasts])), []);
  return (
    <div class="toasts" role="status">
      {shown.map(([id, { state, text }]) => (
        <p class={`toast ${state}`}>
          {text}
          <button class="plain" aria-label="Dismiss" onClick={() => showToast(id)}>
            ×
          </button>
        </p>
      ))}
    </div>
  );
}
