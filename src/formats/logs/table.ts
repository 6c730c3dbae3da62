import { decodeLeniently } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import { countByte } from "../../kernels/search.ts";
import { describeColumns } from "../csv/columns.ts";
import type { CsvColumn } from "../csv/typing.ts";
import type { CellBytes, Spans } from "../fields/cells.ts";
import { CR, type Scan } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { Bounds, Parser } from "./grammar.ts";

export interface TableLayout {
  columns: CsvColumn[];
}

/** The columns of a format whose types are fixed, but for those that the options change. */
export function knownColumns(types: Record<string, CsvColumn["type"]>, options: ReadOptions): CsvColumn[] {
  return describeColumns(Object.keys(types), [], options, false).map((column) =>
    column.isDeclared || options.infer === false ? column : { ...column, type: types[column.name!] }
  );
}

/** For lines that all have the same fields. A cell that is not set is `null`. */
export abstract class TableParser<Layout extends TableLayout = TableLayout> implements Parser<Layout> {
  protected readonly bytes: Uint8Array;
  /** Only the columns that the options gave a type have anything to learn. */
  protected readonly hasKnownTypes: boolean = false;
  readonly #spans: Spans[];
  /** Where the next row's offsets go. */
  #at = 0;
  #hasCr?: boolean;

  constructor(readonly cells: CellBytes, readonly layout: Layout, records: Bounds) {
    this.bytes = cells.chunk.bytes;
    this.#spans = layout.columns.map(() => cells.arena.int32(records.length).fill(0));
  }

  /** Sets the cells of a row, or gives the reason why not. */
  protected abstract read(start: number, end: number, index: number): string | undefined;

  parse(start: number, end: number, index: number): string | undefined {
    const problem = this.read(start, end, index);
    if (problem === undefined) this.#at += 2;
    else for (let column = 0; column < this.#spans.length; column++) this.set(column, 0, -1);
    return problem;
  }

  learn(): { layout: Layout; isTentative: boolean } {
    const { layout } = this;
    const spans = layout.columns.map(({ isDeclared }, index) =>
      isDeclared || !this.hasKnownTypes ? this.#spansOf(index) : undefined
    );
    const { columns, isTentative } = this.cells.infer(layout.columns, spans);
    return { layout: { ...layout, columns }, isTentative };
  }

  backing(): Scan["backing"] {
    const names = this.layout.columns.map(({ name }) => name!), shape = Shape.of(names);
    return {
      rowCount: this.#at / 2,
      shapes: names.length > 0 ? [shape] : [],
      hasFixedColumns: names.length > 0,
      column: (name) => this.column(shape.indexOf(name)),
    };
  }

  protected column(index: number): Column {
    return this.cells.column(this.#spansOf(index), this.layout.columns[index]);
  }

  protected set(column: number, start: number, end: number): void {
    const spans = this.#spans[column];
    spans[this.#at] = start;
    spans[this.#at + 1] = end + 1;
  }

  protected setText(column: number, text: string): void {
    this.set(column, this.cells.add(text), this.cells.end);
  }

  /** For a cell that may have several lines, which then end in LF however the file ends them. */
  protected setLines(column: number, start: number, end: number): void {
    const { chunk, options } = this.cells;
    this.#hasCr ??= !!options.multiline && countByte(chunk.bytes, chunk.start, chunk.end, CR) > 0;
    if (this.#hasCr) this.setText(column, withLf(decodeLeniently(this.bytes, start, end)));
    else this.set(column, start, end);
  }

  #spansOf(column: number): Spans {
    return this.#spans[column].subarray(0, this.#at);
  }
}

export function withLf(text: string): string {
  if (!text.includes("\r")) return text;
  return text.replace(/\r+\n?/g, (ends) => ends.endsWith("\n") ? "\n" : "\n".repeat(ends.length));
}
