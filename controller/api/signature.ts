// Who asked for something, and why. A patch of `rollouts/status` cannot carry an annotation, so the command line puts
// both into the name of its field manager, which the API server stores beside the fields that the patch set.

export interface Signature {
  readonly by?: string;
  readonly reason?: string;
}

/** The field manager of the command line. */
export const CLI_MANAGER = 'outrider-cli';

/** The API server refuses a longer one. */
const LONGEST_MANAGER = 128;
const CUT = '...';

/** What the API server counts as printable depends on its version, so only ASCII is sent. */
function escaped(character: string): string {
  if (/[ -~]/.test(character) && !'%|'.includes(character)) return character;
  return Buffer.from(character).toString('hex').replace(/../g, '%$&');
}

function shortened(text: string, room: number): string {
  const pieces = [...text.slice(0, 2 * LONGEST_MANAGER)].map(escaped);
  if (pieces.join('').length <= room) return pieces.join('');
  while (pieces.join('').length + CUT.length > room) pieces.pop();
  return pieces.join('') + CUT;
}

/** Such as `outrider-cli|ana|too many errors`. The name has the first claim on the room. */
export function signedManager({ by = '', reason = '' }: Signature): string {
  const head = `${CLI_MANAGER}|${shortened(by, LONGEST_MANAGER - `${CLI_MANAGER}||${CUT}`.length)}|`;
  return head + shortened(reason, LONGEST_MANAGER - head.length);
}

/** Another tool goes by the name of its field manager. */
export function signatureIn(manager: string): Signature {
  const [tool, ...parts] = manager.split('|');
  if (tool !== CLI_MANAGER) return { by: manager };
  const [by, reason] = parts.map((part) =>
    part.replace(/(?:%[\da-f]{2})+/g, (bytes) => Buffer.from(bytes.replaceAll('%', ''), 'hex').toString()),
  );
  return { by: by || CLI_MANAGER, reason: reason || undefined };
}
