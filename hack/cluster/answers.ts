// How a test's worker asks the process that runs its tier for something that takes long to start or to build.
import { createServer, get, type IncomingMessage, type RequestOptions, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../controller/kube/errors.ts';

export function serveAnswers(answer: (path: string) => Promise<object>): Server {
  return createServer((request, response) => {
    answer(request.url ?? '').then(
      (value) => response.end(JSON.stringify(value)),
      (error) => response.writeHead(500).end(messageOf(error)),
    );
  });
}

/** Not by fetch, whose deadline is shorter than a first download of Kubernetes. */
export async function askFor<Answer>(target: RequestOptions): Promise<Answer> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get({ ...target, agent: false }, resolve).on('error', reject);
  });
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(body);
  return JSON.parse(body) as Answer;
}
