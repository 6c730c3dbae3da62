import type { Arena } from "../../bytes/arena.ts";
import { RecordError } from "../../util/errors.ts";
import { JsonReader, JsonSyntaxError } from "../../data/json_read.ts";
import { type BadSpan, type Chunk, CR, QUOTE, type Reader, type Scan } from "../format.ts";
import { AFTER_COMMA, AFTER_ITEM, AFTER_OPENING, cutterFor, type JsonDialect, readHead, TOP } from "./head.ts";
import { ITEMS, LINES, type RecordIndexer, VALUES, withIndexer } from "./indexer.ts";
import { scanOf } from "./records.ts";
import { CLOSE_ARRAY, OPEN_ARRAY } from "./syntax.ts";

/** With `expectsLines`, the input is named JSON Lines. */
export function jsonReader(expectsLines: boolean): Reader<JsonDialect> {
  return {
    cutter: (head) => cutterFor(head, expectsLines),
    head: (chunk) => readHead(chunk, expectsLines),
    scan: (chunk, { isLines, newline }, state, arena) =>
      isLines ? scanLines(chunk, newline, arena) : scanDocument(chunk, state, arena),
    facts: ({ isLines }) => ({ format: isLines ? "jsonl" : "json" }),
    overrunHint: "Look for a missing line end or closing bracket",
  };
}

export function scanLines(chunk: Chunk, newline: number, arena: Arena): Scan {
  const { bytes, end } = chunk;
  return withIndexer(chunk, newline, arena, (indexer) => {
    const bad: BadSpan[] = [];
    let at = chunk.start, lines = 0;
    for (; at < end; lines++) {
      const rowsBefore = indexer.rowCount;
      const hasRecord = indexer.read(at, LINES);
      lines += indexer.rowCount - rowsBefore - Number(hasRecord);
      at = indexer.at;
      if (at === end && !hasRecord) break;

      // The kernel has stopped in a line that is blank, invalid, unfinished or the last.
      const lineEnd = Math.min(bytes.indexOf(newline, at) >>> 0, end), reader = new JsonReader(bytes, lineEnd);
      reader.at = at;
      const isCut = lineEnd === end && !chunk.isLast, goesOn = reader.peek() >= 0;
      if (hasRecord && (isCut || goesOn)) at = startOfLine(chunk, indexer.undo(), newline);
      if (isCut) break;
      if (goesOn) {
        const error = hasRecord ? new RecordError(GOES_ON) : problemInLine(reader);
        bad.push({ start: at, end: bytes[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd, error });
      }
      at = Math.min(lineEnd + 1, end);
    }
    return { ...scanOf(indexer.finish(), chunk, arena), bad, end: at, lines };
  });
}

const GOES_ON = "invalid JSON: the line goes on after its value; put one value on each line";

function startOfLine({ bytes, start }: Chunk, at: number, newline: number): number {
  while (at > start && bytes[at - 1] !== newline) at--;
  return at;
}

function problemInLine(reader: JsonReader): RecordError {
  const error = problemAt(reader), stopsShort = error instanceof JsonSyntaxError && error.at >= reader.end;
  return stopsShort ? new RecordError(`${error.message}. If values span several lines, set \`format: json\``) : error;
}

/** Why the value at which `reader` stands is no record. */
function problemAt(reader: JsonReader): RecordError {
  try {
    reader.skipValue();
  } catch (error) {
    if (error instanceof RecordError) return error;
    throw error;
  }
  throw new Error("the two readers of JSON disagree");
}

function scanDocument(chunk: Chunk, state: number, arena: Arena): Scan {
  return withIndexer(chunk, -1, arena, (indexer) => {
    const read = readDocument(chunk, state, indexer);
    return { ...scanOf(indexer.finish(), chunk, arena), bad: [], ...read };
  });
}

function readDocument(chunk: Chunk, state: number, indexer: RecordIndexer): Pick<Scan, "end" | "state" | "fatal"> {
  const { bytes, end, isLast } = chunk, reader = new JsonReader(bytes, end);
  let at = chunk.start;
  try {
    while (true) {
      reader.at = at;
      const byte = reader.peek();
      at = reader.at;
      if (byte < 0) {
        if (isLast && state !== TOP) throw reader.unexpected('the closing "]"');
        break;
      }
      if (state === AFTER_ITEM) {
        state = reader.more(CLOSE_ARRAY) ? AFTER_COMMA : TOP;
        at++;
      } else if ((state === TOP && byte === OPEN_ARRAY) || (state === AFTER_OPENING && byte === CLOSE_ARRAY)) {
        state = state === TOP ? AFTER_OPENING : TOP;
        at++;
      } else {
        const rowsBefore = indexer.rowCount, endsInRecord = indexer.read(at, state === TOP ? VALUES : ITEMS);
        if (indexer.rowCount === rowsBefore) throw problemAt(reader);
        at = indexer.at;
        // A number may go on in the next chunk.
        const isCut = endsInRecord && at === end && !isLast && bytes[at - 1] <= 0x39 && bytes[at - 1] !== QUOTE;
        if (isCut) at = indexer.undo();
        if (state !== TOP && indexer.rowCount > rowsBefore) state = endsInRecord && !isCut ? AFTER_ITEM : AFTER_COMMA;
        if (isCut) break;
      }
    }
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    const start = error instanceof JsonSyntaxError ? error.at : at;
    if (isLast || start < end) return { end: at, state, fatal: { start, end: Math.min(end, start + 80), error } };
  }
  return { end: at, state };
}
