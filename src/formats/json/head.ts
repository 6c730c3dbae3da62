import { RecordError } from "../../util/errors.ts";
import { isJsonSpace, JsonReader, JsonSyntaxError } from "../../data/json_read.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { type Chunk, cutAtLine, type Dialect, type Head, LF, newlineOf } from "../format.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, COLON, COMMA, OPEN_ARRAY, OPEN_OBJECT } from "./syntax.ts";

export interface JsonDialect extends Dialect {
  /** One value a line, so a broken line spoils no other. Otherwise values and arrays of them follow each other freely. */
  isLines: boolean;
}

/** Where a scan stands in a document. */
export const TOP = 0, AFTER_OPENING = 1, AFTER_ITEM = 2, AFTER_COMMA = 3;

/** A line that was cut off may take the next for its missing value, but not the one after that. */
const TELLING_LINES = 3;
/** A longer first line that lists objects is taken for the whole input, which spares holding it to see what follows. */
const LONGEST_LIST_LINE = 4 * 2 ** 20;

/** Tells JSON Lines from a document, which files of either name may hold. */
export function readHead(chunk: Chunk, expectsLines: boolean): Head<JsonDialect> | undefined {
  const newline = newlineOf(chunk), reader = new JsonReader(chunk.bytes, chunk.end);
  const isArray = reader.peek() === OPEN_ARRAY;
  const isLines = isArray && !expectsLines ? false : hasValuePerLine(chunk, reader.at, newline, expectsLines);
  if (isLines === undefined) return undefined;
  const restingState = isArray && !isLines ? AFTER_COMMA : TOP;
  const note = expectsLines && isArray && !isLines ? "it is one JSON array, so its items are the records" : undefined;
  return { dialect: { newline, isLines, restingState }, end: chunk.start, note };
}

/** `undefined` asks for more input. */
function hasValuePerLine(chunk: Chunk, start: number, newline: number, isExpected: boolean): boolean | undefined {
  const { bytes, end, isLast, isStalled } = chunk, reader = new JsonReader(bytes, end);
  const firstFrom = (at: number) => (reader.at = at, reader.peek());
  const endOfLine = (at: number) => Math.min(bytes.indexOf(newline, at) >>> 0, end);
  const isList = bytes[start] === OPEN_ARRAY && firstFrom(start + 1) === OPEN_OBJECT;
  let lineEnd = endOfLine(start);
  if (lineEnd - start > (isList ? LONGEST_LIST_LINE : MAX_RECORD_BYTES)) return !isList;
  if (lineEnd === end && !isLast) return start < end && isStalled && !isExpected ? false : undefined;

  let valueEnd = tryValue(bytes, start, lineEnd);
  if (valueEnd === BROKEN) return true;
  if (valueEnd !== UNFINISHED) {
    if (!isExpected) return firstFrom(valueEnd) < 0 ? lineEnd < end : reader.at > lineEnd;
    if (!isList || firstFrom(valueEnd) >= 0) return true;
    return isLast ? false : isStalled || undefined;
  }
  if (!isExpected) return false;
  for (let line = 1; line < TELLING_LINES && valueEnd === UNFINISHED; line++) {
    firstFrom(lineEnd);
    if ((lineEnd = endOfLine(reader.at)) === end && !isLast) return undefined;
    valueEnd = tryValue(bytes, start, lineEnd);
  }
  return valueEnd === BROKEN || (valueEnd === UNFINISHED && isLast && firstFrom(lineEnd) < 0);
}

const BROKEN = -1, UNFINISHED = -2;

/** The end of the value at `start`, or why it has none before `limit`. */
function tryValue(bytes: Uint8Array, start: number, limit: number): number {
  const reader = new JsonReader(bytes, limit);
  reader.at = start;
  try {
    reader.skipValue();
    return reader.at;
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    return error instanceof JsonSyntaxError && error.at >= limit ? UNFINISHED : BROKEN;
  }
}

/** How far the items behind a cut must go on. An array inside a record mostly ends sooner. */
const PROOF_BYTES = 2048;
const MOST_TRIES = 32, MOST_OPENING_BYTES = 256;

/** Items of an array tend to open alike, so a block is cut before bytes that repeat the first item's opening. */
export function cutterFor(head: Uint8Array, expectsLines: boolean): (block: Uint8Array) => number {
  const reader = new JsonReader(head), isArray = reader.peek() === OPEN_ARRAY;
  const lineCloser = lastBefore(head, head.indexOf(LF, reader.at));
  if (expectsLines && (lineCloser === CLOSE_ARRAY || lineCloser === CLOSE_OBJECT)) return cutAtLine;
  if (isArray) reader.open(CLOSE_ARRAY);
  const opening = head.slice(reader.at, head.indexOf(COLON, reader.at) + 1);
  if (opening[0] !== OPEN_OBJECT || opening.length > MOST_OPENING_BYTES) return cutAtLine;
  if (!isArray && !opening.includes(LF)) return cutAtLine;
  return (block) => {
    let tries = 0;
    for (let at = block.length - PROOF_BYTES; at > 0 && (at = block.lastIndexOf(OPEN_OBJECT, at)) > 0; at--) {
      if (!opening.every((byte, i) => block[at + i] === byte)) continue;
      if (!isArray || (lastBefore(block, at) === COMMA && itemsGoOn(block, at))) return at;
      if (++tries === MOST_TRIES) break;
    }
    return 0;
  };
}

/** The last byte before `at` that is not white space. */
function lastBefore(bytes: Uint8Array, at: number): number | undefined {
  do at--; while (isJsonSpace(bytes[at]));
  return bytes[at];
}

function itemsGoOn(block: Uint8Array, start: number): boolean {
  const reader = new JsonReader(block, start + PROOF_BYTES);
  for (let at = start;; at = reader.at + 1) {
    if ((reader.at = tryValue(block, at, reader.end)) < 0) return reader.at === UNFINISHED;
    // Only at the top may one array follow another.
    if (reader.peek() === CLOSE_ARRAY) return (reader.at++, reader.peek() === OPEN_ARRAY);
    if (reader.peek() !== COMMA) return reader.peek() < 0;
  }
}
