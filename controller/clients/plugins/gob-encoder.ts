// Writes Go's gob format. A `GoType` says both what a type is called on the wire and how to read it from plain JSON.

export type GoType =
  /** `json` is any value, sent as the bytes of its text. `time` is read from RFC 3339 text. */
  | { readonly kind: 'bool' | 'int' | 'uint' | 'string' | 'json' | 'time' }
  | { readonly kind: 'slice' | 'map'; readonly of: GoType }
  | { readonly kind: 'struct'; readonly fields: readonly GoField[] };

export interface GoField {
  readonly name: string;
  readonly type: GoType;
  /** The field's value, given that of its struct. */
  readonly read: (parent: unknown) => unknown;
}

export const BOOL: GoType = { kind: 'bool' };
export const INT: GoType = { kind: 'int' };
export const UINT: GoType = { kind: 'uint' };
export const STRING: GoType = { kind: 'string' };
export const JSON_TEXT: GoType = { kind: 'json' };
export const TIME: GoType = { kind: 'time' };

export function field(name: string, type: GoType, key = name): GoField {
  return { name, type, read: (parent) => (parent as Record<string, unknown>)[key] };
}

/** A struct whose values use the Go names as their keys. */
export function struct(fields: Readonly<Record<string, GoType>>): GoType {
  return { kind: 'struct', fields: Object.entries(fields).map(([name, type]) => field(name, type)) };
}

export const BUILT_IN_IDS = { bool: 1, int: 2, uint: 3, float: 4, json: 5, string: 6, interface: 8 } as const;
const FIRST_OWN_ID = 65;
/** Go counts seconds from the year 1. */
export const SECONDS_BEFORE_1970 = 62_135_596_800;
const END = Buffer.of(0);

function uint(value: number | bigint): Buffer {
  if (value < 128) return Buffer.of(Number(value));
  const digits = value.toString(16);
  const bytes = Buffer.from(digits.padStart(digits.length + (digits.length % 2), '0'), 'hex');
  return Buffer.concat([Buffer.of(256 - bytes.length), bytes]);
}

const int = (value: number): Buffer => uint(value < 0 ? (~BigInt(value) << 1n) | 1n : BigInt(value) << 1n);
const sized = (...parts: readonly Buffer[]): Buffer => {
  const content = Buffer.concat(parts);
  return Buffer.concat([uint(content.length), content]);
};
const text = (value: string): Buffer => sized(Buffer.from(value));
const list = (items: readonly Buffer[]): Buffer => Buffer.concat([uint(items.length), ...items]);

/** Each field that is present follows its distance from the one before. */
function record(...fields: readonly (Buffer | undefined)[]): Buffer {
  const parts: Buffer[] = [];
  let previous = -1;
  for (const [index, bytes] of fields.entries()) {
    if (bytes === undefined) continue;
    parts.push(uint(index - previous), bytes);
    previous = index;
  }
  return Buffer.concat([...parts, END]);
}

function time(written: string): Buffer {
  const bytes = Buffer.alloc(15);
  bytes.writeUInt8(1);
  bytes.writeBigInt64BE(BigInt(Math.floor(Date.parse(written) / 1000) + SECONDS_BEFORE_1970), 1);
  // The zone: UTC.
  bytes.writeInt16BE(-1, 13);
  return sized(bytes);
}

function encode(type: GoType, value: unknown): Buffer {
  switch (type.kind) {
    case 'bool':
    case 'uint':
      return uint(Number(value));
    case 'int':
      return int(Number(value));
    case 'string':
      return text(String(value));
    case 'json':
      return text(JSON.stringify(value));
    case 'time':
      return time(String(value));
    case 'slice':
      return list((value as unknown[]).map((item) => encode(type.of, item)));
    case 'map':
      return list(Object.entries(value as object).map(([key, it]) => Buffer.concat([text(key), encode(type.of, it)])));
    case 'struct':
      return record(
        ...type.fields.map((it) => {
          // Go leaves out 0, false and "", even behind a pointer, so plugins are written to expect that.
          const member = value == null ? undefined : it.read(value);
          const isSent = it.type.kind === 'struct' ? member != null : Boolean(member);
          return isSent ? encode(it.type, member) : undefined;
        }),
      );
  }
}

/** For one stream, on which each type is defined once. */
export class GobEncoder {
  private readonly ids = new Map<GoType, number>();

  constructor(private readonly send: (message: Buffer) => void) {}

  /** Sends the definitions that the value needs, and returns its message for the caller to send. */
  message(type: GoType, value: unknown): Buffer {
    return sized(int(this.idOf(type)), ...(type.kind === 'struct' ? [] : [END]), encode(type, value));
  }

  /** The same for a struct inside an interface, under the name that the other side has registered. */
  interfaceMessage(held?: { readonly name: string; readonly type: GoType; readonly value: unknown }): Buffer {
    const content = held ? [text(held.name), int(this.idOf(held.type)), sized(encode(held.type, held.value))] : [END];
    return sized(int(BUILT_IN_IDS.interface), END, ...content);
  }

  private idOf(type: GoType): number {
    if (Object.hasOwn(BUILT_IN_IDS, type.kind)) return BUILT_IN_IDS[type.kind as keyof typeof BUILT_IN_IDS];
    const known = this.ids.get(type);
    if (known !== undefined) return known;
    const id = FIRST_OWN_ID + this.ids.size;
    this.ids.set(type, id);
    this.send(sized(int(-id), this.definition(type, record(text(type.kind), int(id)))));
    return id;
  }

  /** A struct with one field for each sort of type, of which one is set: array, slice, struct, map, own encoding. */
  private definition(type: GoType, common: Buffer): Buffer {
    const at = (index: number, ...details: Buffer[]): Buffer =>
      record(...Array<undefined>(index), record(common, ...details));
    if (type.kind === 'slice') return at(1, int(this.idOf(type.of)));
    if (type.kind === 'map') return at(3, int(BUILT_IN_IDS.string), int(this.idOf(type.of)));
    if (type.kind !== 'struct') return at(4);
    return at(2, list(type.fields.map((it) => record(text(it.name), int(this.idOf(it.type))))));
  }
}
