// The client rounds long numbers in headers, and replaces bytes that are no UTF-8. So a message keeps the bytes of its table
// of headers, which are read here when something asks for them.

import { Buffer } from "node:buffer";
import type { ChannelModel, MessageProperties } from "amqplib";
import { MAX_DEPTH } from "../../util/limits.ts";
import { Exact, fitsDouble, numberFromJson } from "../../data/number.ts";
import type { Fields, Value } from "../../data/value.ts";
import { bytesOfShown, shownBytes } from "../shown_bytes.ts";
import { LONGEST_NAME } from "./options.ts";

const HEADER_FRAME = 2;
/** Where a header frame has its flags, and the flags of the properties before the headers. */
const FLAGS_AT = 19, CONTENT_TYPE = 0x8000, CONTENT_ENCODING = 0x4000;
/** Of whole numbers in bytes, by their types. */
const WIDTHS = { b: 1, B: 1, s: 2, u: 2, I: 4, i: 4 };

type Properties = MessageProperties & { headerBytes?: Buffer };

interface FrameReader {
  unparsed: { bytes: Buffer };
  recvFrame(): false | { fields?: Properties };
}

export function keepHeaderBytes(model: ChannelModel): void {
  const reader = model.connection as unknown as FrameReader, receive = reader.recvFrame.bind(reader);
  // It calls itself until the frame is whole, so the innermost call sees all of its bytes.
  reader.recvFrame = () => {
    const { bytes } = reader.unparsed, frame = receive();
    if (frame && bytes[0] === HEADER_FRAME && frame.fields?.headers) frame.fields.headerBytes ??= tableIn(bytes);
    return frame;
  };
}

function tableIn(frame: Buffer): Buffer {
  const flags = frame.readUInt16BE(FLAGS_AT);
  let at = FLAGS_AT + 2;
  for (const flag of [CONTENT_TYPE, CONTENT_ENCODING]) if (flags & flag) at += 1 + frame[at];
  return frame.subarray(at + 4, at + 4 + frame.readUInt32BE(at));
}

export function headersOf({ headerBytes }: Properties): Fields {
  return headerBytes ? new TableReader(headerBytes, 0).table() : new Map();
}

/** The client has read these bytes before, so they are well formed. */
class TableReader {
  #at = 0;

  constructor(readonly bytes: Buffer, readonly depth: number) {}

  table(): Fields {
    const fields: Fields = new Map();
    while (this.#at < this.bytes.length) fields.set(this.#take(this.#take(1)[0]).toString(), this.#value());
    return fields;
  }

  list(): Value[] {
    const items: Value[] = [];
    while (this.#at < this.bytes.length) items.push(this.#value());
    return items;
  }

  #take(count: number): Buffer {
    return this.bytes.subarray(this.#at, this.#at += count);
  }

  #takeCounted(): Buffer {
    return this.#take(this.#take(4).readUInt32BE());
  }

  #value(): Value {
    const type = String.fromCharCode(this.#take(1)[0]);
    switch (type) {
      case "t":
        return this.#take(1)[0] !== 0;
      case "b":
      case "s":
      case "I":
        return this.#take(WIDTHS[type]).readIntBE(0, WIDTHS[type]);
      case "B":
      case "u":
      case "i":
        return this.#take(WIDTHS[type]).readUIntBE(0, WIDTHS[type]);
      case "l":
        return numberFromJson(String(this.#take(8).readBigInt64BE()));
      case "T":
        return numberFromJson(String(this.#take(8).readBigUInt64BE()));
      case "f":
      case "d": {
        const number = type === "f" ? this.#take(4).readFloatBE() : this.#take(8).readDoubleBE();
        return Number.isFinite(number) ? number : null;
      }
      case "D": {
        const [places] = this.#take(1);
        return Number(`${this.#take(4).readUInt32BE()}e-${places}`);
      }
      case "S":
      case "x":
        return shownBytes(new Uint8Array(this.#takeCounted()));
      case "A":
      case "F": {
        const inner = new TableReader(this.#takeCounted(), this.depth + 1);
        return inner.depth >= MAX_DEPTH / 2 ? null : type === "A" ? inner.list() : inner.table();
      }
      default:
        return null;
    }
  }
}

/** What the client writes as a field of the value's type. A number that no field can hold is written as text. */
function fieldOf(value: Value): unknown {
  if (typeof value === "string") {
    const bytes = bytesOfShown(value);
    return bytes ? Buffer.from(bytes) : value;
  }
  if (value instanceof Exact) {
    const whole = /^-?\d+$/.test(value.text) ? BigInt(value.text) : undefined;
    if (whole !== undefined && BigInt.asIntN(64, whole) === whole) return { "!": "long", value: whole };
    return fitsDouble(value) ? { "!": "double", value: value.number } : value.text;
  }
  if (Array.isArray(value)) return value.map(fieldOf);
  if (value instanceof Map) return { "!": "table", value: tableOf(value) };
  return value === null || typeof value !== "object" ? value : String(value);
}

export function tableOf(entries: Iterable<[string, Value]>): Record<string, unknown> {
  return Object.fromEntries(
    Array.from(entries, ([name, value]) => [shortText("the name of a header", name), fieldOf(value)]),
  );
}

/** The client would write a longer one as a broken frame. */
export function shortText(what: string, text: string): string {
  if (text.length * 3 <= LONGEST_NAME || Buffer.byteLength(text) <= LONGEST_NAME) return text;
  throw new RangeError(`${what} has more than ${LONGEST_NAME} bytes`);
}
