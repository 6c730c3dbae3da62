// A group's label is the values of its `group_by` fields as they were first spelt. The key of plain text is that text,
// so only a key with another kind of part needs a label beside it: an array of the values, in the codec's form.

import type { Batch } from "../../core/batch.ts";
import { decodeText } from "../../core/bytes.ts";
import { type Column, ValueColumn } from "../../core/column.ts";
import { KEY_END } from "../../core/key.ts";
import type { Keys } from "../../core/key_table.ts";
import type { Value } from "../../core/value.ts";
import type { GroupTable } from "./group_table.ts";
import { pack, type Packed, PackedColumn } from "./packed.ts";

const COMMA = 0x2c, NINE = 0x39, OPEN_BRACKET = 0x5b, CLOSE_BRACKET = 0x5d;
/** The keys of numbers start with a byte up to `NINE`, and those of other values that are not text with one above this. */
const LAST_LEAD_BYTE = 0xf4;

/** Empty for the rows whose key says it all, and absent if that is every row. */
export function labelsOf({ rows, arena }: Batch, columns: readonly Column[], keys: Keys): Packed | undefined {
  const { view, bounds } = keys, partCount = columns.length;
  let first = 0;
  while (first < rows.length && isPlainText(view, bounds[first], partCount)) first++;
  if (first === rows.length) return undefined;
  return pack(rows.length, (index, out) => {
    if (isPlainText(view, bounds[index], partCount)) return;
    for (let part = 0; part < partCount; part++) {
      out.byte(part === 0 ? OPEN_BRACKET : COMMA);
      columns[part].writeJson(rows[index], out, true);
    }
    out.byte(CLOSE_BRACKET);
  }, arena);
}

function isPlainText(view: DataView, at: number, partCount: number): boolean {
  for (let left = partCount; left > 0;) {
    const byte = view.getUint8(at);
    if (byte <= NINE || byte > LAST_LEAD_BYTE) return false;
    if (--left > 0) { while (view.getUint8(at++) !== KEY_END); }
  }
  return true;
}

/** A column for each `group_by` field of these groups, whose labels are in their first cell. */
export function labelColumns(table: GroupTable, ids: readonly number[], partCount: number): Column[] {
  const { cells, layout } = table;
  if (partCount === 1 && ids.every((id) => cells.length(id * layout.cells) > 0)) {
    // A label without its brackets is the value.
    return [
      new PackedColumn(pack(ids.length, (index, out) => {
        const cell = ids[index] * layout.cells, start = cells.start(cell);
        out.copyBytes(cells.view, start + 1, start + cells.length(cell) - 1);
      })),
    ];
  }
  const parts: Value[][] = Array.from({ length: partCount }, () => []);
  for (const id of ids) {
    const cell = id * layout.cells;
    if (cells.length(cell) > 0) {
      (cells.value(cell) as Value[]).forEach((value, part) => parts[part].push(value));
      continue;
    }
    const key = table.key(id);
    for (let part = 0, start = 0; part < partCount; part++) {
      const end = key.indexOf(KEY_END, start);
      parts[part].push(decodeText(key, start, end));
      start = end + 1;
    }
  }
  return parts.map((values) => new ValueColumn(values));
}
