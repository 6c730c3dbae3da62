import { heap } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { Column, type Needle } from "../../data/column.ts";
import { isDigit } from "../../data/json_read.ts";
import { NOTATION_PREFIX, RESPELT_MARK } from "../../data/json_write.ts";
import { kernels } from "../../kernels/built/json_cells.ts";
import { addressOf, type KernelArena } from "../../kernels/memory.ts";
import { chunkOf } from "../blocks/decoder.ts";
import { LF } from "../format.ts";
import { JsonCells } from "./cells.ts";
import { scanLines } from "./reader.ts";
import { OPEN_OBJECT } from "./syntax.ts";
import type { Place, Tape } from "./tape.ts";

/** Values in the codec's stored form, which is JSON with marks for decimals and notations. */
export class StoredCells extends JsonCells {
  #indexed?: Column;

  constructor(tape: Tape, view: DataView, place: Place) {
    super(tape, view, place, true);
  }

  override get mayHaveNotation(): boolean {
    return true;
  }

  override isRespelt(row: number): boolean {
    return this.#isNotated(row) && this.bytes[this.spans[2 * this.entryOf(row)] + 1] === RESPELT_MARK;
  }

  override isText(row: number, needle: Needle): boolean {
    return (this.#isNotated(row) ? Column : JsonCells).prototype.isText.call(this, row, needle);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    (!stored && this.#mayHaveMarks(row) ? Column : JsonCells).prototype.writeJson.call(this, row, out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    (this.#isNotated(row) ? Column : JsonCells).prototype.writeText.call(this, row, out);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const cells = super.cells(rows, arena, spelling);
    if (spelling === "key" || !this.suitsKernels(rows.length)) return cells;
    const rest = arena.int32(rows.length), left = kernels.withMarks(addressOf(cells), rows.length, addressOf(rest));
    return this.completed(cells, rest.subarray(0, left), rows, arena, spelling);
  }

  override child(name: string): Column {
    return this.#withParts()?.child(name) ?? super.child(name);
  }

  override item(position: number): Column {
    return this.#withParts()?.item(position) ?? super.item(position);
  }

  /** The arrays and objects, read as lines of JSON to find their parts. That fails if one has a mark. */
  #withParts(): Column | undefined {
    if (!this.#indexed) {
      const out = new ByteWriter();
      for (let row = 0; row < this.place.entries.length; row++) {
        if (this.#isNested(row)) this.writeJson(row, out, true);
        else out.text("null");
        out.byte(LF);
      }
      const { backing, bad } = scanLines(chunkOf(out.bytes, out.at, true), LF, heap);
      this.#indexed = bad.length === 0 ? backing.whole! : this;
    }
    return this.#indexed === this ? undefined : this.#indexed;
  }

  /** The first byte of the value, or 0 if it is missing. */
  #first(row: number): number {
    const span = 2 * this.entryOf(row), start = this.spans[span];
    return start === this.spans[span + 1] ? 0 : this.bytes[start];
  }

  #isNotated(row: number): boolean {
    return this.#first(row) === NOTATION_PREFIX;
  }

  /** With bit 5 set, a square bracket is the curly one. */
  #isNested(row: number): boolean {
    return (this.#first(row) | 0x20) === OPEN_OBJECT;
  }

  #mayHaveMarks(row: number): boolean {
    const first = this.#first(row);
    if (first === 0x2d || isDigit(first)) return !isDigit(this.bytes[this.spans[2 * this.entryOf(row) + 1] - 1]);
    return first === NOTATION_PREFIX || this.#isNested(row);
  }
}
