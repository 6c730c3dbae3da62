import type { Arena } from "../../bytes/arena.ts";
import { kernels as search } from "../../kernels/built/json_find.ts";
import { kernels } from "../../kernels/built/json_read.ts";
import { addressOf, fillInside, KernelArena, withScratch } from "../../kernels/memory.ts";
import { countByte, isUtf8 } from "../../kernels/search.ts";
import { SoharaError } from "../../util/errors.ts";
import { MAX_DEPTH } from "../../util/limits.ts";
import { BACKSLASH, type Chunk } from "../format.ts";
import { Layouts } from "./layouts.ts";
import { Names } from "./names.ts";
import type { Tape } from "./tape.ts";

/** What separates records: a line end, a comma, or white space. */
export const LINES = 0, ITEMS = 1, VALUES = 2;

/** What the records of a chunk hold. */
export interface RecordIndex {
  tape: Tape;
  layouts: Layouts;
  /** By row: the entry of the record, and its layout. */
  rows: Int32Array;
  layoutOf: Int32Array;
}

// The words of the kernel's progress: where it stands in the text, how many rows it has found, the next entries in both
// parts of the tape, and the number of names.
const AT = 0, ROW_COUNT = 1, TOP = 2, NESTED = 3, NAME_COUNT = 4;
/** Why the kernel has stopped. From `FULL` on, it has filled one of the `Rooms`. */
const AFTER_RECORD = 1, FULL = 2;

/** How many entries each part of the tape can take, and how many names there can be. */
type Rooms = [top: number, nested: number, names: number];

/** What the last chunk needed for each byte, by which the next one's arrays are sized. */
let densities: Rooms = [1 / 16, 1 / 16, 0];
/** A larger chunk is one that a long record has held up, and is nothing like the last. */
const MOST_SIZED_BYTES = 2 ** 22;
const SPARE_ROOM = 60, GROWTH = 4;
/** The kernel has 24 bits for an id. That is more than fit in a record of the largest size. */
const MOST_NAMES = 2 ** 24;

class OutOfRoom {
  constructor(readonly room: number) {}
}

/**
 * Gives `scan` an indexer for the chunk. If that runs out of room, `scan` starts again with a larger one. No record may span a
 * `lineEnd`, unless that is -1.
 */
export function withIndexer<T>(chunk: Chunk, lineEnd: number, arena: Arena, scan: (indexer: RecordIndexer) => T): T {
  const size = Math.min(chunk.end - chunk.start, MOST_SIZED_BYTES);
  const rooms = densities.map((density) => Math.ceil(1.1 * size * density) + SPARE_ROOM) as Rooms;
  while (true) {
    try {
      return withScratch((scratch) => scan(new RecordIndexer(chunk, lineEnd, rooms, arena, scratch)));
    } catch (error) {
      if (!(error instanceof OutOfRoom)) throw error;
      if (error.room === 2 && rooms[2] >= MOST_NAMES) {
        throw new SoharaError(
          `the JSON has over ${MOST_NAMES.toLocaleString("en")} different names; split it into parts`,
        );
      }
      rooms[error.room] *= GROWTH;
    }
  }
}

/** Checks records with the kernel, which accepts just what a `JsonReader` does. To learn what is wrong with one, ask that. */
export class RecordIndexer {
  readonly #progress: Int32Array;
  readonly #text: number;
  readonly #topRoom: number;
  readonly #rows: Int32Array;
  readonly #ids: Int32Array;
  readonly #spans: Int32Array;
  readonly #ranges: Int32Array;
  readonly #names: Int32Array;
  readonly #nameBytes: Uint8Array;
  /** Where the results are made. They are copied from there if they are wanted on the heap. */
  readonly #own: KernelArena;

  constructor(readonly chunk: Chunk, lineEnd: number, rooms: Rooms, arena: Arena, readonly scratch: KernelArena) {
    const { bytes, start, end } = chunk, own = this.#own = arena instanceof KernelArena ? arena : scratch;
    const topRoom = this.#topRoom = rooms[0],
      room = topRoom + rooms[1],
      nameRoom = Math.min(2 << 31 - Math.clz32(rooms[2]), MOST_NAMES);
    this.#text = addressOf(scratch.import(bytes.subarray(0, end + 1)));
    this.#rows = own.int32(topRoom + 1);
    this.#ids = own.int32(room);
    this.#spans = own.int32(2 * room);
    this.#ranges = own.int32(2 * room);
    this.#names = scratch.int32(2 * nameRoom + 1);
    this.#nameBytes = scratch.bytes(end - start);
    this.#progress = scratch.int32(5);
    this.#progress.set([start, 0, 1, topRoom, 1]);
    kernels.begin(
      this.#text,
      end,
      lineEnd,
      MAX_DEPTH,
      addressOf(this.#rows),
      addressOf(this.#ids),
      addressOf(this.#spans),
      addressOf(this.#ranges),
      topRoom,
      room,
      addressOf(this.#names),
      addressOf(this.#nameBytes),
      nameRoom,
      scratch.reserve(kernels.workBytes(nameRoom, MAX_DEPTH)),
    );
  }

  /** Where `read` has stopped. */
  get at(): number {
    return this.#progress[AT];
  }

  get rowCount(): number {
    return this.#progress[ROW_COUNT];
  }

  /**
   * Adds the records from `start` on, each with its separator. True means that the last one has none, and that `at` is its
   * end. Otherwise what comes at `at` is no whole, valid record, or it is an array among `VALUES`.
   */
  read(start: number, separation: number): boolean {
    this.#progress[AT] = start;
    const stop = kernels.indexRecords(addressOf(this.#progress), separation);
    if (stop >= FULL) throw new OutOfRoom(stop - FULL);
    return stop === AFTER_RECORD;
  }

  /** Takes back the last record, and gives where it begins. */
  undo(): number {
    const entry = this.#progress[TOP] = this.#rows[--this.#progress[ROW_COUNT]];
    return this.#spans[2 * entry];
  }

  finish(): RecordIndex {
    const { chunk: { bytes, start, end }, rowCount } = this, state = this.#progress;
    const nestedCount = state[NESTED] - this.#topRoom, entryCount = nestedCount > 0 ? state[NESTED] : state[TOP];
    densities = [state[TOP], nestedCount, state[NAME_COUNT]].map((count) => count / (end - start + 1)) as Rooms;
    const names = this.#finishNames(), layoutOf = this.#own.int32(rowCount), layouts = this.#number(names, layoutOf);
    const kept = (array: Int32Array, length: number) =>
      this.#own === this.scratch ? array.slice(0, length) : array.subarray(0, length);
    const tape: Tape = { bytes, spans: kept(this.#spans, 2 * entryCount) };
    if (nestedCount > 0) tape.nested = { ids: kept(this.#ids, entryCount), ranges: kept(this.#ranges, 2 * entryCount) };
    return { tape, layouts, rows: kept(this.#rows, rowCount), layoutOf: kept(layoutOf, rowCount) };
  }

  #finishNames(): Names {
    const state = this.#progress, ids = this.#ids, bytes = this.#nameBytes;
    const entries = this.#names.slice(0, 2 * state[NAME_COUNT] + 1), length = entries[entries.length - 1];
    const arePlain = countByte(bytes, 0, length, BACKSLASH) === 0 && isUtf8(bytes, 0, length);
    const names = new Names(bytes.slice(0, length), entries, arePlain), unified = names.unified();
    for (const [from, to] of unified ? [[1, state[TOP]], [this.#topRoom, state[NESTED]]] : []) {
      for (let entry = from; entry < to; entry++) ids[entry] = unified![ids[entry]];
    }
    return names;
  }

  #number(names: Names, layoutOf: Int32Array): Layouts {
    const { rowCount, scratch } = this, top = this.#rows[rowCount] = this.#progress[TOP];
    const slots = scratch.int32(2 << 32 - Math.clz32(rowCount));
    const bounds = scratch.int32(rowCount + 1), members = scratch.int32(top);
    fillInside(slots, 0);
    const count = search.numberLayouts(
      this.#text,
      addressOf(this.#ids),
      addressOf(this.#spans),
      addressOf(this.#rows),
      rowCount,
      addressOf(slots),
      slots.length - 1,
      addressOf(layoutOf),
      addressOf(bounds),
      addressOf(members),
    );
    return new Layouts(names, members.slice(0, bounds[count]), bounds.slice(0, count + 1));
  }
}
