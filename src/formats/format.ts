import type { Arena } from "../bytes/arena.ts";
import type { Backing, Batch } from "../data/batch.ts";
import type { RecordError } from "../util/errors.ts";
import type { Report } from "../contracts/output.ts";
import { countByte } from "../kernels/search.ts";

export const LF = 0x0a, CR = 0x0d, QUOTE = 0x22, BACKSLASH = 0x5c, SPACE = 0x20, TAB = 0x09;

/** Input that begins where a record may. The buffer is padded, and `bytes[end]` is LF to stop every scanning loop. */
export interface Chunk {
  bytes: Uint8Array;
  view: DataView;
  start: number;
  end: number;
  /** Nothing follows, so what is unfinished here never will be. */
  isLast: boolean;
  /** More may follow, but not soon, so the reader must not wait for it. */
  isStalled: boolean;
}

/** All that was learned from the head of an input. It is plain JSON, for other threads and for checkpoints. */
export interface Dialect {
  /** The byte by which lines are counted. */
  newline: number;
  /** For a format with a syntax around its records: the `state` in which blocks usually begin. */
  restingState?: number;
}

/** How an input is read, such as its delimiter. */
export type ReadingFacts = Record<string, string | number | boolean>;

export interface Head<D extends Dialect> {
  dialect: D;
  /** Where the records begin. */
  end: number;
  /** Something else that the user should be told. */
  note?: string;
  skipped?: Skipped[];
  /** Some column has no value yet, or only values in doubt, so more input would likely change the dialect. */
  isTentative?: boolean;
}

/** Something in the input that is no record and no fault, such as a title or a total. The user is told of it. */
export interface Skipped {
  start: number;
  what: string;
}

/** Something else that the user should be told of a place in the input. Each text is told once. */
export interface Remark {
  start: number;
  text: string;
}

/** Bytes that make no record. */
export interface BadSpan {
  start: number;
  end: number;
  error: RecordError;
}

/** The records that a scanner found in a chunk. */
export interface Scan {
  backing: Omit<Backing, "lineage" | "arena">;
  startOf(row: number): number;
  endOf(row: number): number;
  bad: BadSpan[];
  /** What lies beyond is an unfinished record. */
  end: number;
  /** How many of the dialect's `newline` lie before `end`, where the scanner knows and every record ends in one. */
  lines?: number;
  state?: number;
  /** In place of `state`, where the next scan needs more, and working that out costs time. `memory` is plain JSON. */
  carry?(): { state: number; memory: unknown };
  skipped?: Skipped[];
  remarks?: Remark[];
  /** Nothing after `end` can be read. */
  fatal?: BadSpan;
}

/** The reading half of a streaming format. Every function is pure, so a chunk scans alike on any thread. */
export interface Reader<D extends Dialect = Dialect> {
  /** Looks at the first bytes of an input, and gives the function that guesses where a block's last record ends. */
  cutter(head: Uint8Array): (block: Uint8Array) => number;
  /**
   * For records whose end only the next one shows: after so many quiet milliseconds, the last one of a pipe counts as
   * whole. Blocks are then cut so that one which ends with a line also ends with a record.
   */
  pause?: number;
  /** `undefined` asks for more input. */
  head(chunk: Chunk): Head<D> | undefined;
  /** `state` is what the scan before gave, and 0 at first. A scan out of order has no `memory`. */
  scan(chunk: Chunk, dialect: D, state: number, arena: Arena, memory?: unknown): Scan;
  /** What the user may want to know of a dialect, by the names of the options that would set it. */
  facts?(dialect: D): ReadingFacts;
  /** What usually makes a record of this format run past the size limit. */
  overrunHint: string;
  /** What the input was transcoded from. */
  encoding?: string;
}

/** Turns records into the bytes of a format. */
export interface Encoder {
  /** The next records will settle its columns. */
  readonly awaitsColumns?: boolean;
  /** It is pure once `share` gives something. */
  encode(batch: Batch, report: Report): Uint8Array;
  /** What the first batches settled, such as the columns, for copies on other threads to `adopt`. */
  share(): unknown;
  adopt(shared: unknown): void;
  /** Turns the first encoded records of an output into its beginning. */
  begin(encoded: Uint8Array): Uint8Array[];
  /** The end of an output, or the whole of one that got no records. */
  end(isEmpty: boolean): Uint8Array;
}

/** Just behind the last line end in `block`, or 0. */
export function cutAtLine(block: Uint8Array): number {
  return block.lastIndexOf(LF) + 1 || block.lastIndexOf(CR, -2) + 1;
}

const NEWLINE_SAMPLE_BYTES = 2 ** 16;

/** LF, unless the chunk's first line and most others end in CR alone. */
export function newlineOf({ bytes, start, end }: Chunk): number {
  if (countByte(bytes, start, end, CR) === 0) return LF;
  const text = bytes.subarray(start, end), first = text.indexOf(CR);
  if (first === text.length - 1 || text.subarray(0, first + 2).includes(LF)) return LF;
  // Some programs end every line in CR CR LF, and that too must count as LF.
  const sampleEnd = Math.min(start + first + NEWLINE_SAMPLE_BYTES, end);
  let lone = 0;
  for (let at = start; at < sampleEnd - 1; at++) {
    if (bytes[at] === CR && bytes[at + 1] !== CR && bytes[at + 1] !== LF) lone++;
  }
  return lone > countByte(bytes, start, sampleEnd, LF) ? CR : LF;
}
