// How `fill` fills one field. A filled column copies no value: each of its rows points at the one that it shows.

import { ByteWriter } from "../../bytes/bytes.ts";
import type { Batch } from "../../data/batch.ts";
import { cellLength } from "../../data/cells.ts";
import { type Column, ConstantColumn, GatheredColumn } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import type { Value } from "../../data/value.ts";
import { withScratch } from "../../kernels/memory.ts";
import type { GroupTable } from "../grouping/group_table.ts";
import { ValueList } from "./value_list.ts";

/** The parts of a filled column. */
const OWN = 0, OTHER = 1;

export function fillWith(batch: Batch, name: string, value: Value): Column {
  const { rows, arena, backing: { rowCount } } = batch,
    column = batch.column(name),
    areBlank = findBlanks(batch, column);
  if (!areBlank.includes(1)) return column;
  const parts = arena.int32(rowCount).fill(OWN);
  for (let index = 0; index < rows.length; index++) parts[rows[index]] = areBlank[index] ? OTHER : OWN;
  return new GatheredColumn([column, new ConstantColumn(value)], firstRows(rowCount), parts);
}

/** By partition id: one more than the last row of the batch at hand that has a value, and else zero. */
let latest = new Int32Array(0);
const list = new ValueList(), stored = new ByteWriter();

/** `ids` are those of the rows' partitions, each of which has its last value in its cell. */
export function fillDown(batch: Batch, name: string, ids: Int32Array, table: GroupTable, fallback?: Value): Column {
  const { rows, arena, backing: { rowCount } } = batch,
    column = batch.column(name),
    areBlank = findBlanks(batch, column);
  const sources = arena.int32(rowCount), parts = arena.int32(rowCount).fill(OWN), [cells] = table.cells;
  sources.set(firstRows(rowCount));
  if (latest.length < table.nextId) latest = new Int32Array(2 * table.nextId);
  list.truncate(0);
  for (let index = 0; index < rows.length; index++) {
    const id = ids[index], row = rows[index];
    if (!areBlank[index]) latest[id] = row + 1;
    else if (latest[id] > 0) sources[row] = latest[id] - 1;
    else if (cells.length(id) > 0 || fallback !== undefined) {
      parts[row] = OTHER;
      sources[row] = list.length;
      if (cells.length(id) === 0) list.push(fallback!);
      else list.restore(cells.view, cells.start(id), cells.start(id) + cells.length(id));
    }
  }
  const others = list.length > 0 && list.pick(firstRows(list.length), arena);
  rememberLatest(batch, column, ids, table);
  if (others) return new GatheredColumn([column, others], sources, parts);
  return areBlank.includes(1) ? new GatheredColumn([column], sources) : column;
}

function rememberLatest(batch: Batch, column: Column, ids: Int32Array, { cells: [cells] }: GroupTable): void {
  const { rows, arena } = batch, lastRows = arena.int32(rows.length), lastIds = arena.int32(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    if (latest[ids[index]] !== rows[index] + 1) continue;
    latest[lastIds[count] = ids[index]] = 0;
    lastRows[count++] = rows[index];
  }
  list.truncate(0);
  list.append(batch.select(lastRows.subarray(0, count)), column);
  for (let i = 0; i < count; i++) {
    stored.at = 0;
    list.store(i, stored);
    cells.set(lastIds[i], stored.view, 0, stored.at);
  }
}

/** By index into the rows: 1 for `null` or an empty text, and else 0. */
function findBlanks({ rows, arena }: Batch, column: Column): Uint8Array {
  const areBlank = arena.bytes(rows.length);
  withScratch((scratch) => {
    const cells = column.cells(rows, scratch, "text");
    for (let index = 0; index < rows.length; index++) areBlank[index] = Number(cellLength(cells, index) === 0);
  });
  return areBlank;
}
