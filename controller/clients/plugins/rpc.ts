// The client side of Go's net/rpc, on one stream. Calls may overlap, and replies may come in any order.
import { GobDecoder } from './gob-decoder.ts';
import { GobEncoder, STRING, struct, UINT } from './gob-encoder.ts';
import type { Session, Stream } from './yamux.ts';

const REQUEST = struct({ ServiceMethod: STRING, Seq: UINT });

interface ReplyHeader {
  readonly Seq?: number;
  readonly Error?: string;
}

export class RpcClient {
  private readonly stream: Stream;
  private readonly encoder = new GobEncoder((message) => this.stream.write(message));
  private readonly decoder = new GobDecoder();
  private readonly waiting = new Map<number, (header: ReplyHeader, result: unknown) => void>();
  private sequence = 0;
  private header?: ReplyHeader;

  /** The other side echoes the `greeting` before anything else. */
  constructor(session: Session, greeting = Buffer.alloc(0)) {
    let echoLeft = greeting.length;
    this.stream = session.open((bytes) => {
      const rest = bytes.subarray(echoLeft);
      echoLeft -= bytes.length - rest.length;
      for (const value of this.decoder.push(rest)) this.receive(value);
    });
    this.stream.write(greeting);
  }

  /** It never settles if the connection ends. */
  call(method: string, argument: (encoder: GobEncoder) => Buffer): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const Seq = ++this.sequence;
      // Both are encoded first, so that a failure leaves no half request on the stream.
      const request = [this.encoder.message(REQUEST, { ServiceMethod: method, Seq }), argument(this.encoder)];
      this.waiting.set(Seq, (header, result) => (header.Error ? reject(new Error(header.Error)) : resolve(result)));
      this.stream.write(Buffer.concat(request));
    });
  }

  private receive(value: unknown): void {
    const { header } = this;
    this.header = header === undefined ? (value as ReplyHeader) : undefined;
    if (header?.Seq === undefined) return;
    this.waiting.get(header.Seq)?.(header, value);
    this.waiting.delete(header.Seq);
  }
}
