import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { decodeValue } from "../../data/codec.ts";
import { writeJson } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { TEXT } from "./types.ts";
import { isNullAt, newVector, paddedView, type Vector } from "./vector.ts";

// A double does not keep the 0 of `1.10`, and a struct does not keep which fields an object lacked. That shows if later
// records turn the column into text, so a frame also has such values as they came: as text, in their stored form.

export function originalsOf(values: readonly Value[], arena: Arena): Vector {
  const vector = newVector(TEXT, values.length, arena), out = new ByteWriter(16 * values.length, arena);
  values.forEach((value, row) => {
    writeJson(out, value, true);
    vector.offsets[row + 1] = out.at;
  });
  return { ...vector, values: out.written() };
}

export function originalAt(originals: Vector, row: number): Value {
  const { offsets, values } = originals;
  return isNullAt(originals, row) ? null : decodeValue(values.slice(offsets[row], offsets[row + 1]));
}

/** Digits alone spell a number in only one way. Of the characters in a number, only they have this bit. */
export function areDigits(spellings: Vector): boolean {
  const DIGIT_BITS = 0x10101010, view = paddedView(spellings), { values } = spellings;
  for (let at = 0; at + 4 <= values.length; at += 4) if (~view.getInt32(at, true) & DIGIT_BITS) return false;
  return values.subarray(-3).every((byte) => byte & DIGIT_BITS);
}
