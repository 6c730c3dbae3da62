import type { Arena } from "../../bytes/arena.ts";
import { RecordError } from "../../util/errors.ts";
import { isJsonSpace, JsonReader, JsonSyntaxError } from "../../data/json_read.ts";
import { type BadSpan, type Chunk, CR, LF, type Reader, type Scan } from "../format.ts";
import { AFTER_COMMA, AFTER_ITEM, AFTER_OPENING, cutterFor, type JsonDialect, readHead, TOP } from "./head.ts";
import { Patterns } from "./patterns.ts";
import { RecordTable } from "./records.ts";
import { CLOSE_ARRAY, OPEN_ARRAY } from "./skipper.ts";

/** With `expectsLines`, the input is named JSON Lines. */
export function jsonReader(expectsLines: boolean): Reader<JsonDialect> {
  const patterns = new Patterns();
  return {
    cutter: (head) => cutterFor(head, expectsLines),
    head: (chunk) => readHead(chunk, expectsLines),
    scan: (chunk, dialect, state, arena) =>
      dialect.isLines ? scanLines(chunk, dialect, patterns, arena) : scanDocument(chunk, state, patterns, arena),
    overrunHint: "Look for a missing line end or closing bracket",
  };
}

function scanLines(chunk: Chunk, { newline }: JsonDialect, patterns: Patterns, arena: Arena): Scan {
  const { bytes, end } = chunk;
  const table = new RecordTable(chunk, patterns, newline, arena);
  const bad: BadSpan[] = [];
  let at = chunk.start, lines = 0;
  for (; at < end; lines++) {
    const rowsBefore = table.rowCount;
    at = plainLines(table, at, newline);
    lines += table.rowCount - rowsBefore;
    if (at === end) break;
    const lineEnd = Math.min(bytes.indexOf(newline, at) >>> 0, end);
    if (lineEnd === end && !chunk.isLast) break;
    const problem = readLine(table, at, lineEnd);
    if (problem) bad.push({ start: at, end: bytes[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd, error: problem });
    at = Math.min(lineEnd + 1, end);
  }
  return { ...table.finish(), bad, end: at, lines };
}

/** The hot loop, apart from all else so that it is optimised once. It stops before a line that is not just one value. */
function plainLines(table: RecordTable, at: number, newline: number): number {
  const { bytes, end } = table;
  for (let recordEnd; (recordEnd = table.read(at)) >= 0;) {
    const next = bytes[recordEnd] === CR && newline === LF ? recordEnd + 1 : recordEnd;
    if (next >= end || bytes[next] !== newline) break;
    table.keep(at, recordEnd);
    at = next + 1;
  }
  return at;
}

function readLine(table: RecordTable, start: number, end: number): RecordError | undefined {
  const reader = new JsonReader(table.bytes, end);
  reader.at = start;
  if (reader.peek() < 0) return;
  const first = reader.at;
  try {
    const recordEnd = reader.at = readRecord(table, reader);
    if (reader.peek() >= 0) {
      return new RecordError("invalid JSON: the line goes on after its value; put one value on each line");
    }
    table.keep(first, recordEnd);
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    const stopsShort = error instanceof JsonSyntaxError && error.at >= end;
    return stopsShort ? new RecordError(`${error.message}. If values span several lines, set \`format: json\``) : error;
  }
}

/** Reads the record at which `reader` stands, and gives its end. It throws if that is invalid or unfinished. */
function readRecord(table: RecordTable, reader: JsonReader): number {
  const end = table.read(reader.at);
  if (end >= 0) return end;
  reader.skipValue();
  throw new Error("the two readers of JSON disagree");
}

function scanDocument(chunk: Chunk, state: number, patterns: Patterns, arena: Arena): Scan {
  const { bytes, end, isLast } = chunk;
  const table = new RecordTable(chunk, patterns, -1, arena);
  const reader = new JsonReader(bytes, end);
  let at = chunk.start, fatal: BadSpan | undefined;
  try {
    while (true) {
      while (at < end && isJsonSpace(bytes[at])) at++;
      reader.at = at;
      if (at === end) {
        if (isLast && state !== TOP) throw reader.unexpected('the closing "]"');
        break;
      }
      const byte = bytes[at];
      if (state === AFTER_ITEM) {
        state = reader.more(CLOSE_ARRAY) ? AFTER_COMMA : TOP;
        at++;
      } else if ((state === TOP && byte === OPEN_ARRAY) || (state === AFTER_OPENING && byte === CLOSE_ARRAY)) {
        state = state === TOP ? AFTER_OPENING : TOP;
        at++;
      } else {
        const next = readRecord(table, reader);
        // A number may go on in the next chunk.
        if (next === end && !isLast && bytes[next - 1] <= 0x39 && bytes[next - 1] !== 0x22) break;
        table.keep(at, next);
        at = next;
        if (state !== TOP) state = AFTER_ITEM;
      }
    }
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    const start = error instanceof JsonSyntaxError ? error.at : at;
    if (isLast || start < end) fatal = { start, end: Math.min(end, start + 80), error };
  }
  return { ...table.finish(), bad: [], end: at, state, fatal };
}
