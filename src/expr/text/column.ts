import type { Batch } from "../../data/batch.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Cells } from "../../data/cells.ts";
import { kernels } from "../../kernels/built/texts.ts";
import { addressOf, fillInside, isInside, type KernelArena } from "../../kernels/memory.ts";
import { Column } from "../../data/column.ts";
import { wrotePlainJsonText } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { drop, NONE, stack } from "./stack.ts";

const EXPECTED_LENGTH = 32;

/** Computed texts, which stay UTF-8 unless a value is asked for. */
export class TextColumn extends Column {
  readonly texts: ByteWriter;
  /** The start and the end of each row's text, or `NONE` twice. */
  readonly offsets: Int32Array;

  constructor({ backing: { rowCount }, size, arena }: Batch) {
    super();
    this.texts = new ByteWriter(size * EXPECTED_LENGTH, arena);
    this.offsets = arena.int32(2 * rowCount);
    if (isInside(this.offsets)) fillInside(this.offsets, 0xff);
    else this.offsets.fill(NONE);
  }

  /** Moves the last text of the stack into a row. */
  take(row: number, start: number): void {
    if (start === NONE) return;
    this.offsets[2 * row] = this.texts.at;
    this.texts.copyBytes(stack.view, start, stack.at);
    this.offsets[2 * row + 1] = this.texts.at;
    drop(start);
  }

  value(row: number): Value {
    return this.isNull(row) ? null : decodeText(this.texts.bytes, this.offsets[2 * row], this.offsets[2 * row + 1]);
  }

  override number(): number {
    return NaN;
  }

  override isNull(row: number): boolean {
    return this.offsets[2 * row] === NONE;
  }

  override writeText(row: number, out: ByteWriter): void {
    out.copyBytes(this.texts.view, this.offsets[2 * row], this.offsets[2 * row + 1]);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const start = this.offsets[2 * row], end = this.offsets[2 * row + 1];
    if (start === NONE || !wrotePlainJsonText(out, this.texts.bytes, start, end)) super.writeJson(row, out, stored);
  }

  override cells(rows: Int32Array, arena: KernelArena): Cells {
    const cells = arena.uint32(2 * rows.length), [texts, offsets] = [this.texts.written(), this.offsets];
    kernels.textCells(
      addressOf(arena.import(texts)),
      addressOf(arena.import(offsets)),
      addressOf(arena.importOnce(rows)),
      rows.length,
      addressOf(cells),
    );
    return cells;
  }

  override get mayHaveNotation(): boolean {
    return false;
  }
}
