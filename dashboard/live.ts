// A stream from the server that reconnects by itself.
import { useEffect, useState } from 'preact/hooks';
import type { Pulse } from '../cli/dashboard-server/protocol.ts';
import { Refused, request, Unauthorized } from './api.ts';
import { setServerTime } from './time.tsx';

export interface Link {
  readonly state: 'connecting' | 'live' | 'lost' | 'unauthorized';
  readonly pulse?: Pulse;
  /** Why the server refused or ended the stream, if it said. */
  readonly refusal?: string;
}

interface Line {
  readonly type: string;
  readonly error?: { readonly message: string };
}

const LONGEST_SILENCE_MS = 10_000;
const RETRY_MS = 1000;

async function read(path: string, stop: AbortSignal, onMessage: (message: Line) => void): Promise<void> {
  const silence = new AbortController();
  const watch = (): number => window.setTimeout(() => silence.abort(), LONGEST_SILENCE_MS);
  let timer = watch();
  const response = await request(path, { signal: AbortSignal.any([stop, silence.signal]) });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    clearTimeout(timer);
    timer = watch();
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines.map((it) => JSON.parse(it) as Line)) {
      if (line.error) throw new Refused(response.status, line.error.message);
      onMessage(line);
    }
  }
}

/** A browser allows only six connections to a server, so a hidden tab closes its stream. */
function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return visible;
}

export function useStream<Message>(path: string, onMessage: (message: Message) => void): Link {
  const [link, setLink] = useState<Link>({ state: 'connecting' });
  const visible = useVisible();
  useEffect(() => {
    if (!visible) return undefined;
    const stop = new AbortController();
    const receive = (message: Line): void => {
      if (message.type !== 'pulse') return onMessage(message as Message);
      setServerTime((message as Pulse).now);
      setLink({ state: 'live', pulse: message as Pulse });
    };
    void (async () => {
      while (!stop.signal.aborted) {
        const error = await read(path, stop.signal, receive).catch((failure: unknown) => failure);
        if (stop.signal.aborted) return;
        if (error instanceof Unauthorized) return setLink({ state: 'unauthorized', refusal: error.message });
        setLink(({ pulse }) => ({
          state: 'lost',
          pulse,
          refusal: error instanceof Refused ? error.message : undefined,
        }));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    })();
    return () => stop.abort();
  }, [path, visible]);
  return link;
}

export const isCurrent = ({ state, pulse }: Link): boolean => state === 'live' && pulse?.trouble === undefined;
