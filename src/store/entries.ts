import { viewOf } from "../bytes/bytes.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import type { Entry, Key, ListOptions } from "../contracts/store.ts";
import type { Range } from "./backend.ts";
import { decodeKey, encodeKey, isReversible, justAfter, pastAll, Space } from "./keys.ts";

// An entry's row is its version, the length of its spelled-out key (0 if the id gives it), that key, and the value.

const KEY_LENGTH_AT = 8, KEY_AT = 12;
const NO_KEY = new Uint8Array();

export function entryId(key: Key): string {
  return Space.entry + encodeKey(key);
}

/** The version is filled in when the commit is applied. */
export function entryRow(id: string, key: Key, value: Uint8Array): Uint8Array {
  const spelled = isReversible(id) ? NO_KEY : toBytes(key);
  const row = new Uint8Array(KEY_AT + spelled.length + value.length);
  if (spelled !== NO_KEY) {
    viewOf(row).setUint32(KEY_LENGTH_AT, spelled.length, true);
    row.set(spelled, KEY_AT);
  }
  row.set(value, KEY_AT + spelled.length);
  return row;
}

export function stampVersion(row: Uint8Array, version: number): Uint8Array {
  viewOf(row).setFloat64(0, version, true);
  return row;
}

export function versionOf(row: Uint8Array | null | undefined): number | null {
  return row ? viewOf(row).getFloat64(0, true) : null;
}

export function toEntry(id: string, row: Uint8Array): Entry {
  const valueAt = KEY_AT + viewOf(row).getUint32(KEY_LENGTH_AT, true);
  const key = valueAt > KEY_AT ? fromBytes<Key>(row.subarray(KEY_AT, valueAt)) : decodeKey(id.slice(1));
  return { key, value: row.subarray(valueAt), version: versionOf(row)! };
}

/** The rows that a listing covers, unless there can be none. */
export function rangeOf(prefix: Key, options: ListOptions): Range | undefined {
  const { limit = 1000, after, reverse = false } = options;
  let from = justAfter(entryId(prefix));
  let to = pastAll(entryId(prefix));
  if (after) {
    const id = entryId(after);
    if (reverse && id < to) to = id;
    if (!reverse && id >= from) from = justAfter(id);
  }
  return limit >= 1 && from < to ? { from, to, limit, reverse } : undefined;
}
