// A double does not keep the 0 of `1.10`, and a struct does not keep which fields an object lacked. That shows if later
// records turn the column into text, so a frame also has such values as they came: as text in their stored form, or for
// plain numbers just as the count of their places.

import { decodeValue } from "../../data/codec.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { isNullAt, type Vector } from "./vector.ts";

export function originalAt(originals: Vector, row: number): Value {
  const { offsets, values } = originals;
  return isNullAt(originals, row) ? null : decodeValue(values.slice(offsets[row], offsets[row + 1]));
}

/** The number had at most 15 digits, so rounding its double gives them back. */
export function withScale(number: Value, scale: number): Value {
  return number === null ? null : numberFromJson((number as number).toFixed(scale));
}
