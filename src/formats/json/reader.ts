import type { Arena } from "../../core/arena.ts";
import { RecordError } from "../../core/errors.ts";
import { isJsonSpace, JsonReader, JsonSyntaxError } from "../../core/json_read.ts";
import {
  type BadSpan,
  type Chunk,
  CR,
  cutAtLine,
  type Dialect,
  type Head,
  LF,
  newlineOf,
  type Reader,
  type Scan,
  SPACE,
  TAB,
} from "../format.ts";
import { Patterns } from "./patterns.ts";
import { RecordTable } from "./records.ts";

interface JsonDialect extends Dialect {
  /** One value a line, so a broken line spoils no other. Otherwise values and arrays of them follow each other freely. */
  isLines: boolean;
}

/** Where a scan stands in a document. */
const TOP = 0, AFTER_OPENING = 1, AFTER_ITEM = 2, AFTER_COMMA = 3;

/** With `isLines`, the input is JSON Lines. Otherwise its first line tells whether it is. */
export function jsonReader(isLines: boolean): Reader<JsonDialect> {
  const patterns = new Patterns();
  return {
    cutter: (head) => isLines ? cutAtLine : cutterFor(head),
    head: (chunk) => isLines ? headOf(chunk, true) : recognise(chunk),
    scan: (chunk, dialect, state, arena) =>
      dialect.isLines ? scanLines(chunk, dialect, patterns, arena) : scanDocument(chunk, state, patterns, arena),
    overrunHint: "Look for a missing line end or closing bracket",
  };
}

function headOf(chunk: Chunk, isLines: boolean, restingState = TOP): Head<JsonDialect> {
  return { dialect: { newline: newlineOf(chunk), isLines, restingState }, end: chunk.start };
}

function recognise(chunk: Chunk): Head<JsonDialect> | undefined {
  const reader = new JsonReader(chunk.bytes, chunk.end);
  const first = reader.peek();
  if (first === 0x5b) return headOf(chunk, false, AFTER_COMMA);
  reader.end = chunk.bytes.indexOf(newlineOf(chunk), reader.at) >>> 0;
  if (reader.end >= chunk.end) {
    return chunk.isLast || (first >= 0 && chunk.isStalled) ? headOf(chunk, false) : undefined;
  }
  try {
    reader.skipValue();
    return headOf(chunk, reader.peek() < 0);
  } catch (error) {
    return headOf(chunk, !(error instanceof JsonSyntaxError && error.at >= reader.end));
  }
}

/** Items of an array tend to open alike, so a block is cut before the last bytes that repeat the first item's opening. */
function cutterFor(head: Uint8Array): (block: Uint8Array) => number {
  const reader = new JsonReader(head);
  const isArray = reader.peek() === 0x5b;
  if (isArray) reader.open(0x5d);
  const nameEnd = head.indexOf(0x3a, reader.at) + 1;
  const opening = head.slice(reader.at, nameEnd);
  if (opening[0] !== 0x7b || opening.length > 256 || (!isArray && !opening.includes(LF))) return cutAtLine;
  return (block) => {
    for (let at = block.length - opening.length; at > 0 && (at = block.lastIndexOf(0x7b, at)) > 0; at--) {
      if (opening.every((byte, i) => block[at + i] === byte)) return at;
    }
    return 0;
  };
}

function scanLines(chunk: Chunk, { newline }: JsonDialect, patterns: Patterns, arena: Arena): Scan {
  const { bytes, end } = chunk;
  const table = new RecordTable(chunk, patterns, true, arena);
  const bad: BadSpan[] = [];
  let at = chunk.start, lines = 0;
  for (; at < end; lines++) {
    const rowsBefore = table.rowCount;
    at = matchLines(table, at, newline);
    lines += table.rowCount - rowsBefore;
    if (at === end) break;
    const lineEnd = Math.min(bytes.indexOf(newline, at) >>> 0, end);
    if (lineEnd === end && !chunk.isLast) break;
    const problem = parseLine(table, at, lineEnd);
    if (problem) bad.push({ start: at, end: bytes[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd, error: problem });
    at = Math.min(lineEnd + 1, end);
  }
  return { ...table.finish(), bad, end: at, lines };
}

/** The hot loop, apart from all else so that it is optimised once. It stops before a line that has no known pattern. */
function matchLines(table: RecordTable, at: number, newline: number): number {
  const { bytes, end } = table;
  for (let recordEnd; (recordEnd = table.match(at)) >= 0;) {
    const next = bytes[recordEnd] === CR && newline === LF ? recordEnd + 1 : recordEnd;
    if (next >= end || bytes[next] !== newline) break;
    table.keep(at, recordEnd);
    at = next + 1;
  }
  return at;
}

function parseLine(table: RecordTable, start: number, end: number): RecordError | undefined {
  const { bytes } = table.chunk;
  const skipSpace = (at: number) => {
    while (at < end && (bytes[at] === SPACE || bytes[at] === TAB || bytes[at] === CR)) at++;
    return at;
  };
  const first = skipSpace(start);
  if (first === end) return;
  try {
    const recordEnd = table.parse(first, end);
    if (skipSpace(recordEnd) < end) {
      return new RecordError("invalid JSON: the line goes on after its value; put one value on each line");
    }
    table.keep(first, recordEnd);
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    const stopsShort = error instanceof JsonSyntaxError && error.at >= end;
    return stopsShort ? new RecordError(`${error.message}. If values span several lines, set \`format: json\``) : error;
  }
}

function scanDocument(chunk: Chunk, state: number, patterns: Patterns, arena: Arena): Scan {
  const { bytes, end, isLast } = chunk;
  const table = new RecordTable(chunk, patterns, false, arena);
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
        state = reader.more(0x5d) ? AFTER_COMMA : TOP;
        at++;
      } else if ((state === TOP && byte === 0x5b) || (state === AFTER_OPENING && byte === 0x5d)) {
        state = state === TOP ? AFTER_OPENING : TOP;
        at++;
      } else {
        let next = table.match(at);
        if (next < 0) next = table.parse(at, end);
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
