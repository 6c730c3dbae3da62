// A group's label is the values of its `group_by` fields as they were first spelt. The key of `null`, of a plain integer,
// or of plain text that is no integer, gives back the value. Only a key with another kind of part needs a label beside it,
// in the group's first cell: an array of the values, in the codec's form.

import type { Batch } from "../../data/batch.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { Column } from "../../data/column.ts";
import { NULL_KEY } from "../../data/key.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../../formats/format.ts";
import { isPlainInteger } from "../../formats/rows/numbers.ts";
import { kernels } from "../../kernels/built/keys.ts";
import { FALSE_KEY } from "../../kernels/constants.ts";
import { addressOf, fillInside, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { encodeColumn, type EncodedValues, encodeEach, isNullAt } from "./encoded_values.ts";
import type { GroupTable } from "./group_table.ts";

const COMMA = 0x2c, OPEN_BRACKET = 0x5b, CLOSE_BRACKET = 0x5d;

/** The values of the rows whose keys may not give them back. */
export interface Labels {
  /** By index into the batch's rows: the index into `values`, or -1. */
  places: Int32Array;
  /** For each `group_by` field. */
  values: EncodedValues[];
}

/** `parts` are the key cells of the columns. There is no result if every key gives back its values. */
export function labelsOf({ rows, arena }: Batch, columns: readonly Column[], parts: Cells[]): Labels | undefined {
  return withScratch((scratch) => {
    const flags = scratch.bytes(rows.length);
    fillInside(flags, 0);
    const found = parts.map((cells) => kernels.flagUnspelt(addressOf(cells), rows.length, addressOf(flags)));
    if (!found.some(Boolean)) return undefined;
    const places = arena.int32(rows.length), flagged = scratch.int32(rows.length);
    let count = 0;
    for (let index = 0; index < rows.length; index++) {
      places[index] = flags[index] ? count : -1;
      if (flags[index]) flagged[count++] = rows[index];
    }
    return { places, values: columns.map((column) => encodeColumn(column, flagged.subarray(0, count), arena)) };
  });
}

const label = new ByteWriter();

/** Gives a new group the label of the row that opened it, if it needs one. */
export function setLabel(table: GroupTable, id: number, { places, values }: Labels, index: number): void {
  const place = places[index];
  if (place < 0 || isSpelt(table.keyView, table.keyStart(id), values, place)) return;
  label.at = 0;
  values.forEach(({ view, bounds }, part) => {
    label.byte(part === 0 ? OPEN_BRACKET : COMMA);
    label.copyBytes(view, bounds[place], bounds[place + 1]);
  });
  label.byte(CLOSE_BRACKET);
  table.cells.set(id * table.layout.cells, label.view, 0, label.at);
}

/** Whether the key at `start` gives back the values. */
function isSpelt(key: DataView, start: number, values: EncodedValues[], place: number): boolean {
  return values.every((part) => {
    const { bytes, bounds } = part, from = start, end = endOfPart(key, from);
    start = end + 1;
    if (isNullAt(part, place)) return true;
    const quotes = Number(bytes[bounds[place]] === QUOTE), first = bounds[place] + quotes;
    if (bounds[place + 1] - quotes - first !== end - from || isPlainInteger(key, from, end) === !!quotes) return false;
    for (let at = from; at < end; at++) if (key.getUint8(at) !== bytes[first + at - from]) return false;
    return true;
  });
}

/** A part ends in `KEY_END`, or is the one byte of `null`, `true` or `false`. No other byte of a key is as high. */
function endOfPart(view: DataView, at: number): number {
  while (view.getUint8(at) < FALSE_KEY) at++;
  return at;
}

/** A column for each `group_by` field of these groups. */
export function labelColumns(table: GroupTable, ids: Int32Array, partCount: number): Column[] {
  const { cells, layout, keyView } = table, labels = new Map<number, Value[]>();
  const keys = encodeEach(ids.length, (row, out) => {
    const id = ids[row];
    out.copyBytes(keyView, table.keyStart(id), table.keyStart(id + 1));
    if (cells.length(id * layout.cells) > 0) labels.set(row, cells.value(id * layout.cells) as Value[]);
  });
  return Array.from({ length: partCount }, (_, part) => new LabelColumn(keys, labels, part));
}

class LabelColumn extends Column {
  /** Both are by row. */
  constructor(readonly keys: EncodedValues, readonly labels: ReadonlyMap<number, Value[]>, readonly part: number) {
    super();
  }

  value(row: number): Value {
    const label = this.labels.get(row), { bytes, view, bounds } = this.keys;
    if (label) return label[this.part];
    let start = bounds[row];
    for (let part = 0; part < this.part; part++) start = endOfPart(view, start) + 1;
    if (bytes[start] === NULL_KEY) return null;
    const end = endOfPart(view, start), text = decodeText(bytes, start, end);
    return isPlainInteger(view, start, end) ? numberFromJson(text) : text;
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const { bytes, bounds } = this.keys, cells = arena.uint32(2 * rows.length);
    const arrays = [bytes.subarray(0, bounds.at(-1)), bounds, rows].map((array) => addressOf(arena.import(array)));
    kernels.split(arrays[0], arrays[1], arrays[2], rows.length, this.part, addressOf(cells));
    if (this.labels.size === 0) return cells;
    const labelled = Int32Array.from(rows.keys().filter((index) => this.labels.has(rows[index])));
    return this.completed(cells, labelled, rows, arena, spelling);
  }
}
