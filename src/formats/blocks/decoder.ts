import { type Arena, heap } from "../../bytes/arena.ts";
import { Batch } from "../../data/batch.ts";
import { decodeLeniently, PADDING, viewOf, withPadding } from "../../bytes/bytes.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Piece, Reject } from "../../contracts/source.ts";
import {
  type BadSpan,
  type Chunk,
  CR,
  type Dialect,
  LF,
  type Reader,
  type ReadingFacts,
  type Scan,
  type Skipped,
} from "../format.ts";
import { KernelArena } from "../../kernels/memory.ts";
import { countByte, isUtf8 } from "../../kernels/search.ts";

/** The provenance of a chunk's first byte. Without a `line`, asking for a record's provenance throws. */
export type Origin = Provenance & { position: number };

/** Tells the user what was skipped. */
export type Note = (message: string) => void;

/** How far the decoding of one input has come. It is plain JSON, for checkpoints. */
export interface Cursor {
  /** The first byte that is not yet part of a record. */
  offset: number;
  line: number;
  state: number;
  memory?: unknown;
  dialect?: Dialect;
  /** How many things that are no records have been skipped. */
  skipped?: number;
}

/** A report has a subtotal or a header on every page, so only the first few are named. */
const MOST_NOTES = 10;

/** `bytes` has room for padding behind `length`. */
export function chunkOf(bytes: Uint8Array, length: number, isLast: boolean, isStalled = false): Chunk {
  bytes[length] = LF;
  return { bytes, view: viewOf(bytes), start: 0, end: length, isLast, isStalled };
}

/** Decodes one input in order, however it is cut into chunks. */
export class Decoder {
  /** Bytes of an unfinished record or head. */
  #pending: Uint8Array[] = [];
  #pendingLength = 0;
  #triedLength = 0;
  readonly #remarked = new Set<string>();

  constructor(
    readonly reader: Reader,
    readonly origin: Origin,
    readonly note: Note,
    readonly cursor: Cursor = { offset: 0, line: 1, state: 0 },
  ) {}

  /** Whether the next chunk begins as `decodeAlone` assumes. */
  get isAtRest(): boolean {
    return this.#pendingLength === 0 && this.cursor.state === (this.cursor.dialect?.restingState ?? 0);
  }

  /** The line on which the next chunk begins, once the dialect is known. */
  get nextLine(): number {
    const { line, dialect } = this.cursor;
    return this.#pending.reduce(
      (sum, bytes) => sum + countByte(bytes, 0, bytes.length, dialect!.newline),
      line,
    );
  }

  /** Passes over a chunk that was decoded alone. */
  skip(length: number, lines: number): void {
    this.cursor.offset += length;
    this.cursor.line += lines;
  }

  /** Gives the records that this chunk completes, if any. */
  decode(next: Chunk, arena: Arena): Piece | undefined {
    const chunk = this.#joined(next, arena);
    if (!chunk) return undefined;
    const { cursor, reader } = this;
    if (!cursor.dialect && !this.#readHead(chunk)) return this.#hold(chunk, chunk.start);

    const origin = { ...this.origin, position: this.origin.position + cursor.offset, line: cursor.line };
    const scan = reader.scan(chunk, cursor.dialect!, cursor.state, arena, cursor.memory);
    const piece = pieceOf(reader, chunk, scan, cursor.dialect!, origin, arena);
    this.#report(chunk, scan.skipped);
    for (const { start, text } of scan.remarks ?? []) {
      if (this.#remarked.has(text) || this.#remarked.size >= MOST_NOTES) continue;
      this.#remarked.add(text);
      this.note(`${this.#placeOf(chunk, start)}: ${text}`);
    }
    if (chunk.isLast && cursor.skipped! > MOST_NOTES) {
      this.note(`${this.origin.file}: skipped ${cursor.skipped! - MOST_NOTES} more besides these`);
    }
    this.skip(scan.end - chunk.start, linesOf(chunk, scan, cursor.dialect!));
    cursor.state = scan.state ?? 0;
    if (!chunk.isLast) Object.assign(cursor, scan.carry?.());
    if (!scan.fatal) this.#hold(chunk, scan.end);
    return piece;
  }

  /** A long record is scanned again only each time it has doubled, which keeps the cost linear. */
  #joined(next: Chunk, arena: Arena): Chunk | undefined {
    if (this.#pendingLength === 0) return next;
    const added = next.bytes.subarray(next.start, next.end), length = this.#pendingLength + added.length;
    if (length < 2 * this.#triedLength && length <= MAX_RECORD_BYTES && !next.isLast && !next.isStalled) {
      this.#pending.push(added.slice());
      this.#pendingLength = length;
      return undefined;
    }
    // From the heap, it would be copied for the kernels again for each column.
    const bytes = arena.bytes(length + PADDING);
    let at = 0;
    for (const part of [...this.#pending, added]) {
      bytes.set(part, at);
      at += part.length;
    }
    this.#pending = [];
    this.#pendingLength = 0;
    return chunkOf(bytes, length, next.isLast, next.isStalled);
  }

  #hold(chunk: Chunk, start: number): undefined {
    this.#triedLength = this.#pendingLength = chunk.end - start;
    if (this.#pendingLength > MAX_RECORD_BYTES) throw this.#error(`${tooLarge()}. ${this.reader.overrunHint}`);
    if (start < chunk.end) this.#pending = [chunk.bytes.slice(start, chunk.end)];
  }

  #readHead(chunk: Chunk): boolean {
    let head;
    try {
      head = this.reader.head(chunk);
    } catch (error) {
      if (!(error instanceof SoharaError)) throw error;
      // A name that can't be read is the cause of its not being found.
      const isReadable = isUtf8(chunk.bytes, chunk.start, chunk.bytes.indexOf(LF, chunk.start));
      throw this.#error(isReadable ? error.message : misencoded(this.reader), blankLinesIn(chunk));
    }
    if (!head) return false;
    if (!isUtf8(chunk.bytes, chunk.start, head.end)) throw this.#error(misencoded(this.reader));
    if (head.note) this.note(`${this.origin.file}: ${head.note}`);
    this.cursor.dialect = head.dialect;
    this.#report(chunk, head.skipped);
    this.skip(head.end - chunk.start, countByte(chunk.bytes, chunk.start, head.end, head.dialect.newline));
    chunk.start = head.end;
    return true;
  }

  /** The cursor stands at the start of the chunk. */
  #report(chunk: Chunk, skipped: Skipped[] = []): void {
    const { cursor } = this;
    for (const { start, what } of skipped) {
      cursor.skipped = (cursor.skipped ?? 0) + 1;
      if (cursor.skipped > MOST_NOTES) continue;
      this.note(`${this.#placeOf(chunk, start)}: skipped ${what}`);
    }
  }

  #placeOf(chunk: Chunk, at: number): string {
    const { line, dialect } = this.cursor;
    return `${this.origin.file}:${line + countByte(chunk.bytes, chunk.start, at, dialect!.newline)}`;
  }

  #error(message: string, linesOn = 0): SoharaError {
    return new SoharaError(`${this.origin.file}:${this.cursor.line + linesOn}: ${message}`);
  }
}

/** How many empty lines it begins with. */
function blankLinesIn({ bytes, start, end }: Chunk): number {
  let at = start;
  while (at < end && (bytes[at] === LF || bytes[at] === CR)) at++;
  return countByte(bytes, start, at, LF);
}

/** Decodes a chunk out of order, or gives `undefined` unless it holds just whole records. */
export function decodeAlone(
  reader: Reader,
  chunk: Chunk,
  dialect: Dialect,
  origin: Origin,
  arena: Arena,
): { piece: Piece; lines: number } | undefined {
  chunk = imported(chunk, arena);
  const resting = dialect.restingState ?? 0;
  const scan = reader.scan(chunk, dialect, resting, arena);
  if (scan.end < chunk.end || scan.fatal || scan.skipped?.length || scan.remarks?.length) return undefined;
  if (((scan.carry?.() ?? scan).state ?? 0) !== resting) return undefined;
  return { piece: pieceOf(reader, chunk, scan, dialect, origin, arena), lines: linesOf(chunk, scan, dialect) };
}

/** What decoding all of an input came to, besides its records. It is plain JSON. */
export interface Outcome {
  /** That of its cursor at the end. */
  offset: number;
  facts?: ReadingFacts;
  notes: string[];
}

/** Decodes out of order a chunk that is all of its input, or gives `undefined` if that ends in a fault. */
export function decodeWholeAlone(
  reader: Reader,
  chunk: Chunk,
  origin: Origin,
  arena: Arena,
): { piece: Piece; outcome: Outcome } | undefined {
  const notes: string[] = [], decoder = new Decoder(reader, origin, (note) => notes.push(note));
  const piece = decoder.decode(imported(chunk, arena), arena);
  if (!piece || piece.rejects?.some(({ isFatal }) => isFatal)) return undefined;
  const { offset, dialect } = decoder.cursor;
  return { piece, outcome: { offset, facts: reader.facts?.(dialect!), notes } };
}

/** A block from another thread is copied once, and not for each kernel. */
function imported(chunk: Chunk, arena: Arena): Chunk {
  if (!(arena instanceof KernelArena)) return chunk;
  return chunkOf(arena.import(chunk.bytes.subarray(0, chunk.end + PADDING)), chunk.end, chunk.isLast);
}

/** Decodes input that is all in memory, such as the body of a request. It has no byte order mark. */
export function decodeAll(reader: Reader, input: Uint8Array, origin: Origin, note: Note): Piece {
  return new Decoder(reader, origin, note).decode(chunkOf(withPadding(input), input.length, true), heap)!;
}

function linesOf(chunk: Chunk, scan: Scan, { newline }: Dialect): number {
  return scan.lines ?? countByte(chunk.bytes, chunk.start, scan.end, newline);
}

function misencoded({ encoding = "utf-8" }: Reader): string {
  if (encoding !== "utf-8") return `the text is not valid ${encoding}; check \`encoding\``;
  return "the text is not UTF-8. Set `encoding` to the one it was saved in, such as windows-1252 or gbk";
}

function tooLarge(): string {
  return `the record is larger than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB`;
}

/** Adds what all formats share to a scan: provenance, and the checks of encoding and size. */
function pieceOf(reader: Reader, chunk: Chunk, scan: Scan, { newline }: Dialect, origin: Origin, arena: Arena): Piece {
  const { bytes, start } = chunk;
  const { source, timestamp, file, metadata, line: firstLine } = origin;
  // Records are mostly asked for in order, so counting goes on from the last one.
  let countedTo = start, lines = 0;
  const provenanceAt = (at: number): Provenance => {
    if (firstLine === undefined) throw new Error("line numbers were not counted for this block");
    lines += at < countedTo ? -countByte(bytes, at, countedTo, newline) : countByte(bytes, countedTo, at, newline);
    countedTo = at;
    return { source, position: origin.position + at - start, timestamp, file, line: firstLine + lines, metadata };
  };
  const { rowCount } = scan.backing;
  // Where every record ends a line and there are no more lines than records, nothing needs counting.
  const hasLineEach = firstLine !== undefined && scan.lines === rowCount && !chunk.isLast;
  let rowLines: Float64Array | undefined;
  const lineage = (row: number): Provenance => {
    const at = scan.startOf(row);
    if (!hasLineEach) {
      if (at >= countedTo && !rowLines) return provenanceAt(at);
      rowLines ??= Float64Array.from({ length: rowCount }, (_, each) => provenanceAt(scan.startOf(each)).line!);
    }
    const line = rowLines ? rowLines[row] : firstLine! + row;
    return { source, position: origin.position + at - start, timestamp, file, line, metadata };
  };

  let batch = new Batch({ ...scan.backing, numbers: new Map(), lineage, arena });
  const bad = [...scan.bad];
  const isValid = isUtf8(bytes, start, scan.end);
  const problemOf = (start: number, end: number) =>
    end - start > MAX_RECORD_BYTES ? tooLarge() : isValid || isUtf8(bytes, start, end) ? undefined : misencoded(reader);
  if (!isValid || scan.end - start > MAX_RECORD_BYTES) {
    batch = batch.where((row) => {
      const start = scan.startOf(row), end = scan.endOf(row), problem = problemOf(start, end);
      if (problem) bad.push({ start, end, error: new RecordError(problem) });
      return !problem;
    });
  }
  let beforeRow = 0;
  const rejectOf = ({ start, end, error }: BadSpan): Reject => {
    while (beforeRow < rowCount && scan.startOf(beforeRow) < start) beforeRow++;
    const problem = end <= scan.end ? problemOf(start, end) : undefined;
    const raw = decodeLeniently(bytes, start, Math.min(end, start + MAX_RECORD_BYTES));
    return { error: problem ? new RecordError(problem) : error, raw, provenance: provenanceAt(start), beforeRow };
  };
  const rejects = bad.sort((a, b) => a.start - b.start).map(rejectOf);
  if (scan.fatal) rejects.push({ ...rejectOf(scan.fatal), isFatal: true });
  return { batch, rejects };
}
