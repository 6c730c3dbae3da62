// A digest is a whole number of 53 bits, whatever the order of an object's fields. Stored bookmarks depend on it.

import { ByteWriter } from "../../bytes/bytes.ts";
import type { Batch } from "../../data/batch.ts";
import { writeKey } from "../../data/key.ts";
import { Shape } from "../../data/shape.ts";
import type { Value } from "../../data/value.ts";
import { mix } from "../../util/hash.ts";

const scratch = new ByteWriter();

export function digestOf(value: Value): number {
  scratch.at = 0;
  writeKey(scratch, value);
  return hashOfScratch(0);
}

/** Gives the digest of each row, without building its record. */
export function digestsOf(batch: Batch): (row: number) => number {
  const layoutOf = (shape: Shape) => {
    const names = shape.names.toSorted();
    return { seed: digestOf(names) | 0, columns: names.map((name) => batch.column(name)) };
  };
  const layouts = new Map<Shape, ReturnType<typeof layoutOf>>();
  return (row) => {
    const shape = batch.shape(row);
    if (shape === Shape.BARE) return digestOf(batch.record(row));
    const { seed, columns } = layouts.getOrInsertComputed(shape, layoutOf);
    scratch.at = 0;
    for (let i = 0; i < columns.length; i++) columns[i].writeKey(row, scratch);
    return hashOfScratch(seed);
  };
}

function hashOfScratch(seed: number): number {
  const length = scratch.at;
  scratch.uint32(0);
  const { view } = scratch;
  let a = 0x9e3779b9 ^ length, b = 0x7f4a7c15 ^ seed;
  for (let at = 0; at < length; at += 4) {
    const word = view.getInt32(at, true);
    a = mix(a ^ word);
    b = mix(b + word | 0) ^ a;
  }
  return (mix(a + b | 0) >>> 11) * 2 ** 32 + (b >>> 0);
}
