import { type ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { Column, type Needle } from "../../data/column.ts";
import { JsonReader, shortNumber } from "../../data/json_read.ts";
import { KEY_END } from "../../data/key.ts";
import type { Value } from "../../data/value.ts";
import { kernels } from "../../kernels/built/json_cells.ts";
import { CONSTANTS } from "../../kernels/constants.ts";
import { addressOf, isInside, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { QUOTE } from "../format.ts";
import { sameBytes } from "../rows/words.ts";
import { rewriteCells, writeRewritten } from "./rewrite.ts";
import type { Place, Tape } from "./tape.ts";

const LETTER_N = 0x6e;
/** Copying a chunk from the heap for kernels costs about as much as reading one cell without them for each so many bytes. */
const BYTES_PER_CELL = 1024, FEW_CELLS = 16;

/** JSON values that stay bytes until one is asked for. */
export class JsonCells extends Column {
  protected readonly bytes: Uint8Array;
  protected readonly spans: Int32Array;
  readonly #entries: Int32Array;
  readonly #offset: number;
  readonly #reader: JsonReader;

  /** With `stored`, the bytes are in the codec's stored form. */
  constructor({ bytes, spans }: Tape, readonly view: DataView, readonly place: Place, stored = false) {
    super();
    this.bytes = bytes;
    this.spans = spans;
    this.#entries = place.entries;
    this.#offset = place.offset;
    this.#reader = new JsonReader(bytes, bytes.length, stored);
  }

  protected entryOf(row: number): number {
    return this.#entries[row] + this.#offset;
  }

  /** Where the value's bytes lie. A missing one has none. */
  startOf(row: number): number {
    return this.spans[2 * this.entryOf(row)];
  }

  endOf(row: number): number {
    const end = this.spans[2 * this.entryOf(row) + 1];
    return Math.max(end, ~end);
  }

  value(row: number): Value {
    const span = 2 * this.entryOf(row), start = this.spans[span], end = this.spans[span + 1];
    if (start === end) return null;
    if (end > 0 && this.bytes[start] === QUOTE) return decodeText(this.bytes, start + 1, end - 1);
    this.#reader.at = start;
    return this.#reader.value();
  }

  override number(row: number): number {
    const span = 2 * this.entryOf(row), start = this.spans[span], first = this.bytes[start];
    const number = shortNumber(this.bytes, start, this.spans[span + 1]);
    // Of all values, only numbers and the marks of the stored form begin between a quote and a capital letter.
    return number === number || first <= QUOTE || first >= 0x41 ? number : super.number(row);
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    if (!this.suitsKernels(rows.length)) return super.readNumbers(rows, numbers);
    withScratch((scratch) => {
      const inside = scratch.import(numbers), rest = scratch.int32(rows.length);
      const left = kernels.readNumbers(
        ...this.#source(rows, scratch),
        CONSTANTS,
        addressOf(inside),
        scratch.reserve(1024),
        addressOf(rest),
      );
      if (inside !== numbers) numbers.set(inside);
      for (let i = 0; i < left; i++) numbers[rows[rest[i]]] = super.number(rows[rest[i]]);
    });
  }

  override get mayHaveNotation(): boolean {
    return false;
  }

  override isNull(row: number): boolean {
    const span = 2 * this.entryOf(row), start = this.spans[span];
    return start === this.spans[span + 1] || this.bytes[start] === LETTER_N;
  }

  override isText(row: number, needle: Needle): boolean {
    const span = 2 * this.entryOf(row), start = this.spans[span], end = this.spans[span + 1];
    if (this.bytes[start] !== QUOTE) return false;
    if (end < 0 || !needle.isPlain) return super.isText(row, needle);
    return end - start === needle.length + 2 && sameBytes(this.view, start + 1, needle.view, needle.length);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const span = 2 * this.entryOf(row), start = this.spans[span], end = this.spans[span + 1];
    if (start === end) super.writeJson(row, out, stored);
    else if (end > 0) out.copyText(this.view, start, end);
    else if (this.bytes[start] === QUOTE) out.copyText(this.view, start, ~end);
    else writeRewritten(this.view, start, ~end, out);
  }

  override writeText(row: number, out: ByteWriter): void {
    const span = 2 * this.entryOf(row), start = this.spans[span], end = this.spans[span + 1];
    if (start === end || this.bytes[start] === LETTER_N) return;
    if (this.bytes[start] !== QUOTE) this.writeJson(row, out, false);
    else if (end > 0) out.copyText(this.view, start + 1, end - 1);
    else if (!writeRewritten(this.view, start, ~end, out)) super.writeText(row, out);
  }

  override writeKey(row: number, out: ByteWriter): void {
    const span = 2 * this.entryOf(row), start = this.spans[span], end = this.spans[span + 1];
    if (end > start && this.bytes[start] === QUOTE) out.copyText(this.view, start + 1, end - 1);
    else {
      const number = shortNumber(this.bytes, start, end);
      if (number !== number) return super.writeKey(row, out);
      out.number(number);
    }
    out.byte(KEY_END);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    if (!this.suitsKernels(rows.length)) return super.cells(rows, arena, spelling);
    const cells = arena.uint32(2 * rows.length), rest = arena.int32(rows.length), address = addressOf(cells);
    const keepsEscapes = spelling === "json" || spelling === "stored";
    const irregular = kernels.valueCells(...this.#source(rows, arena), keepsEscapes, address, addressOf(rest));
    const left = rewriteCells(cells, rest.subarray(0, irregular), arena);
    if (spelling !== "key") return this.completed(cells, left, rows, arena, spelling);
    const others = rest.subarray(0, kernels.asKeys(address, rows.length, CONSTANTS, addressOf(rest)));
    return this.completed(cells, others, rows, arena, spelling);
  }

  /** Whether kernels should read so many of the rows. */
  protected suitsKernels(count: number): boolean {
    return isInside(this.bytes) || count >= FEW_CELLS + this.bytes.length / BYTES_PER_CELL;
  }

  #source(
    rows: Int32Array,
    arena: KernelArena,
  ): [text: number, spans: number, entries: number, rows: number, count: number] {
    const at = (array: Uint8Array | Int32Array) => addressOf(arena.importOnce(array));
    return [at(this.bytes), at(this.spans) + 8 * this.#offset, at(this.#entries), at(rows), rows.length];
  }
}
