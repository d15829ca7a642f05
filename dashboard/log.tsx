// The end of the log of the container that holds the release.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogTail } from '../cli/dashboard-server/protocol.ts';
import { requestJson } from './api.ts';

function Lines({ tail }: { tail: LogTail }): VNode {
  const text = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => text.current?.scrollTo(0, text.current.scrollHeight), [tail]);
  if (tail.lines.length === 0)
    return <p class="muted">{tail.started ? 'It has written nothing.' : 'It has not started, so it has no log.'}</p>;
  return (
    <pre class="log" tabIndex={0} ref={text}>
      {tail.lines.join('\n')}
    </pre>
  );
}

/** It is read again when `hold` changes. */
export function Log({ rolloutKey, hold }: { rolloutKey: string; hold: string }): VNode {
  const [{ tail, problem }, setResult] = useState<{ tail?: LogTail; problem?: string }>({});
  const [reads, setReads] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    requestJson<LogTail>(`rollouts/${rolloutKey}/log`, { signal: stop.signal }).then(
      (read) => setResult({ tail: read }),
      (error: Error) => stop.signal.aborted || setResult({ problem: error.message }),
    );
    return () => stop.abort();
  }, [rolloutKey, hold, reads]);
  return (
    <section class="card revision" aria-label="Log">
      <header>
        <h2>Log</h2>
        {tail && (
          <span class="muted">
            of <code>{tail.container}</code> in <code>{tail.pod}</code>
            {tail.previous && ', before its last restart'}
          </span>
        )}
        <button onClick={() => setReads(reads + 1)}>Refresh</button>
      </header>
      {tail ? <Lines tail={tail} /> : <p class="muted">{problem ? `It cannot be read: ${problem}` : 'Loading…'}</p>}
    </section>
  );
}
