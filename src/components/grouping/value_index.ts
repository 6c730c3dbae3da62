// For reducers that tell a group's values apart. They have one `KeyTable` for all groups, whose keys are a group's id and
// then the key of a value. Its ids are called entries.

import { ByteWriter } from "../../bytes/bytes.ts";
import type { Batch } from "../../data/batch.ts";
import { Kind, setCell } from "../../data/cells.ts";
import type { Column } from "../../data/column.ts";
import type { KeyTable } from "../../data/key_table.ts";
import { joinKeys, type Keys, keysOf } from "../../data/keys.ts";
import { addressOf, type KernelArena } from "../../kernels/memory.ts";

/** 1 for a row that has a value, and else 0. */
export function readPresence({ rows, arena }: Batch, column: Column): Uint8Array {
  const presence = arena.bytes(rows.length);
  for (let index = 0; index < rows.length; index++) presence[index] = column.isMissing(rows[index]) ? 0 : 1;
  return presence;
}

export interface Distinguished {
  presence: Uint8Array;
  keys: Keys;
}

export function readDistinguished(batch: Batch, column: Column): Distinguished {
  return { presence: readPresence(batch, column), keys: keysOf(batch, [column]) };
}

const pair = new ByteWriter();

/** Finds or makes the entry of a key in a group. */
export function entryOf(index: KeyTable, id: number, view: DataView, start: number, end: number): number {
  pair.at = 0;
  writeBehind(pair, id, view, start, end);
  return index.add(pair.view, 0, pair.at);
}

/** The indexes of the records that have a value, and `entryOf` each. */
export function entriesOf(
  table: KeyTable,
  ids: Int32Array,
  { presence, keys: { view, bounds } }: Distinguished,
  scratch: KernelArena,
): { indexes: Int32Array; entries: Int32Array } {
  const indexes = scratch.int32(ids.length), groups = scratch.uint32(2 * ids.length);
  const values = scratch.uint32(2 * ids.length), idsAt = addressOf(scratch.import(ids));
  const valuesAt = addressOf(scratch.import(new Uint8Array(view.buffer, view.byteOffset, bounds[ids.length])));
  let count = 0;
  for (let index = 0; index < ids.length; index++) {
    if (!presence[index]) continue;
    setCell(groups, count, idsAt + 4 * index, 4, Kind.JSON);
    setCell(values, count, valuesAt + bounds[index], bounds[index + 1] - bounds[index], Kind.JSON);
    indexes[count++] = index;
  }
  const entries = scratch.int32(count);
  table.addAll(joinKeys([groups, values], count, scratch), entries);
  return { indexes: indexes.subarray(0, count), entries };
}

/** Writes a 32-bit word and then some bytes. */
export function writeBehind(out: ByteWriter, word: number, view: DataView, start: number, end: number): void {
  out.uint32(word);
  out.copyBytes(view, start, end);
}
