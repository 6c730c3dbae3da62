import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import type { Needle } from "../../data/column.ts";
import { parseJson } from "../../data/json_read.ts";
import type { Value } from "../../data/value.ts";
import { kernels } from "../../kernels/built/parquet_spell.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import { RecordError } from "../../util/errors.ts";
import { sameBytes } from "../rows/words.ts";
import { spellerOf } from "./spelling.ts";
import { type Leaf, meaningOf } from "./types.ts";
import { isNullAt, storedCells } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

export class Texts extends VectorColumn<Leaf> {
  override number(): number {
    return NaN;
  }

  protected present(row: number): Value {
    const { values, offsets } = this.vector;
    return decodeText(values, offsets[row], offsets[row + 1]);
  }

  override isText(row: number, needle: Needle): boolean {
    if (!needle.isPlain) return super.isText(row, needle);
    const { offsets } = this.vector;
    return offsets[row + 1] - offsets[row] === needle.length && !isNullAt(this.vector, row) &&
      sameBytes(this.view, offsets[row], needle.view, needle.length);
  }

  override writeText(row: number, out: ByteWriter): void {
    const { offsets } = this.vector;
    if (offsets[row + 1] > offsets[row]) out.copyText(this.view, offsets[row], offsets[row + 1]);
  }

  protected override kernelCells(rows: Int32Array, arena: KernelArena): Cells {
    return storedCells(this.type, this.vector, rows, arena);
  }
}

const DATE_BYTES = 10, TIMESTAMP_BYTES = 30;
const scratch = new ByteWriter();

/** Times, UUIDs and bytes, which are text in a record. */
export class Spelt extends VectorColumn<Leaf> {
  readonly #spell = spellerOf(this.type);

  override number(): number {
    return NaN;
  }

  protected present(row: number): Value {
    scratch.at = 0;
    this.writeText(row, scratch);
    return decodeText(scratch.bytes, 0, scratch.at);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!isNullAt(this.vector, row)) this.#spell(this.view, this.startOf(row), this.startOf(row + 1), out);
  }

  protected override kernelCells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells | undefined {
    const meaning = meaningOf(this.type), count = rows.length;
    if (meaning.kind === "date") {
      return this.spelt(rows, arena, spelling, DATE_BYTES, (cells, ...out) => kernels.spellDates(cells, count, ...out));
    }
    if (meaning.kind !== "timestamp") return undefined;
    const spell = (cells: number, text: number, rest: number) =>
      kernels.spellTimestamps(cells, count, 10 ** meaning.digits, meaning.isUtc, text, rest);
    return this.spelt(rows, arena, spelling, TIMESTAMP_BYTES, spell);
  }
}

/** No writer checks that such a column holds JSON, so a cell that does not stays text. */
export class JsonTexts extends VectorColumn<Leaf> {
  protected present(row: number): Value {
    const start = this.startOf(row), end = this.startOf(row + 1);
    try {
      return parseJson(this.vector.values.slice(start, end));
    } catch (error) {
      if (error instanceof RecordError) return decodeText(this.vector.values, start, end);
      throw error;
    }
  }

  override isNull(row: number): boolean {
    return this.value(row) === null;
  }
}
