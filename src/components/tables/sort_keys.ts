import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { cellKind, cellLength, type Cells, Kind, setCell, writeCells } from "../../data/cells.ts";
import type { Column } from "../../data/column.ts";
import { isUtcTime, TIME_END } from "../../data/compare.ts";
import { firstOfEach, numberKeys } from "../../data/key_table.ts";
import { joinKeys, measure } from "../../data/keys.ts";
import { isPlaceholder, meaningOf } from "../../data/meaning.ts";
import { Notated } from "../../data/notation.ts";
import { compareNumbers, type Numeric, scientific, toDouble } from "../../data/number.ts";
import { DAY, formOf, respellTime, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import type { Arrangement } from "../../formats/packed/pack.ts";
import { kernels } from "../../kernels/built/sort.ts";
import { addressOf, copyInside, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { buffer } from "../../kernels/pages.ts";
import { cellJson, textFormOf } from "./cell_form.ts";

// A sort key is bytes that order as its values do. No key is the beginning of another, so keys can be strung
// together, inverted for a descending order, and padded to whole words. A kernel writes the keys of numbers, nulls and
// words, and this file those of all other values.

const END = 0, NUMBER = 1, TEXT = 2, FALSE = 3, TRUE = 4, ARRAY = 5, OBJECT = 6;
/** It is above every other first byte, inverted or not. */
const NULL = 0xff;
const Z = 0x5a, MOST_TIME_KEY_BYTES = 36, EMPTY_TEXT_BYTES = 2;

export interface SortColumn {
  column: Column;
  isDescending: boolean;
  /** Gets the units of the amounts among the cells. */
  units: Set<string>;
}

/** The stable order of a batch's rows, and their keys. It throws as `meaningOf` does. */
export function arrange(batch: Batch, by: readonly SortColumn[], arena: KernelArena, wanted = batch.size): Arrangement {
  const { size: count } = batch, rows = arena.import(batch.rows), parts = arena.uint32(3 * by.length);
  let room = 4 * count;
  by.forEach((part, index) => {
    const numbers = arena.import(batch.numbers(part.column));
    const cells = hasNaN(numbers, rows) ? keyCells(part, numbers, rows, arena) : undefined;
    parts.set([addressOf(numbers), cells ? addressOf(cells) : 0, -part.isDescending], 3 * index);
    room += 10 * count + (cells ? measure(cells) : 0);
  });
  const keys = arena.bytes(room), bounds = arena.int32(count + 1), order = arena.int32(count);
  kernels.writeKeys(addressOf(parts), by.length, addressOf(rows), count, addressOf(keys), addressOf(bounds));
  kernels.order(addressOf(keys), addressOf(bounds), count, wanted, arena.reserve(1024 + 24 * count), addressOf(order));
  return { order, keys, bounds };
}

/** The batch with just the `count` rows that come first in that order. */
export function leading(batch: Batch, by: readonly SortColumn[], count: number): Batch {
  if (batch.size <= count) return batch;
  const first = withScratch((scratch) => arrange(batch, by, scratch, count).order.slice(0, count));
  return batch.select(first.sort().map((index) => batch.rows[index]));
}

function hasNaN(numbers: Float64Array, rows: Int32Array): boolean {
  for (let i = 0; i < rows.length; i++) if (numbers[rows[i]] !== numbers[rows[i]]) return true;
  return false;
}

/** Cells for the rows that have no number: null, text that sorts as it is spelt, or else the key. */
function keyCells(part: SortColumn, numbers: Float64Array, rows: Int32Array, arena: KernelArena): Cells {
  const cells = arena.uint32(2 * rows.length), list = arena.int32(rows.length);
  copyInside(part.column.cells(rows, arena, "stored"), cells);
  const found = kernels.findUnusual(
    addressOf(numbers),
    addressOf(cells),
    addressOf(rows),
    rows.length,
    addressOf(list),
  );
  if (found === 0) return cells;
  const unusual = list.subarray(0, found), rest = withoutTimestamps(cells, unusual, arena);
  if (rest.length === 0) return cells;
  // Dates, amounts and codes take long to read and mostly repeat, so each is read once.
  const { ids, firsts } = distinctCells(cells, rest, arena);
  const others = arena.int32(firsts.length), count = withoutWords(cells, firsts, new Uint8Array(buffer), others);
  writeCells(cells, others.subarray(0, count), arena, (index, out) => (writeCell(part, rows[index], out), Kind.JSON));
  if (firsts.length < rest.length) copyFirsts(cells, rest, ids, firsts);
  return cells;
}

/** Timestamps seldom repeat. This sets the keys of those that lead the list, and gives the rest of it. */
function withoutTimestamps(cells: Cells, list: Int32Array, arena: KernelArena): Int32Array {
  const out = new ByteWriter(MOST_TIME_KEY_BYTES * list.length, arena), address = addressOf(out.bytes);
  const memory = new Uint8Array(buffer), { bytes } = out;
  let count = 0;
  for (let at = 0; count < list.length; count++) {
    const index = list[count], start = cells[2 * index], length = cellLength(cells, index);
    if (cellKind(cells, index) !== Kind.TEXT || formOf(memory, start, start + length) <= DAY) break;
    bytes[at] = TEXT;
    for (let i = 0; i < length; i++) bytes[at + 1 + i] = memory[start + i];
    const end = respellTime(bytes, at + 1, at + 1 + length);
    for (let i = at + 1; i < end; i++) bytes[i]++;
    bytes[end - 1] = TIME_END + 1;
    bytes[end] = END;
    setCell(cells, index, address + at, end + 1 - at, Kind.JSON);
    at = end + 1;
  }
  return list.subarray(count);
}

/** Numbers the different values among the cells at `indexes`, and gives the index of the first cell with each. */
function distinctCells(cells: Cells, indexes: Int32Array, arena: KernelArena): { ids: Int32Array; firsts: Int32Array } {
  const picked = arena.uint32(2 * indexes.length), ids = arena.int32(indexes.length);
  pickCells(cells, indexes, picked);
  numberKeys(joinKeys([picked], indexes.length, arena), ids);
  return { ids, firsts: firstOfEach(ids, 0, indexes, arena) };
}

/** A number becomes JSON, or it would have the key of a text with the same digits. */
function pickCells(cells: Cells, indexes: Int32Array, picked: Cells): void {
  for (let i = 0; i < indexes.length; i++) {
    const index = indexes[i], kind = cellKind(cells, index) === Kind.TEXT ? Kind.TEXT : Kind.JSON;
    setCell(picked, i, cells[2 * index], cellLength(cells, index), kind);
  }
}

function copyFirsts(cells: Cells, indexes: Int32Array, ids: Int32Array, firsts: Int32Array): void {
  for (let i = 0; i < indexes.length; i++) {
    cells[2 * indexes[i]] = cells[2 * firsts[ids[i]]];
    cells[2 * indexes[i] + 1] = cells[2 * firsts[ids[i]] + 1];
  }
}

/** Copies to `others` the listed indexes of the cells that are not plain words, and gives how many they are. */
function withoutWords(cells: Cells, list: Int32Array, memory: Uint8Array, others: Int32Array): number {
  let count = 0;
  for (let i = 0; i < list.length; i++) {
    const index = list[i], start = cells[2 * index], end = start + cellLength(cells, index);
    const isWord = cellKind(cells, index) === Kind.TEXT && memory[end - 1] !== Z && formOf(memory, start, end) === WORD;
    if (!isWord) others[count++] = index;
  }
  return count;
}

/** Throws the `RecordError` of a row that has no place in the order. */
export function checkRow(by: readonly SortColumn[], row: number): void {
  scratch.at = 0;
  for (const part of by) writeCell(part, row, scratch);
}

const scratch = new ByteWriter();

function writeCell({ column, units }: SortColumn, row: number, out: ByteWriter): void {
  const form = textFormOf(column, row);
  if (form === UNKNOWN) return writeValue(column.value(row), units, out);
  if (cellJson.at === EMPTY_TEXT_BYTES) return out.byte(NULL);
  writeText(cellJson.bytes, 1, form === WORD ? cellJson.at - 1 : respellTime(cellJson.bytes, 1, cellJson.at - 1), out);
}

function writeValue(value: Value, units: Set<string>, out: ByteWriter): void {
  if (value === "" || (value instanceof Notated && isPlaceholder(value.text))) return out.byte(NULL);
  const meaning = meaningOf(value);
  if (meaning && "number" in meaning) {
    if (meaning.unit) units.add(meaning.unit);
    writeNumeric(meaning.number, out);
  } else if (meaning) {
    cellJson.at = 0;
    cellJson.text(meaning.text);
    writeText(cellJson.bytes, 0, cellJson.at, out);
  } else if (Array.isArray(value) || value instanceof Map) {
    out.byte(Array.isArray(value) ? ARRAY : OBJECT);
    const items = Array.isArray(value) ? value : [...value.keys()].sort().flatMap((name) => [name, value.get(name)!]);
    for (const item of items) writeValue(item, new Set(), out);
    out.byte(END);
  } else out.byte(value === null ? NULL : value ? TRUE : FALSE);
}

/** UTF-8 has no 0xff, so every byte can move up by one and leave `END` below them all. */
function writeText(from: Uint8Array, start: number, end: number, out: ByteWriter): void {
  out.reserve(end - start + 2);
  const { bytes } = out;
  let at = out.at;
  bytes[at++] = TEXT;
  for (let i = start; i < end; i++) bytes[at++] = from[i] + 1;
  if (isUtcTime(end - start, (index) => from[start + index])) bytes[at - 1] = TIME_END + 1;
  bytes[at++] = END;
  out.at = at;
}

/** `side` says whether the value lies below (-1), on or above the digits that the double prints as. */
function writeNumber(number: number, out: ByteWriter, side = 0): void {
  out.reserve(10);
  const { view, at } = out;
  view.setUint8(at, NUMBER);
  view.setFloat64(at + 1, number + 0);
  const high = view.getInt32(at + 1), ifNegative = high >> 31;
  view.setInt32(at + 1, high ^ (ifNegative | 0x80000000));
  view.setInt32(at + 5, view.getInt32(at + 5) ^ ifNegative);
  view.setUint8(at + 9, 1 + side);
  out.at = at + 10;
}

/** Numbers that share their nearest double, such as neighbouring 19-digit ids, are told apart by their digits. */
function writeNumeric(value: Numeric, out: ByteWriter): void {
  const nearest = Math.max(-Number.MAX_VALUE, Math.min(toDouble(value), Number.MAX_VALUE));
  const side = compareNumbers(value, nearest);
  writeNumber(nearest, out, side);
  if (side === 0) return;
  const { sign, digits, point } = scientific(value), start = out.at;
  writeNumber(point, out);
  out.text(digits);
  out.byte(END);
  if (sign < 0) invert(start, out);
}

function invert(start: number, { bytes, at: end }: ByteWriter): void {
  for (let at = start; at < end; at++) bytes[at] ^= 0xff;
}
