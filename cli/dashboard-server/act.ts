// Turns a dashboard request into the same operation that the CLI runs.
import { isJsonObject, type JsonObject } from '../../controller/api/json.ts';
import { ignoreFreeze } from '../operations/ignore-freeze.ts';
import type { OperationResult } from '../operations/operation.ts';
import { promote } from '../operations/promote.ts';
import { abort, pause, restart, resume, retry } from '../operations/requests.ts';
import { rollback } from '../operations/rollback.ts';
import { setImage } from '../operations/set-image.ts';
import { undo } from '../operations/undo.ts';
import type { Seen } from '../view/rollout-detail.ts';
import type { Call } from './context.ts';
import { HttpError, readJson } from './http.ts';

/** On the timeline, for whoever has the shared token. */
const SHARED_NAME = 'outrider-dashboard';

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;

function seenIn({ seen }: JsonObject): Seen {
  const { uid, revision, step, paused, pausedByUser, inconclusive, invalidGeneration } = isJsonObject(seen)
    ? seen
    : ({} as JsonObject);
  if (typeof uid !== 'string' || !isCount(revision) || !isCount(step) || typeof paused !== 'boolean') {
    throw new HttpError(400, '"seen" must hold the uid, revision, step and paused that the page showed');
  }
  return {
    uid,
    revision,
    step,
    paused,
    pausedByUser: pausedByUser === true,
    inconclusive: inconclusive === true,
    invalidGeneration: isCount(invalidGeneration) ? invalidGeneration : undefined,
  };
}

function run(
  { client, named, user }: Call,
  { verb, toRevision, container, image, reason = '' }: JsonObject,
  seen?: Seen,
): Promise<OperationResult> {
  if (typeof reason !== 'string') throw new HttpError(400, 'the reason must be text');
  const expecting = {
    signature: { by: user ?? SHARED_NAME, reason: reason.trim() || undefined },
    ifRevision: seen?.revision,
    ifUid: seen?.uid,
    invalidGeneration: seen?.invalidGeneration,
  };
  switch (verb) {
    case 'promote':
      return promote(client, named, { ...expecting, ifPosition: seen });
    case 'skipStep':
      return promote(client, named, { ...expecting, ifPosition: seen, promotion: 'pauseOrStep' });
    case 'ignoreFreeze':
      if (reason.trim() === '') throw new HttpError(400, 'say why the freeze is to be ignored');
      return ignoreFreeze(client, named, reason.trim(), expecting);
    case 'promoteFull':
      return promote(client, named, { ...expecting, ifPosition: seen, promotion: 'full' });
    case 'pause':
      return pause(client, named, expecting);
    case 'resume':
      return resume(client, named, expecting);
    case 'abort':
      return abort(client, named, expecting);
    case 'retry':
      return retry(client, named, { ...expecting, ifInconclusive: seen?.inconclusive });
    case 'restart':
      return restart(client, named, '0s', expecting);
    case 'undo':
    case 'rollback':
      if (!isCount(toRevision)) throw new HttpError(400, 'the revision to return to must be a whole number');
      return (verb === 'undo' ? undo : rollback)(client, named, { ...expecting, toRevision });
    case 'setImage':
      if (typeof container !== 'string' || typeof image !== 'string' || !/^\S+$/.test(image)) {
        throw new HttpError(400, 'name a container, and an image without spaces');
      }
      return setImage(client, named, [[container, image]], expecting);
    default:
      throw new HttpError(400, `${JSON.stringify(verb)} is not an action`);
  }
}

export async function act(call: Call, action: JsonObject, seen?: Seen): Promise<OperationResult> {
  const result = await run(call, action, seen);
  const who = [call.request.socket.remoteAddress, call.user && JSON.stringify(call.user)].filter(Boolean).join(' ');
  call.log(`${new Date().toISOString()} ${who} ${call.named.namespace}: ${result.message}`);
  return result;
}

export async function actForPage(call: Call): Promise<OperationResult> {
  const body = await readJson(call.request);
  return act(call, body, seenIn(body));
}
