import { heap } from "../../bytes/arena.ts";
import { ByteWriter, decodeLeniently } from "../../bytes/bytes.ts";
import { Batch } from "../../data/batch.ts";
import { JsonReader } from "../../data/json_read.ts";
import { toText } from "../../data/json_write.ts";
import { countedLineage, type Lineage } from "../../data/lineage.ts";
import { someHas } from "../../data/shape.ts";
import { chunkOf } from "../../formats/blocks/decoder.ts";
import { LF, type Scan } from "../../formats/format.ts";
import { scanLines } from "../../formats/json/reader.ts";
import { CLOSE_ARRAY, OPEN_ARRAY } from "../../formats/json/syntax.ts";
import { RecordError } from "../../util/errors.ts";

const OBJECT = 0x7b, NULL = 0x6e;
const FAILURE = "$error";
const QUOTED_BYTES = 4096;

/** A child's lines, scanned as one block. The records in them stay bytes. */
export class Answers {
  /** How many lines are answers, counted from the first. */
  readonly count: number;
  /** The line after those, if there is one. */
  readonly rubbish?: string;
  readonly size: number;
  /** A row for each answer. */
  readonly all: Batch;
  readonly #bytes: Uint8Array;
  readonly #scan: Scan;
  readonly #mayFail: boolean;
  #areAllObjects = true;

  constructor({ bytes, at }: ByteWriter) {
    const size = this.size = at > 0 ? bytes.lastIndexOf(LF, at - 1) + 1 : 0;
    const scan = this.#scan = scanOf(this.#bytes = bytes, size), { rowCount } = scan.backing;
    this.all = batchOf(scan, countedLineage("", 0, 0));
    this.#mayFail = someHas(scan.backing.shapes, FAILURE);
    // The scan passes over lines that are blank or invalid.
    const hasGaps = scan.lines !== rowCount;
    let row = 0;
    for (; row < rowCount; row++) {
      const start = scan.startOf(row), first = bytes[start];
      if (hasGaps && bytes.indexOf(LF, this.#startOfLine(row)) < start) break;
      if (first === OBJECT) continue;
      if (first !== OPEN_ARRAY && first !== NULL) break;
      this.#areAllObjects = false;
    }
    this.count = row;
    const rest = this.#startOfLine(row);
    if (rest < size) {
      this.rubbish = decodeLeniently(bytes, rest, Math.min(bytes.indexOf(LF, rest), rest + QUOTED_BYTES));
    }
  }

  /** The errors among the first so many answers, each with its index. */
  *errors(count: number): Generator<[number, RecordError], undefined> {
    for (let row = 0; this.#mayFail && row < count; row++) {
      if (this.all.shape(row).has(FAILURE)) yield [row, errorOf(this.all, row)];
    }
  }

  /**
   * The results of the records whose answers begin at `first`, under their ids. An item of an array has its place added,
   * and errors are left out.
   */
  resultsOf(first: number, { rows, lineage }: Batch, onFiltered: () => void): Batch {
    if (this.#areAllObjects && !this.#mayFail) {
      return this.all.slice(first, first + rows.length).withLineage((row) => lineage(rows[row - first]));
    }
    const size = this.#startOfLine(first + rows.length) - this.#startOfLine(first);
    const out = new ByteWriter(size), parents: number[] = [], places: number[] = [];
    for (let index = 0; index < rows.length; index++) {
      if (this.#mayFail && this.all.shape(first + index).has(FAILURE)) continue;
      const before = parents.length;
      this.#eachResult(first + index, (start, end, place) => {
        out.append(this.#bytes.subarray(start, end));
        out.byte(LF);
        parents.push(rows[index]);
        places.push(place);
      });
      if (parents.length === before) onFiltered();
    }
    return batchOf(scanOf(out.bytes, out.at), (row) => {
      const parent = lineage(parents[row]);
      return places[row] < 0 ? parent : { ...parent, path: [...parent.path ?? [], places[row]] };
    });
  }

  #eachResult(row: number, add: (start: number, end: number, place: number) => void): void {
    const start = this.#scan.startOf(row), end = this.#scan.endOf(row), first = this.#bytes[start];
    if (first === OBJECT) return add(start, end, -1);
    if (first === NULL) return;
    const reader = new JsonReader(this.#bytes, end);
    reader.at = start;
    for (let place = 0, hasItem = reader.open(CLOSE_ARRAY); hasItem; hasItem = reader.more(CLOSE_ARRAY), place++) {
      const itemStart = reader.at;
      reader.skipValue();
      add(itemStart, reader.at, place);
    }
  }

  /** All lines before this one must be rows. */
  #startOfLine(row: number): number {
    return row === 0 ? 0 : this.#bytes.indexOf(LF, this.#scan.endOf(row - 1)) + 1;
  }
}

function scanOf(bytes: Uint8Array, size: number): Scan {
  return scanLines(chunkOf(bytes, size, true), LF, heap);
}

function batchOf({ backing }: Scan, lineage: Lineage): Batch {
  return new Batch({ ...backing, lineage, arena: heap });
}

function errorOf(answers: Batch, row: number): RecordError {
  try {
    return new RecordError(toText(answers.column(FAILURE).value(row)) || "the program failed the record");
  } catch (error) {
    if (error instanceof RecordError) return error;
    throw error;
  }
}
