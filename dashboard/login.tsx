// What is shown in place of a page until the server accepts a login.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { LOGIN, request, switchToken } from './api.ts';
import { sentence } from './words.ts';

/** People paste the printed address, the whole line around it, or a header. */
const tokenIn = (pasted: string): string =>
  /#token=(\S+)/.exec(pasted)?.[1] ?? pasted.trim().replace(/^(authorization: *)?bearer +/i, '');

function faultOf(token: string): string | undefined {
  if (/^https?:\/\//.test(token)) return 'that address holds no token';
  return /^[!-~]+$/.test(token) ? undefined : 'that is not a token: it has a space, or a character that is not ASCII';
}

function Problem({ text }: { text?: string }): VNode | null {
  return text ? (
    <p class="note bad" role="alert">
      {sentence(text)}
    </p>
  ) : null;
}

function TokenForm({ refusal }: { refusal?: string }): VNode {
  const [problem, setProblem] = useState(refusal);
  const [checking, setChecking] = useState(false);
  const submit = (event: Event): void => {
    event.preventDefault();
    const token = tokenIn(new FormData(event.target as HTMLFormElement).get('token') as string);
    const fault = faultOf(token);
    setProblem(fault);
    if (fault !== undefined) return;
    setChecking(true);
    request('user', {}, token).then(
      () => switchToken(token),
      (error: Error) => {
        setChecking(false);
        setProblem(error instanceof TypeError ? 'the dashboard does not answer' : error.message);
      },
    );
  };
  return (
    <form class="card token" onSubmit={submit}>
      <h1>{LOGIN === 'shared' ? 'This dashboard needs its token' : 'Log in with your Kubernetes token'}</h1>
      <p class="muted">
        {LOGIN === 'shared'
          ? 'Paste the token, or the address that the command printed. In a cluster it is in the dashboard’s Secret.'
          : 'You will see and do what your own rights in the cluster allow. Only this tab keeps the token.'}
      </p>
      <label>
        Token
        <input name="token" type="password" autocomplete="off" required />
      </label>
      <Problem text={problem} />
      <button class="primary" disabled={checking}>
        {checking ? 'Checking…' : 'Open'}
      </button>
    </form>
  );
}

export function LoginCard({ refusal }: { refusal?: string }): VNode {
  if (LOGIN !== 'proxy') return <TokenForm refusal={refusal} />;
  return (
    <div class="card token">
      <h1>You are not logged in</h1>
      <Problem text={refusal} />
      <button class="primary" onClick={() => location.reload()}>
        Reload
      </button>
    </div>
  );
}
