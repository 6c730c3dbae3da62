import { ByteWriter, decodeText } from "../bytes/bytes.ts";
import { parseJson } from "./json_read.ts";
import { writeJson } from "./json_write.ts";
import type { Value } from "./value.ts";

// The one stored form of a value, for queues, state, spills and threads: JSON in which a decimal ends in `d`, and
// text with a notation begins with `@` and a digit, and a respelt number with `@#`. Stores written by earlier releases
// hold it, so it may grow but never change.

const scratch = new ByteWriter(), encoder = new TextEncoder(), decoder = new TextDecoder();

export function encodeValue(value: Value): Uint8Array {
  return inScratch(value).written().slice();
}

export function encodeValueAsText(value: Value): string {
  const { bytes, at } = inScratch(value);
  return decodeText(bytes, 0, at);
}

function inScratch(value: Value): ByteWriter {
  scratch.at = 0;
  writeJson(scratch, value, true);
  return scratch;
}

export function decodeValue(bytes: Uint8Array): Value {
  return parseJson(bytes, true);
}

/** For plain data, which holds no `Value`. */
export function toBytes(data: unknown): Uint8Array {
  return encoder.encode(JSON.stringify(data));
}

export function fromBytes<T>(bytes: Uint8Array): T {
  return JSON.parse(decoder.decode(bytes));
}
