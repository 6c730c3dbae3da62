import { heap } from "../../bytes/arena.ts";
import { ByteWriter, decodeLeniently } from "../../bytes/bytes.ts";
import { Batch } from "../../data/batch.ts";
import { JsonReader, parseJson } from "../../data/json_read.ts";
import { toText } from "../../data/json_write.ts";
import { countedLineage, type Lineage } from "../../data/lineage.ts";
import { someHas } from "../../data/shape.ts";
import type { Value } from "../../data/value.ts";
import { chunkOf } from "../../formats/blocks/decoder.ts";
import { LF, type Scan } from "../../formats/format.ts";
import { scanLines } from "../../formats/json/reader.ts";
import { CLOSE_ARRAY, OPEN_ARRAY } from "../../formats/json/syntax.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { RecordError } from "../../util/errors.ts";
import { withNotations } from "./notations.ts";

const OBJECT = 0x7b, NULL = 0x6e, DOLLAR = 0x24;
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
  /** The answers that fail their records, by index and in order. */
  readonly errors: Map<number, RecordError> = new Map();
  readonly #bytes: Uint8Array;
  readonly #scan: Scan;
  #areAllObjects = true;

  constructor({ bytes, at }: ByteWriter) {
    const size = this.size = at > 0 ? bytes.lastIndexOf(LF, at - 1) + 1 : 0;
    const scan = this.#scan = scanOf(this.#bytes = bytes, size), { rowCount } = scan.backing;
    this.all = batchOf(scan, countedLineage("", 0, 0));
    const mayFail = someHas(scan.backing.shapes, FAILURE), isValid = isUtf8(bytes, 0, size);
    // The scan passes over lines that are blank or invalid.
    const hasGaps = scan.lines !== rowCount;
    let row = 0;
    for (; row < rowCount; row++) {
      const start = scan.startOf(row), first = bytes[start];
      if (hasGaps && bytes.indexOf(LF, this.#startOfLine(row)) < start) break;
      if (first !== OBJECT && first !== OPEN_ARRAY && first !== NULL) break;
      if (first === OBJECT && isValid && !(mayFail && this.all.shape(row).has(FAILURE))) continue;
      this.#areAllObjects = false;
      const error = errorIn(bytes.subarray(start, scan.endOf(row)), isValid);
      if (error) this.errors.set(row, error);
    }
    this.count = row;
    const rest = this.#startOfLine(row);
    if (rest < size) {
      this.rubbish = decodeLeniently(bytes, rest, Math.min(bytes.indexOf(LF, rest), rest + QUOTED_BYTES));
    }
  }

  /**
   * The results of the records whose answers begin at `first`, under their ids. An item of an array of several has its
   * place added, and errors are left out.
   */
  resultsOf(first: number, records: Batch, onFiltered: () => void): Batch {
    const { rows, lineage } = records;
    if (rows.length === 0) return this.all.slice(0, 0);
    if (this.#areAllObjects) {
      const results = this.all.slice(first, first + rows.length).withLineage((row) => lineage(rows[row - first]));
      return withNotations(results, records, (row) => rows[row - first]);
    }
    const size = this.#startOfLine(first + rows.length) - this.#startOfLine(first);
    const out = new ByteWriter(size), parents: number[] = [], places: number[] = [];
    for (let index = 0; index < rows.length; index++) {
      if (this.errors.has(first + index)) continue;
      const before = parents.length;
      this.#eachResult(first + index, (start, end, place) => {
        out.append(this.#bytes.subarray(start, end));
        out.byte(LF);
        parents.push(rows[index]);
        places.push(place);
      });
      if (parents.length === before) onFiltered();
      if (parents.length === before + 1) places[before] = -1;
    }
    const results = batchOf(scanOf(out.bytes, out.at), (row) => {
      const parent = lineage(parents[row]);
      return places[row] < 0 ? parent : { ...parent, path: [...parent.path ?? [], places[row]] };
    });
    return withNotations(results, records, (row) => parents[row]);
  }

  #eachResult(row: number, add: (start: number, end: number, place: number) => void): void {
    const start = this.#scan.startOf(row), end = this.#scan.endOf(row), first = this.#bytes[start];
    if (first === OBJECT) return add(start, end, -1);
    if (first === NULL) return;
    const reader = new JsonReader(this.#bytes, end);
    reader.at = start;
    for (let place = 0, hasItem = reader.open(CLOSE_ARRAY); hasItem; hasItem = reader.more(CLOSE_ARRAY), place++) {
      const isNull = reader.peek() === NULL, itemStart = reader.at;
      reader.skipValue();
      if (!isNull) add(itemStart, reader.at, place);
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

/** The failure that an answer, or an item of it, stands for. */
function errorIn(line: Uint8Array, isKnownValid: boolean): RecordError | undefined {
  if (!isKnownValid && !isUtf8(line, 0, line.length)) {
    return new RecordError("the program's answer is not valid UTF-8; set its stdout to that encoding");
  }
  if (line[0] !== OBJECT && !line.includes(DOLLAR)) return;
  try {
    const answer = parseJson(line), items: readonly Value[] = Array.isArray(answer) ? answer : [answer];
    const failed = items.find((item) => item instanceof Map && item.has(FAILURE));
    if (failed instanceof Map) return new RecordError(toText(failed.get(FAILURE)!) || "the program failed the record");
  } catch (error) {
    if (error instanceof RecordError) return error;
    throw error;
  }
}
