import type { Arena } from "../../bytes/arena.ts";
import { kernels } from "../../kernels/built/json_find.ts";
import { addressOf, makeIn, withScratch } from "../../kernels/memory.ts";
import { ITEM, type Names, NO_NAME } from "./names.ts";
import { OPEN_ARRAY, OPEN_OBJECT } from "./syntax.ts";

/**
 * An entry for each value in a chunk's records. The first part has each record, followed by its members if it is an object.
 * The second has all other values, each followed by those within it. Entry 0 stands for a missing value.
 */
export interface Tape {
  /** Padded, and valid JSON wherever a span points. */
  bytes: Uint8Array;
  /**
   * The start and the end of each value, which are equal if it is missing. The end is complemented (`~end`) for a string
   * that may have escapes, and for an array or object that may have white space.
   */
  spans: Int32Array;
  /** Left out if the second part is empty. */
  nested?: {
    /** The id of each value's name. */
    ids: Int32Array;
    /** The first entry of the second part that lies within each value, and the one behind the last. Others have zeros. */
    ranges: Int32Array;
  };
}

/** One value for each row: that of entry `entries[row] + offset`. */
export interface Place {
  entries: Int32Array;
  offset: number;
}

/** The place of a member or an item of the values at a place, which lie at `depth`. It is undefined if none can have one. */
export function findPart(
  { nested }: Tape,
  names: Names,
  { entries, offset }: Place,
  depth: number,
  key: string | number,
  arena: Arena,
): Place | undefined {
  const position = typeof key === "number" && (key | 0) === key ? key : undefined;
  const nameId = names.idOf(depth + 1, String(key)),
    itemId = position === undefined ? NO_NAME : names.idOf(depth + 1, ITEM);
  if (!nested || (nameId === NO_NAME && itemId === NO_NAME)) return undefined;
  const find = (parts: Int32Array) =>
    withScratch((scratch) => {
      const [ids, ranges, parents] = [nested.ids, nested.ranges, entries].map((array) =>
        addressOf(scratch.import(array))
      );
      kernels.findParts(
        ids,
        ranges + 8 * offset,
        parents,
        parts.length,
        nameId,
        itemId,
        position ?? 0,
        addressOf(parts),
      );
      return parts;
    });
  return { entries: makeIn(arena, (own) => find(own.int32(entries.length))), offset: 0 };
}

/** The place of all items of the arrays at a place, and by row the index of its first. */
export function findItems(
  { bytes, spans, nested }: Tape,
  { entries, offset }: Place,
  arena: Arena,
): { place: Place; bounds: Int32Array } | undefined {
  if (!nested) return undefined;
  const { ranges } = nested, items = arena.int32(nested.ids.length), bounds = arena.int32(entries.length + 1);
  let count = bounds[0] = 0;
  for (let row = 0; row < entries.length; row++) {
    const entry = entries[row] + offset, isArray = entry > 0 && bytes[spans[2 * entry]] === OPEN_ARRAY;
    for (let item = ranges[2 * entry], end = isArray ? ranges[2 * entry + 1] : item; item < end;) {
      items[count++] = item;
      item = (bytes[spans[2 * item]] | 0x20) === OPEN_OBJECT ? ranges[2 * item + 1] : item + 1;
    }
    bounds[row + 1] = count;
  }
  return { place: { entries: items.subarray(0, count), offset: 0 }, bounds };
}
