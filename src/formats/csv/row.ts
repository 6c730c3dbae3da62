import { decodeLeniently, decodeText, withPadding } from "../../bytes/bytes.ts";
import { BACKSLASH, type Chunk, CR, LF, QUOTE, SPACE } from "../format.ts";
import { splitLoosely } from "./quoting.ts";

export interface CsvSyntax {
  delimiter: number;
  quotes: "strict" | "loose" | "none";
  /** Spaces follow every delimiter and belong to it, as in `a, b, c`. */
  isSpaced: boolean;
}

/** A row with more fields counts as having just one more. */
export const MAX_COLUMNS = 100_000;

/** Loose quoting is read with regular expressions, whose work must stay bounded. */
const MAX_LOOSE_BYTES = 2 ** 16;

const EQUALS = 0x3d, encoder = new TextEncoder();

export type Fault = "stray quote" | "text after quote" | "unclosed quote";

/** The grammar of one CSV row, with all its irregular cases. */
export class RowSplitter {
  /** The chunk's bytes, or for a row with irregular quotes a copy of the row as RFC 4180 would have it. */
  bytes: Uint8Array;
  /** Where each field begins in `bytes`, then one past the row's end. */
  readonly offsets: number[] = [];
  fieldCount = 0;
  /** Where the row lies in the chunk, without its line end. */
  start = 0;
  end = 0;
  /** Where the next row begins. */
  next = 0;
  fault?: Fault;
  faultField = 0;

  constructor(readonly chunk: Chunk, readonly syntax: CsvSyntax) {
    this.bytes = chunk.bytes;
  }

  /** Splits the row that begins at `start`. False means that it goes on beyond the chunk. */
  split(start: number): boolean {
    const { bytes, end, isLast } = this.chunk;
    const { delimiter, quotes, isSpaced } = this.syntax;
    this.fault = undefined;
    this.fieldCount = 0;
    this.bytes = bytes;
    this.start = start;
    let at = start - 1;
    do {
      at++;
      if (this.fieldCount <= MAX_COLUMNS) this.offsets[this.fieldCount++] = at;
      if (isSpaced) { while (bytes[at] === SPACE) at++; }
      const closedAt = bytes[at] === QUOTE && quotes !== "none" ? at = this.#endOfQuoted(at) : -1;
      at = this.#endOfPlain(at);
      if (closedAt >= 0 && at > closedAt) this.#note("text after quote");
    } while (bytes[at] === delimiter);
    this.offsets[this.fieldCount] = at + 1;
    this.#endAt(at);
    if (at >= end && !isLast) return false;
    if (this.fault && quotes === "loose") this.#splitLoosely();
    return true;
  }

  /** The text of a field of the row just split. */
  cell(field: number): string {
    return cellText(this.bytes, this.offsets[field], this.offsets[field + 1] - 1, this.syntax);
  }

  /** Whether the row just split has nothing but delimiters and spaces. */
  isBlank(): boolean {
    return isBlankAt(this.chunk.bytes, this.start, this.syntax.delimiter);
  }

  #endAt(at: number): void {
    const { bytes, end } = this.chunk;
    this.end = at;
    this.next = Math.min(end, bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : at + 1);
  }

  #splitLoosely(): void {
    const { bytes } = this.chunk, { delimiter, isSpaced } = this.syntax;
    let end = this.start;
    while (bytes[end] !== LF && bytes[end] !== CR) end++;
    const isStray = this.fault === "stray quote";
    const cells = end - this.start > MAX_LOOSE_BYTES || (isStray && end < this.end)
      ? undefined
      : splitLoosely(decodeLeniently(bytes, this.start, end), delimiter);
    if (cells || isStray) this.fault = undefined;
    if (!cells) return;
    const fields = cells.map((cell) => `"${(isSpaced ? cell.trimStart() : cell).replaceAll('"', '""')}"`);
    const row = encoder.encode(fields.join(String.fromCharCode(delimiter)));
    this.bytes = withPadding(row);
    this.offsets[0] = this.fieldCount = 0;
    for (let at = 0, isQuoted = false; at <= row.length; at++) {
      if (row[at] === QUOTE) isQuoted = !isQuoted;
      else if (!isQuoted) this.offsets[++this.fieldCount] = at + 1;
    }
    this.#endAt(end);
  }

  #endOfQuoted(opening: number): number {
    const text = this.chunk.bytes.subarray(0, this.chunk.end);
    for (let at = text.indexOf(QUOTE, opening + 1); at >= 0; at = text.indexOf(QUOTE, at + 2)) {
      if (text[at + 1] !== QUOTE) return at + 1;
    }
    this.fault = undefined;
    this.#note("unclosed quote");
    return text.length;
  }

  #endOfPlain(at: number): number {
    const { bytes } = this.chunk, { delimiter, quotes } = this.syntax;
    for (const start = at;; at++) {
      const byte = bytes[at];
      if (byte === delimiter || byte === LF || byte === CR) return at;
      // Inside a word, as in `55" screen`, loose quoting keeps it as it is.
      if (byte === QUOTE && (quotes === "strict" || (quotes === "loose" && this.#mayQuote(start, at)))) {
        this.#note(bytes[start - 1] === QUOTE ? "text after quote" : "stray quote");
      }
    }
  }

  /** Whether a quote in the unquoted text from `start` on may open or close a cell in one of the irregular forms. */
  #mayQuote(start: number, at: number): boolean {
    const { bytes } = this.chunk, first = bytes[start];
    if (first === SPACE || first === EQUALS || bytes[start - 1] === QUOTE) return true;
    // An escaped quote before a delimiter looks like the end of a cell.
    return bytes[at - 1] === BACKSLASH || (bytes[start - 2] === QUOTE && bytes[start - 3] === BACKSLASH);
  }

  #note(fault: Fault): void {
    // A stray quote is the one fault that loose quoting always forgives, so it must not hide another.
    if (this.fault && (this.fault !== "stray quote" || fault === this.fault)) return;
    this.fault = fault;
    this.faultField = this.fieldCount - 1;
  }
}

export function isBlankAt(bytes: Uint8Array, rowStart: number, delimiter: number): boolean {
  let at = rowStart;
  while (bytes[at] === SPACE || bytes[at] === delimiter) at++;
  return bytes[at] === LF || bytes[at] === CR;
}

/** Where the blank rows begin that end at `at`, which is the start of a row. */
export function startOfBlanks({ bytes, start }: Chunk, delimiter: number, at: number): number {
  // A chunk may begin between the CR and the LF of a line end.
  const floor = bytes[start] === LF && bytes[bytes.indexOf(LF, start + 1) - 1] === CR ? start + 1 : start;
  for (let line = at; line > floor; at = line) {
    line -= bytes[line - 1] === LF && bytes[line - 2] === CR && line - 2 >= floor ? 2 : 1;
    while (line > floor && (bytes[line - 1] === SPACE || bytes[line - 1] === delimiter)) line--;
    if (line > floor && bytes[line - 1] !== LF && bytes[line - 1] !== CR) break;
  }
  return at;
}

/** The text of a well-formed field. */
export function cellText(bytes: Uint8Array, start: number, end: number, syntax: CsvSyntax): string {
  if (syntax.isSpaced) { while (start < end && bytes[start] === SPACE) start++; }
  if (end - start < 2 || bytes[start] !== QUOTE || syntax.quotes === "none") return decodeText(bytes, start, end);
  const text = decodeText(bytes, start + 1, end - 1);
  return text.includes('"') ? text.replaceAll('""', '"') : text;
}
