import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, grown, PADDING, viewOf } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { writeJson } from "../../data/json_write.ts";
import { doubleOf } from "../../data/number.ts";
import type { Batch } from "../../data/batch.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../../formats/format.ts";
import { withScratch } from "../../kernels/memory.ts";
import { SoharaError } from "../../util/errors.ts";
import { encodeColumn, EncodedColumn, type EncodedValues } from "../grouping/encoded_values.ts";

/** Values with what else their column said of them. They survive `structuredClone`. */
export interface PickedValues extends EncodedValues {
  /** As `Column.number` gives them. */
  numbers: Float64Array;
  /** 1 for an empty cell of a table, which is missing though its value is a text. */
  areEmptyCells: Uint8Array;
}

export class PickedColumn extends EncodedColumn {
  constructor(readonly picked: PickedValues) {
    super(picked);
  }

  override number(row: number): number {
    return this.picked.numbers[row];
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    const own = this.picked.numbers;
    for (let i = 0; i < rows.length; i++) numbers[rows[i]] = own[rows[i]];
  }

  override isMissing(row: number): boolean {
    return this.picked.areEmptyCells[row] === 1 || super.isMissing(row);
  }
}

/** Bounds are 32-bit integers with a sign. */
const MOST_BYTES = 2 ** 31 - 2 ** 20;
/** A stored value opens with a word, which is twice its length plus one for an empty cell, and its number. */
const HEADER_BYTES = 12;

/** Values that outlive their batch, off the JavaScript heap. They keep their spelling. */
export class ValueList {
  length = 0;
  readonly #out = new ByteWriter();
  #bounds = new Int32Array(1);
  #numbers = new Float64Array(0);
  #areEmptyCells = new Uint8Array(0);

  get byteSize(): number {
    return this.#out.at + 13 * this.length;
  }

  truncate(length: number): void {
    this.#out.at = this.#bounds[this.length = length];
  }

  /** Adds the values that the column has in the batch's rows. */
  append(batch: Batch, column: Column): void {
    const { rows } = batch, byRow = batch.numbers(column), first = this.length, offset = this.#out.at;
    this.#reserve(rows.length);
    withScratch((scratch) => {
      const { bytes, bounds } = encodeColumn(column, rows, scratch);
      this.#out.append(bytes.subarray(0, bounds[rows.length]));
      for (let index = 0; index < rows.length; index++) {
        const start = bounds[index], end = bounds[index + 1], isEmptyText = end - start === 2 && bytes[start] === QUOTE;
        this.#bounds[first + index + 1] = offset + end;
        this.#numbers[first + index] = byRow[rows[index]];
        this.#areEmptyCells[first + index] = Number(isEmptyText && column.isMissing(rows[index]));
      }
    });
    this.length += rows.length;
    checkSize(this.#out.at);
  }

  push(value: Value): void {
    writeJson(this.#out, value, true);
    this.#close(doubleOf(value), 0);
  }

  /** Writes one value in the form that checkpoints hold. */
  store(index: number, out: ByteWriter): void {
    const start = this.#bounds[index], end = this.#bounds[index + 1];
    out.reserve(HEADER_BYTES);
    out.view.setUint32(out.at, 2 * (end - start) + this.#areEmptyCells[index], true);
    out.view.setFloat64(out.at + 4, this.#numbers[index], true);
    out.at += HEADER_BYTES;
    out.copyText(this.#out.view, start, end);
  }

  /** Adds the values that `store` has written from `at` to `end` of a padded buffer. */
  restore(view: DataView, at: number, end: number): void {
    while (at < end) {
      const word = view.getUint32(at, true), number = view.getFloat64(at + 4, true);
      this.#out.copyText(view, at + HEADER_BYTES, at += HEADER_BYTES + (word >>> 1));
      this.#close(number, word & 1);
    }
  }

  /** A copy of these values, in `arena`. The index -1 gives `null`. */
  pick(indexes: Int32Array, arena: Arena): PickedColumn {
    const count = indexes.length, bounds = arena.int32(count + 1);
    const numbers = arena.float64(count), areEmptyCells = arena.bytes(count);
    const size = checkSize(measure(this.#bounds, indexes, bounds));
    for (let i = 0; i < count; i++) {
      numbers[i] = indexes[i] < 0 ? NaN : this.#numbers[indexes[i]];
      areEmptyCells[i] = indexes[i] < 0 ? 0 : this.#areEmptyCells[indexes[i]];
    }
    const out = new ByteWriter(size, arena), from = this.#out.view, own = this.#bounds;
    for (let i = 0; i < count; i++) if (indexes[i] >= 0) out.copyText(from, own[indexes[i]], own[indexes[i] + 1]);
    const bytes = out.bytes.subarray(0, size + PADDING);
    return new PickedColumn({ bytes, view: viewOf(bytes), bounds, numbers, areEmptyCells });
  }

  #close(number: number, isEmptyCell: number): void {
    this.#reserve(1);
    this.#numbers[this.length] = number;
    this.#areEmptyCells[this.length] = isEmptyCell;
    this.#bounds[++this.length] = checkSize(this.#out.at);
  }

  #reserve(count: number): void {
    if (this.length + count <= this.#numbers.length) return;
    const room = grown(8 * (this.length + count)) / 8;
    const bounds = new Int32Array(room + 1), numbers = new Float64Array(room), areEmptyCells = new Uint8Array(room);
    bounds.set(this.#bounds.subarray(0, this.length + 1));
    numbers.set(this.#numbers.subarray(0, this.length));
    areEmptyCells.set(this.#areEmptyCells.subarray(0, this.length));
    [this.#bounds, this.#numbers, this.#areEmptyCells] = [bounds, numbers, areEmptyCells];
  }
}

/** Sets the bounds that the picked values have side by side, and gives their size. */
function measure(own: Int32Array, indexes: Int32Array, bounds: Int32Array): number {
  let size = bounds[0] = 0;
  for (let i = 0; i < indexes.length; i++) {
    if (indexes[i] >= 0) size += own[indexes[i] + 1] - own[indexes[i]];
    bounds[i + 1] = size;
  }
  return size;
}

function checkSize(size: number): number {
  if (size <= MOST_BYTES) return size;
  throw new SoharaError("a function has more than 2 GiB of values at once. Give it shorter values or fewer records");
}
