import type { CellBytes } from "../fields/cells.ts";
import type { Chunk, Scan, Skipped } from "../format.ts";
import type { ReadOptions } from "../options.ts";

/** Two offsets for each line or record: its start, and its end without the line end. */
export type Bounds = number[];

/** What one kind of line looks like. `Layout` is what its head shows of an input, as plain JSON. */
export interface Grammar<Layout> {
  /** What the first line of a record matches under `multiline: true`. By default it is a line that fits. */
  firstLine?(options: ReadOptions): string | undefined;
  /** Whether a line that matches `firstLine` goes on with a record all the same, by the lines before it. */
  goesOn?(lines: string[], index: number): boolean;
  /**
   * The layout as far as it is known before any line is parsed. `taken` counts the lines that are no records. Options
   * that don't suit the format give a `SoharaError`.
   */
  layOut(chunk: Chunk, lines: Bounds, options: ReadOptions): { layout: Layout; taken?: number; skipped?: Skipped[] };
  parser(cells: CellBytes, layout: Layout, records: Bounds): Parser<Layout>;
}

/** A line that is no record and no fault, such as a header that is repeated. */
export const NO_RECORD = "";

/** Makes rows of the records in one chunk. */
export interface Parser<Layout> {
  /** Adds a row, or else gives the reason why not. `index` counts the records. */
  parse(start: number, end: number, index: number): string | undefined;
  /** The layout with the types that the rows show. */
  learn(): { layout: Layout; isTentative: boolean };
  backing(): Scan["backing"];
}
