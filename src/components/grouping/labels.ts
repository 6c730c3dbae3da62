// A group's label is the values of its `group_by` fields as they were first spelt. The key of a plain integer, or of plain
// text that is no integer, gives back the value. Only a key with another kind of part needs a label beside it, in the
// group's first cell: an array of the values, in the codec's form.

import type { Arena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import { ByteWriter, decodeText, viewOf } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { Column } from "../../data/column.ts";
import type { PickedKeys } from "../../data/key_table.ts";
import { findUnspelt } from "../../data/keys.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../../formats/format.ts";
import { isPlainInteger } from "../../formats/rows/numbers.ts";
import { kernels } from "../../kernels/built/keys.ts";
import { FALSE_KEY } from "../../kernels/constants.ts";
import { addressOf, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { decodeAt, encodeColumn, type EncodedValues, isNullAt, pickValues } from "./encoded_values.ts";
import type { GroupTable } from "./group_table.ts";

const COMMA = 0x2c, OPEN_BRACKET = 0x5b, CLOSE_BRACKET = 0x5d;

/** The values of the rows whose keys may not give them back. */
export interface Labels {
  /** Into the batch's rows, ascending. */
  indexes: Int32Array;
  /** For each `group_by` field, the values at those indexes. */
  values: EncodedValues[];
}

/** `parts` are the key cells of the columns. There is no result if every key gives back its values. */
export function labelsOf({ rows, arena }: Batch, columns: readonly Column[], parts: Cells[]): Labels | undefined {
  return withScratch((scratch) => {
    const lists = parts.map((cells) => findUnspelt(cells, scratch)).filter(({ length }) => length > 0);
    if (lists.length === 0) return undefined;
    const indexes = lists.length === 1 ? lists[0] : Int32Array.from(new Set(lists.flatMap((list) => [...list]))).sort();
    const unspelt = indexes.map((index) => rows[index]);
    return { indexes: indexes.slice(), values: columns.map((column) => encodeColumn(column, unspelt, arena)) };
  });
}

const label = new ByteWriter();

/** Gives a new group the label of the row that opened it, if it needs one. */
export function setLabel(table: GroupTable, id: number, { indexes, values }: Labels, index: number): void {
  const place = placeOf(index, indexes);
  if (indexes[place] !== index || isSpelt(table.keyView, table.keyStart(id), values, place)) return;
  label.at = 0;
  values.forEach(({ view, bounds }, part) => {
    label.byte(part === 0 ? OPEN_BRACKET : COMMA);
    label.copyBytes(view, bounds[place], bounds[place + 1]);
  });
  label.byte(CLOSE_BRACKET);
  table.cells[0].set(id, label.view, 0, label.at);
}

/** The first place in the ascending `indexes` that holds `index` or more. */
function placeOf(index: number, indexes: Int32Array): number {
  let low = 0;
  for (let high = indexes.length; low < high;) {
    const middle = low + high >> 1;
    if (indexes[middle] < index) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whether the key at `start` gives back the values. */
function isSpelt(key: DataView, start: number, values: EncodedValues[], place: number): boolean {
  return values.every((part) => {
    const { bytes, bounds } = part, from = start, end = endOfPart(key, from);
    start = end + 1;
    const quotes = Number(bytes[bounds[place]] === QUOTE), first = bounds[place] + quotes;
    if (bounds[place + 1] - quotes - first !== end - from || isPlainInteger(key, from, end) === !!quotes) return false;
    for (let at = from; at < end; at++) if (key.getUint8(at) !== bytes[first + at - from]) return false;
    return true;
  });
}

/** A part ends in `KEY_END`, or is the one byte of `null`, `true` or `false`. No other byte of a key is as high. */
export function endOfPart(view: DataView, at: number): number {
  while (view.getUint8(at) < FALSE_KEY) at++;
  return at;
}

/** The labels of some groups, by row. It shares no memory with their table, and survives `structuredClone`. */
export interface PickedLabels {
  keys: PickedKeys;
  /** Null for a key that gives back its values. It is absent if all do. */
  spellings?: EncodedValues;
}

export function pickLabels(table: GroupTable, ids: Int32Array, arena: Arena): PickedLabels {
  const [cells] = table.cells;
  return { keys: table.pickKeys(ids, arena), spellings: cells.reach > 0 ? pickValues(cells, ids) : undefined };
}

/** A column for each `group_by` field. */
export function labelColumns({ keys, spellings }: PickedLabels, partCount: number): Column[] {
  const labels = new Map<number, Value[]>();
  for (let row = 0; spellings && row < keys.bounds.length - 1; row++) {
    if (!isNullAt(spellings, row)) labels.set(row, decodeAt(spellings, row) as Value[]);
  }
  return Array.from({ length: partCount }, (_, part) => new LabelColumn(keys, labels, part));
}

class LabelColumn extends Column {
  readonly #view: DataView;

  /** Both are by row. */
  constructor(readonly keys: PickedKeys, readonly labels: ReadonlyMap<number, Value[]>, readonly part: number) {
    super();
    this.#view = viewOf(keys.bytes);
  }

  value(row: number): Value {
    const label = this.labels.get(row), { bytes, bounds } = this.keys, view = this.#view;
    if (label) return label[this.part];
    let start = bounds[row];
    for (let part = 0; part < this.part; part++) start = endOfPart(view, start) + 1;
    const end = endOfPart(view, start), text = decodeText(bytes, start, end);
    return isPlainInteger(view, start, end) ? numberFromJson(text) : text;
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const cells = arena.uint32(2 * rows.length);
    const arrays = [this.keys.bytes, this.keys.bounds, rows].map((array) => addressOf(arena.importOnce(array)));
    kernels.split(arrays[0], arrays[1], arrays[2], rows.length, this.part, addressOf(cells));
    if (this.labels.size === 0) return cells;
    const labelled = Int32Array.from(rows.keys().filter((index) => this.labels.has(rows[index])));
    return this.completed(cells, labelled, rows, arena, spelling);
  }
}
