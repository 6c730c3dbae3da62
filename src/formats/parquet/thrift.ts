import { type ByteWriter, decodeLeniently } from "../../bytes/bytes.ts";

// Thrift's compact protocol, in which Parquet spells its footer and its page headers.

export type Spec = keyof typeof WIRE_TYPES | [item: Spec] | StructSpec;

/** By field id. Other fields are passed over. */
export interface StructSpec {
  [id: number]: [name: string, spec: Spec];
  /** For a union of structs: a member that is not listed is kept as `other`, and written again as it was. */
  keepsOther?: true;
}

/** It is plain JSON. */
export interface OtherField {
  id: number;
  hex: string;
}

const TRUE = 1, FALSE = 2, DOUBLE = 7, LIST = 9, SET = 10, STRUCT = 12;
const WIRE_TYPES = { bool: TRUE, i8: 3, i32: 5, i64: 6, bytes: 8, text: 8 };

function wireTypeOf(spec: Spec): number {
  return typeof spec === "string" ? WIRE_TYPES[spec] : Array.isArray(spec) ? LIST : STRUCT;
}

/** Some writers mix up the widths of integers, which are all spelt alike. */
function isAlike(expected: number, type: number): boolean {
  const isInteger = (type: number) => type > WIRE_TYPES.i8 && type <= WIRE_TYPES.i64;
  return expected === (type === FALSE ? TRUE : type) || (isInteger(expected) && isInteger(type));
}

export class ThriftReader {
  constructor(readonly bytes: Uint8Array, public at = 0) {}

  /** It throws a `RangeError` where the bytes end too soon. */
  struct<T>(spec: StructSpec): T {
    const fields: Record<string, unknown> = {};
    for (let id = 0, header; (header = this.#byte()) !== 0;) {
      const type = header & 15;
      id = header >> 4 ? id + (header >> 4) : this.#signed();
      const known = spec[id] && isAlike(wireTypeOf(spec[id][1]), type) ? spec[id] : undefined, start = this.at;
      const value = type === TRUE || type === FALSE ? type === TRUE : this.#value(type, known?.[1]);
      if (known) fields[known[0]] = value;
      else if (spec.keepsOther && type === STRUCT) fields.other = { id, hex: this.bytes.slice(start, this.at).toHex() };
    }
    return fields as T;
  }

  #value(type: number, spec?: Spec): unknown {
    if (type <= WIRE_TYPES.i8) return this.#byte();
    if (type <= WIRE_TYPES.i64) return this.#signed();
    if (type === STRUCT) return this.struct(typeof spec === "object" ? spec as StructSpec : {});
    if (type === LIST || type === SET) {
      const header = this.#byte(), items = [];
      for (let left = header >> 4 === 15 ? this.unsigned() : header >> 4; left > 0; left--) {
        items.push(this.#value(header & 15, Array.isArray(spec) ? spec[0] : undefined));
      }
      return items;
    }
    if (type !== DOUBLE && type !== WIRE_TYPES.bytes) throw new Error(`unknown Thrift type ${type}`);
    const length = type === DOUBLE ? 8 : this.unsigned(), start = this.at;
    this.at += length;
    return spec === "text" ? decodeLeniently(this.bytes, start, this.at) : spec && this.bytes.slice(start, this.at);
  }

  #byte(): number {
    if (!(this.at < this.bytes.length)) throw new RangeError("it ends too soon");
    return this.bytes[this.at++];
  }

  unsigned(): number {
    for (let number = 0, weight = 1;; weight *= 128) {
      const byte = this.#byte();
      number += (byte & 127) * weight;
      if (byte < 128) return number;
    }
  }

  #signed(): number {
    const zigzag = this.unsigned();
    return zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
  }
}

export function writeThrift(out: ByteWriter, spec: Spec, value: unknown): void {
  if (spec === "i8") out.byte(value as number);
  else if (spec === "i32" || spec === "i64") writeSigned(out, value as number);
  else if (spec === "text" || spec === "bytes") {
    const bytes = spec === "text" ? new TextEncoder().encode(value as string) : value as Uint8Array;
    writeUnsigned(out, bytes.length);
    out.append(bytes);
  } else if (Array.isArray(spec)) {
    const items = value as unknown[];
    out.byte(Math.min(items.length, 15) << 4 | wireTypeOf(spec[0]));
    if (items.length >= 15) writeUnsigned(out, items.length);
    for (const item of items) writeThrift(out, spec[0], item);
  } else if (spec !== "bool") writeStruct(out, spec, value as Record<string, unknown>);
}

const fieldLists = new WeakMap<StructSpec, { id: number; name: string; spec: Spec; type: number }[]>();

function listFields({ keepsOther: _, ...struct }: StructSpec) {
  return Object.entries(struct).map(([id, [name, spec]]) => ({ id: Number(id), name, spec, type: wireTypeOf(spec) }));
}

function writeStruct(out: ByteWriter, struct: StructSpec, values: Record<string, unknown>): void {
  const fields = fieldLists.getOrInsertComputed(struct, listFields);
  for (let index = 0, last = 0; index < fields.length; index++) {
    const { id, name, spec, type } = fields[index], value = values[name];
    if (value === undefined) continue;
    const isNear = id - last <= 15;
    out.byte((isNear ? id - last << 4 : 0) | (value === false ? FALSE : type));
    if (!isNear) writeSigned(out, id);
    writeThrift(out, spec, value);
    last = id;
  }
  const other = struct.keepsOther && values.other as OtherField | undefined;
  if (other) {
    out.byte(STRUCT);
    writeSigned(out, other.id);
    out.append(Uint8Array.fromHex(other.hex));
  }
  out.byte(0);
}

function writeSigned(out: ByteWriter, number: number): void {
  writeUnsigned(out, number < 0 ? -2 * number - 1 : 2 * number);
}

export function writeUnsigned(out: ByteWriter, number: number): void {
  for (; number >= 128; number = Math.floor(number / 128)) out.byte(number % 128 | 128);
  out.byte(number);
}
