import type { RowSet } from "../../contracts/database.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { needleOf } from "../../data/column.ts";
import { writeJson } from "../../data/json_write.ts";
import { jsonFor, unquoted } from "../json.ts";
import { jsonNullsOf } from "../rows.ts";

/** Writes one cell, or nothing for null, and says whether it wrote one. */
type CellWriter = (row: number, out: ByteWriter) => boolean;

const EMPTY = needleOf("");
const IS_TEXT = /^(text|citext|bpchar|character( varying)?(\(\d+\))?)$/;

/** Small enough that the server starts early, and large enough that sending costs little. */
const CHUNK_BYTES = 65_536;

const TAB = 0x09, NEWLINE = 0x0a, RETURN = 0x0d, BACKSLASH = 0x5c;

const IS_JSON = /^jsonb?$/;

/** `json_to_recordset` would make SQL's null of JSON's. So each value of a column that has one is sent in an array. */
export function isSentInArray({ target, column }: RowSet["cells"][number]): boolean {
  return IS_JSON.test(target.type) && jsonNullsOf(column) !== undefined;
}

function writersOf({ batch, cells }: RowSet, isManaged: boolean, asJson: boolean): CellWriter[] {
  return cells.map((cell): CellWriter => {
    const { target: { type }, column } = cell;
    if (IS_JSON.test(type)) {
      const isInArray = asJson && isSentInArray(cell);
      return (row, out) => {
        const json = jsonFor(column, row, isManaged);
        if (json !== null) out.text(isInArray ? `[${json}]` : json);
        return json !== null;
      };
    }
    const keepsEmpty = IS_TEXT.test(type);
    const writeAny: CellWriter = asJson
      ? (row, out) => {
        if (!keepsEmpty && column.isText(row, EMPTY)) return false;
        column.writeJson(row, out, false);
        return true;
      }
      : (row, out) => {
        const start = out.at;
        column.writeText(row, out);
        return out.at > start || (keepsEmpty && !column.isNull(row));
      };
    if (type.endsWith("[]")) {
      return (row, out) => {
        const value = unquoted(column.value(row));
        if (value !== "") writeJson(out, value);
        return value !== "";
      };
    }
    if (!/^(smallint|integer|bigint)$/.test(type)) return writeAny;
    // The server would refuse a whole number that is spelt `1.0` or `1e3`.
    const numbers = batch.numbers(column);
    return (row, out) => {
      if (!Number.isSafeInteger(numbers[row])) return writeAny(row, out);
      out.number(numbers[row]);
      return true;
    };
  });
}

/** The rows in the text format of `COPY`, which has no way to spell an array as JSON does. */
export function* copyChunks(rowSet: RowSet, isManaged: boolean): Generator<Uint8Array> {
  const writers = writersOf(rowSet, isManaged, false), { rows } = rowSet.batch;
  const out = new ByteWriter(Math.min(2 * CHUNK_BYTES, 256 * rows.length));
  for (let next = 0; next < rows.length;) {
    out.at = 0;
    while (next < rows.length && out.at < CHUNK_BYTES) writeCopyRow(writers, rows[next++], out);
    yield out.written().slice();
  }
}

function writeCopyRow(writers: CellWriter[], row: number, out: ByteWriter): void {
  for (let i = 0; i < writers.length; i++) {
    const start = out.at;
    if (writers[i](row, out)) escapeFrom(start, out);
    else out.text("\\N");
    out.byte(TAB);
  }
  out.bytes[out.at - 1] = NEWLINE;
}

function escapeFrom(start: number, out: ByteWriter): void {
  const { bytes, at: end } = out;
  while (start < end && bytes[start] > RETURN && bytes[start] !== BACKSLASH) start++;
  if (start === end) return;
  out.at = start;
  for (const byte of bytes.slice(start, end)) {
    const letter = byte === TAB ? 0x74 : byte === NEWLINE ? 0x6e : byte === RETURN ? 0x72 : byte;
    if (letter !== byte || byte === BACKSLASH) out.byte(BACKSLASH);
    out.byte(letter);
  }
}

/** The rows as a JSON array of objects, whose fields are named `c0`, `c1` and so on. */
export function jsonRows(rowSet: RowSet, isManaged: boolean): string {
  const writers = writersOf(rowSet, isManaged, true), out = new ByteWriter();
  const labels = writers.map((_, index) => `${index === 0 ? "{" : ","}"c${index}":`);
  for (const row of rowSet.batch.rows) {
    out.text(out.at === 0 ? "[" : ",");
    writers.forEach((write, index) => {
      out.text(labels[index]);
      if (!write(row, out)) out.text("null");
    });
    out.text("}");
  }
  out.text("]");
  return decodeText(out.bytes, 0, out.at);
}
