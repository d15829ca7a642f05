// Reads as much of Go's gob format as replies use. A struct becomes an object with the Go names as its keys, and lacks
// the fields that are zero. Bytes, and values that encode themselves, become Buffers.
import { BUILT_IN_IDS, SECONDS_BEFORE_1970 } from './gob-encoder.ts';

const LARGEST_MESSAGE_BYTES = 8 * 2 ** 20;

class Cursor {
  at = 0;

  constructor(private readonly buffer: Buffer) {}

  take(length: number): Buffer {
    if (this.at + length > this.buffer.length) throw new Error('a message ends too soon');
    return this.buffer.subarray(this.at, (this.at += length));
  }

  big(): bigint {
    const first = this.take(1).readUInt8();
    return first < 128 ? BigInt(first) : BigInt(`0x${this.take(256 - first).toString('hex')}`);
  }

  uint = (): number => Number(this.big());
  bytes = (): Buffer => this.take(this.uint());
  text = (): string => this.bytes().toString();

  int = (): number => {
    const folded = this.big();
    return Number(folded & 1n ? ~(folded >> 1n) : folded >> 1n);
  };

  list<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    for (let left = this.uint(); left > 0; left--) items.push(read());
    return items;
  }

  /** The fields that are present, each at its number. */
  record<Fields extends unknown[]>(...readers: { [At in keyof Fields]: () => Fields[At] }): Partial<Fields> {
    const values: unknown[] = [];
    for (let index = -1, step = this.uint(); step > 0; step = this.uint()) {
      const read = readers[(index += step)];
      if (read === undefined) throw new Error('a struct has more fields than its type');
      values[index] = read();
    }
    return values as Partial<Fields>;
  }
}

type Read = (cursor: Cursor) => unknown;

/** For one stream, whose type definitions it remembers. */
export class GobDecoder {
  private unread = Buffer.alloc(0);
  private readonly readers = new Map<number, Read>([
    [BUILT_IN_IDS.bool, (cursor) => cursor.uint() !== 0],
    [BUILT_IN_IDS.int, (cursor) => cursor.int()],
    [BUILT_IN_IDS.uint, (cursor) => cursor.uint()],
    [BUILT_IN_IDS.json, (cursor) => cursor.bytes()],
    [BUILT_IN_IDS.string, (cursor) => cursor.text()],
  ]);
  private readonly structs = new Set<number>();

  /** The values that this chunk completes. After a throw, the stream cannot be read any further. */
  push(chunk: Buffer): unknown[] {
    this.unread = Buffer.concat([this.unread, chunk]);
    const values: unknown[] = [];
    for (let message = this.nextMessage(); message !== undefined; message = this.nextMessage()) {
      const id = message.int();
      if (id < 0) this.define(-id, message);
      else {
        // Anything but a struct is sent as the only field of one.
        if (!this.structs.has(id)) message.uint();
        values.push(this.read(id, message));
      }
    }
    return values;
  }

  private nextMessage(): Cursor | undefined {
    const [first] = this.unread;
    if (first === undefined || (first >= 128 && this.unread.length <= 256 - first)) return undefined;
    const cursor = new Cursor(this.unread);
    const length = cursor.uint();
    if (length > LARGEST_MESSAGE_BYTES) throw new Error('a reply is larger than 8 MiB');
    if (cursor.at + length > this.unread.length) return undefined;
    const message = new Cursor(cursor.take(length));
    this.unread = this.unread.subarray(cursor.at);
    return message;
  }

  private read(id: number | undefined, cursor: Cursor): unknown {
    const read = this.readers.get(id ?? 0);
    if (read === undefined) throw new Error(`a reply has a value of the unknown type ${id}`);
    return read(cursor);
  }

  private define(id: number, message: Cursor): void {
    const { int, text } = message;
    const named = (): [string?, number?] => message.record(text, int);
    const slice = (): Read => {
      const [, of] = message.record(named, int);
      return (cursor) => cursor.list(() => this.read(of, cursor));
    };
    const struct = (): Read => {
      const [, fields = []] = message.record(named, () => message.list(named));
      this.structs.add(id);
      return (cursor) => {
        const values = cursor.record(...fields.map((it) => () => this.read(it[1], cursor)));
        return Object.fromEntries(values.flatMap((value, index) => [[fields[index]?.[0] ?? '', value] as const]));
      };
    };
    const map = (): Read => {
      const [, key, of] = message.record(named, int, int);
      return (cursor) =>
        Object.fromEntries(cursor.list(() => [String(this.read(key, cursor)), this.read(of, cursor)] as const));
    };
    const ownEncoding = (): Read => {
      message.record(named);
      return (cursor) => cursor.bytes();
    };
    const array = (): Read => {
      throw new Error('a reply has an array');
    };
    const read = message.record(array, slice, struct, map, ownEncoding, ownEncoding).find(Boolean);
    if (read !== undefined) this.readers.set(id, read);
  }
}

/** A Go time, in milliseconds since the epoch. */
export function timeOf(bytes: Buffer): number {
  return (Number(bytes.readBigInt64BE(1)) - SECONDS_BEFORE_1970) * 1000 + Math.floor(bytes.readInt32BE(9) / 1e6);
}
