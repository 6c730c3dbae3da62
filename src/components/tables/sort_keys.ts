import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { isUtcTime, TIME_END } from "../../data/compare.ts";
import { isPlaceholder, meaningOf } from "../../data/meaning.ts";
import { Notated } from "../../data/notation.ts";
import { compareNumbers, type Numeric, scientific, toDouble } from "../../data/number.ts";
import { respellTime, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import type { Arrangement } from "../../formats/packed/pack.ts";
import { cellJson, textFormOf } from "./cell_form.ts";
import { radixOrder, type SortKeys } from "./radix.ts";

// A sort key is bytes that order as its values do. No key is the beginning of another, so keys can be strung
// together, inverted for a descending order, and padded to whole words.

const END = 0, NUMBER = 1, TEXT = 2, FALSE = 3, TRUE = 4, ARRAY = 5, OBJECT = 6;
/** It is above every other first byte, inverted or not. */
const NULL = 0xff;

export interface SortColumn {
  column: Column;
  isDescending: boolean;
  /** Gets the units of the amounts among the cells. */
  units: Set<string>;
}

/** The stable order of a batch's rows, and their keys. It throws as `meaningOf` does. */
export function arrange(batch: Batch, by: readonly SortColumn[]): Arrangement {
  const keys = sortKeys(batch, by);
  return { ...keys, order: radixOrder(keys, batch.arena) };
}

/** The batch with just the `count` rows that come first in that order. */
export function leading(batch: Batch, by: readonly SortColumn[], count: number): Batch {
  if (batch.size <= count) return batch;
  const order = radixOrder(sortKeys(batch, by), batch.arena, count);
  return batch.select(order.slice(0, count).sort().map((index) => batch.rows[index]));
}

function sortKeys({ rows, arena }: Batch, by: readonly SortColumn[]): SortKeys {
  const keys = new ByteWriter(32 * by.length * rows.length, arena), bounds = arena.int32(rows.length + 1);
  bounds[0] = 0;
  for (let i = 0; i < rows.length; i++) {
    for (let part = 0; part < by.length; part++) {
      const start = keys.at;
      writeCell(by[part], rows[i], keys);
      if (by[part].isDescending && keys.bytes[start] !== NULL) invert(start, keys);
    }
    keys.view.setInt32(keys.at, 0);
    bounds[i + 1] = keys.at = keys.at + 3 & ~3;
  }
  return { view: keys.view, bounds };
}

/** Throws the `RecordError` of a row that has no place in the order. */
export function checkRow(by: readonly SortColumn[], row: number): void {
  scratch.at = 0;
  for (const part of by) writeCell(part, row, scratch);
}

const scratch = new ByteWriter();

function writeCell({ column, units }: SortColumn, row: number, out: ByteWriter): void {
  const number = column.number(row);
  if (number === number) return writeNumber(number, out);
  const form = textFormOf(column, row);
  if (form === UNKNOWN) return writeValue(column.value(row), units, out);
  writeText(cellJson.bytes, 1, form === WORD ? cellJson.at - 1 : respellTime(cellJson.bytes, 1, cellJson.at - 1), out);
}

function writeValue(value: Value, units: Set<string>, out: ByteWriter): void {
  if (value instanceof Notated && isPlaceholder(value.text)) return out.byte(NULL);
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
