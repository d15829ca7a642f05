// The client side of yamux, which carries several streams over a plugin's one socket.
import type { Duplex } from 'node:stream';

const HEADER_BYTES = 12;
const WINDOW_BYTES = 256 * 1024;
const FRAME = { data: 0, window: 1, ping: 2, goAway: 3 } as const;
const FLAG = { syn: 1, ack: 2, fin: 4, reset: 8 } as const;

export interface Stream {
  write(bytes: Buffer): void;
}

interface StreamState {
  /** How much more the other side is ready for. */
  window: number;
  unsent: Buffer;
  readonly onData: (bytes: Buffer) => void;
}

/** Anything that goes wrong destroys the socket with an error, and so does the end of any stream. */
export class Session {
  private readonly streams = new Map<number, StreamState>();
  private unread = Buffer.alloc(0);

  constructor(private readonly socket: Duplex) {
    socket.on('data', (chunk: Buffer) => {
      try {
        this.receive(chunk);
      } catch (error) {
        socket.destroy(error as Error);
      }
    });
  }

  open(onData: (bytes: Buffer) => void): Stream {
    // A client's streams have odd numbers.
    const id = this.streams.size * 2 + 1;
    const stream = { window: WINDOW_BYTES, unsent: Buffer.alloc(0), onData };
    this.streams.set(id, stream);
    this.send(FRAME.window, FLAG.syn, id, 0);
    return {
      write: (bytes) => {
        stream.unsent = Buffer.concat([stream.unsent, bytes]);
        this.flush(id, stream);
      },
    };
  }

  private send(type: number, flags: number, id: number, length: number, body: Buffer = Buffer.alloc(0)): void {
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt8(type, 1);
    header.writeUInt16BE(flags, 2);
    header.writeUInt32BE(id, 4);
    header.writeUInt32BE(length, 8);
    this.socket.write(Buffer.concat([header, body]));
  }

  private flush(id: number, stream: StreamState): void {
    const body = stream.unsent.subarray(0, stream.window);
    if (body.length === 0) return;
    stream.unsent = stream.unsent.subarray(body.length);
    stream.window -= body.length;
    this.send(FRAME.data, 0, id, body.length, body);
  }

  private receive(chunk: Buffer): void {
    this.unread = Buffer.concat([this.unread, chunk]);
    while (this.unread.length >= HEADER_BYTES) {
      const frame = this.unread;
      const [type, length] = [frame.readUInt8(1), frame.readUInt32BE(8)];
      const bodyBytes = type === FRAME.data ? length : 0;
      if (frame.readUInt8(0) !== 0 || bodyBytes > WINDOW_BYTES) throw new Error('it does not speak yamux');
      if (frame.length < HEADER_BYTES + bodyBytes) return;
      this.unread = frame.subarray(HEADER_BYTES + bodyBytes);
      const body = frame.subarray(HEADER_BYTES, HEADER_BYTES + bodyBytes);
      this.handle(type, frame.readUInt16BE(2), frame.readUInt32BE(4), length, body);
    }
  }

  private handle(type: number, flags: number, id: number, length: number, body: Buffer): void {
    if (type === FRAME.goAway || flags & (FLAG.fin | FLAG.reset)) throw new Error('it closed its connection');
    if (type === FRAME.ping && flags & FLAG.syn) this.send(FRAME.ping, FLAG.ack, 0, length);
    const stream = this.streams.get(id);
    if (stream === undefined) return;
    if (type === FRAME.window) {
      stream.window += length;
      this.flush(id, stream);
    } else if (body.length > 0) {
      this.send(FRAME.window, 0, id, body.length);
      stream.onData(body);
    }
  }
}
