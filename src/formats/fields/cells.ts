// Formats such as logs and XML find pieces of text in their input. Those are read as CSV's cells are, by its kernels
// and its rules for types.
import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import { withScratch } from "../../kernels/memory.ts";
import { CsvRows } from "../csv/cells.ts";
import type { CsvDialect } from "../csv/dialect.ts";
import { inferTypes, isOpen, tallyOf } from "../csv/inference.ts";
import type { CsvColumn } from "../csv/typing.ts";
import { type Chunk, LF } from "../format.ts";
import type { ReadOptions } from "../options.ts";

/** Two offsets for each cell: its start, and one more than its end. Two zeros stand for `null`. */
export type Spans = Int32Array;

/** A chunk, followed by the cells that it does not spell as they are meant, such as those with escapes. */
export class CellBytes {
  #copy?: ByteWriter;

  constructor(readonly chunk: Chunk, readonly options: ReadOptions, readonly arena: Arena) {}

  /** Where the cell that was last added ends. */
  get end(): number {
    return this.#copy!.at - 1;
  }

  /** Gives where the new cell starts. */
  add(text: string): number {
    const { bytes, end } = this.chunk;
    if (!this.#copy) (this.#copy = new ByteWriter(2 * end + 256, this.arena)).append(bytes.subarray(0, end + 1));
    const start = this.#copy.at;
    this.#copy.text(text);
    this.#copy.byte(LF);
    return start;
  }

  /** No cell may be added after this. */
  column(spans: Spans, column: CsvColumn): Column {
    const copy = this.#copy, dialect = this.#dialect([column]);
    const chunk = copy ? { ...this.chunk, bytes: copy.bytes, view: copy.view, end: copy.at } : this.chunk;
    return new CsvRows(chunk, spans, spans.length / 2, dialect, { mayBeDoubled: false }).column(0);
  }

  /** Gives the columns the types that their cells show. A column whose `spans` are left out keeps its own. */
  infer(columns: CsvColumn[], spans: (Spans | undefined)[]): { columns: CsvColumn[]; isTentative: boolean } {
    const dialect = this.#dialect(columns);
    const tallies = columns.map((column, index) => {
      if (!spans[index] || !isOpen(column, this.options)) return undefined;
      const texts = this.column(spans[index], { name: column.name, type: "string" }), count = spans[index].length / 2;
      return withScratch((scratch) => tallyOf(texts, scratch.import(firstRows(count)), dialect, scratch));
    });
    return inferTypes(dialect, tallies, this.options);
  }

  #dialect(columns: CsvColumn[]): CsvDialect {
    const nulls = this.options.nulls ?? [];
    return { newline: LF, delimiter: LF, quotes: "none", isSpaced: false, isRagged: false, nulls, columns };
  }
}

/** Blocks are cut where records end, and so may be well short of a megabyte. */
const SAMPLE_BYTES = 2 ** 19;

/** Whether an input's types should be taken from this much of it, as it is plenty or no more is at hand. */
export function isSample({ start, end, isLast, isStalled }: Chunk): boolean {
  return isLast || isStalled || end - start >= SAMPLE_BYTES;
}
