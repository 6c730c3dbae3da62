import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { rank } from "../../data/compare.ts";
import { writeKey } from "../../data/key.ts";
import type { Value } from "../../data/value.ts";
import { checkTextLength, isBlank, isTruthy, needArray } from "../convert.ts";
import { rankOrder } from "../operators.ts";
import type { Declaration } from "./built_in.ts";

type Arrow = (item: Value) => Value;

function map(items: Value[], arrow: Arrow): Value[] {
  const results: Value[] = [];
  for (let i = 0, textLength = 0; i < items.length; i++) {
    const result = arrow(items[i]);
    if (typeof result === "string") checkTextLength(textLength += result.length);
    results.push(result);
  }
  return results;
}

/** The order of `min` and `max`, with missing keys last. Arrays go by their first items that differ. */
function compareKeys(a: Value, b: Value): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  if (isBlank(a) || isBlank(b)) return Number(isBlank(a)) - Number(isBlank(b));
  if (!Array.isArray(a) || !Array.isArray(b)) return rank(a, b, true) ?? rankOrder(a, b);
  for (let i = 0; i < a.length && i < b.length; i++) {
    const order = compareKeys(a[i], b[i]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

/** Up to this many items, sorting by insertion beats JavaScript's `sort`. */
const FEW_ITEMS = 8;

function sortBy(items: Value[], arrow: Arrow): Value[] {
  const keys = map(items, arrow), order: number[] = [];
  for (let index = 0; index < keys.length; index++) {
    let to = index;
    for (; keys.length <= FEW_ITEMS && to > 0 && compareKeys(keys[order[to - 1]], keys[index]) > 0; to--) {
      order[to] = order[to - 1];
    }
    order[to] = index;
  }
  if (keys.length > FEW_ITEMS) order.sort((a, b) => compareKeys(keys[a], keys[b]));
  return order.map((index) => items[index]);
}

const keyBytes = new ByteWriter();

/** What two values share if `dedup` takes them for the same. */
function identityOf(value: Value): string {
  if (typeof value === "number") return String(value);
  if (typeof value === "string" && value.isWellFormed()) return value;
  keyBytes.at = 0;
  writeKey(keyBytes, value);
  // The key of a text or a number is UTF-8 and one closing byte. Half a surrogate pair sets all others apart from those.
  const isUtf8 = keyBytes.bytes[0] < 0xf8;
  return isUtf8 ? decodeText(keyBytes.bytes, 0, keyBytes.at - 1) : `\ud800${keyBytes.written().toBase64()}`;
}

function unique(items: Value[], arrow?: Arrow): Value[] {
  const seen = new Set<string>();
  return items.filter((item) => seen.size < seen.add(identityOf(arrow ? arrow(item) : item)).size);
}

export const arrays: Declaration[] = [
  {
    signature: "map(array, item => value)",
    summary: "The value for each item.",
    call: (array: Value, arrow: Arrow) => map(needArray(array), arrow),
  },
  {
    signature: "filter(array, item => condition)",
    summary: "The items for which the condition holds.",
    picks: "items",
    call: (array: Value, arrow: Arrow) => needArray(array).filter((item) => isTruthy(arrow(item))),
  },
  {
    signature: "find(array, item => condition)",
    summary: "The first item for which the condition holds, or `null`.",
    picks: "item",
    call: (array: Value, arrow: Arrow) => needArray(array).find((item) => isTruthy(arrow(item))) ?? null,
  },
  {
    signature: "any(array, item => condition)",
    summary: "Whether the condition holds for some item.",
    call: (array: Value, arrow: Arrow) => needArray(array).some((item) => isTruthy(arrow(item))),
  },
  {
    signature: "all(array, item => condition)",
    summary: "Whether the condition holds for every item, as it does where there are none.",
    call: (array: Value, arrow: Arrow) => needArray(array).every((item) => isTruthy(arrow(item))),
  },
  {
    signature: "sort_by(array, item => key)",
    summary: "The items by rising key, with `null` and empty text last. Ties keep their order. A key may be an array.",
    picks: "items",
    call: (array: Value, arrow: Arrow) => sortBy(needArray(array), arrow),
  },
  {
    signature: "unique(array, item => key?)",
    summary: "The first of each set of items that are the same, or that have the same key.",
    picks: "items",
    call: (array: Value, arrow?: Arrow) => unique(needArray(array), arrow),
  },
  {
    signature: "reverse(array)",
    summary: "The items from last to first.",
    call: (array: Value) => needArray(array).toReversed(),
  },
];
