import { Batch } from "../../data/batch.ts";
import { toText } from "../../data/json_write.ts";
import { isNumeric } from "../../data/number.ts";
import { Shape } from "../../data/shape.ts";
import type { Report } from "../../contracts/output.ts";
import type { Encoder } from "../format.ts";
import type { WriterOptions } from "../format_type.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import { cut, ELLIPSIS, type Extent, GAP, layOut, printable, widthOf } from "./layout.ts";

/** The column of records that are not objects. */
const WHOLE_RECORD = "$";
/** Records that each have fields of their own would otherwise take memory without end. */
const MAX_COLUMNS = 1000;

/**
 * Aligned columns for people. Rows are written as they come, so a later batch may bring more columns or need wider ones.
 * The header is then written again.
 */
export class TableEncoder implements Encoder {
  readonly #columns: OutputColumns;
  readonly #lineWidth?: number;
  readonly #extents: Extent[] = [];
  #widths: number[] = [];

  constructor({ columns, lineWidth }: WriterOptions) {
    this.#columns = new OutputColumns(columns);
    this.#lineWidth = lineWidth;
  }

  encode(given: Batch, report: Report): Uint8Array {
    const records = withWholeRecords(given), added = this.#columns.lacking(records);
    if (added.length > 0) this.#add(added);
    const { batch, columns } = this.#columns.fit(records, report);
    if (batch.size === 0) return new Uint8Array();

    const lineWidth = this.#lineWidth, before = this.#widths;
    this.#measureNames();
    // More columns than this can't show, and more characters of a cell can't either.
    const cells = columns.slice(0, lineWidth && lineWidth / 2).map((column, index) => {
      const extent = this.#extents[index];
      return Array.from(batch.rows, (row) => {
        const value = column.value(row), text = printable(toText(value).slice(0, lineWidth && 8 * lineWidth));
        const kind = isNumeric(value) ? "numberWidth" : "textWidth";
        extent[kind] = Math.max(extent[kind], widthOf(text));
        return text;
      });
    });
    this.#widths = layOut(this.#extents, lineWidth);
    const hasMoved = added.length > 0 || (lineWidth !== undefined && String(before) !== String(this.#widths));
    const lines = Array.from(batch.rows, (_, i) => this.#line((index) => cells[index][i]));
    return encoded(before.length > 0 && hasMoved ? ["", ...this.#header(), ...lines] : lines);
  }

  share(): undefined {}

  adopt(): void {}

  begin(first: Uint8Array): Uint8Array[] {
    return [encoded(this.#header()), first];
  }

  end(isEmpty: boolean): Uint8Array {
    this.#measureNames();
    if (this.#widths.length === 0) this.#widths = layOut(this.#extents, this.#lineWidth);
    return encoded([...isEmpty ? this.#header() : [], ...this.#footer()]);
  }

  /** With too many columns, the table starts afresh with those of the next records. */
  #add(names: string[]): void {
    const all = [...this.#columns.names!, ...names];
    this.#columns.names = all.length > MAX_COLUMNS ? undefined : all;
    if (all.length > MAX_COLUMNS) this.#extents.length = 0;
  }

  #names(): string[] {
    return this.#columns.header?.map(printable) ?? [];
  }

  #measureNames(): void {
    this.#names().forEach((name, index) =>
      this.#extents[index] ??= { nameWidth: widthOf(name), textWidth: 0, numberWidth: 0 }
    );
  }

  #header(): string[] {
    const names = this.#names(), widths = this.#widths;
    return names.length === 0
      ? []
      : [this.#line((index) => names[index]), this.#line((index) => "-".repeat(widths[index]))];
  }

  /** Names the columns for which there was no room. */
  #footer(): string[] {
    const hidden = this.#names().slice(this.#widths.length);
    if (hidden.length === 0) return [];
    const count = hidden.length === 1 ? "1 more column" : `${hidden.length} more columns`;
    return [cut(`${count} (--to jsonl shows all): ${hidden.join(", ")}`, this.#lineWidth!)];
  }

  #line(cellAt: (index: number) => string): string {
    const cells = this.#widths.map((width, index) => {
      const text = this.#lineWidth === undefined ? cellAt(index) : cut(cellAt(index), width);
      const padding = " ".repeat(Math.max(0, width - widthOf(text))), { numberWidth, textWidth } = this.#extents[index];
      return numberWidth > 0 && textWidth === 0 ? padding + text : text + padding;
    });
    if (cells.length < this.#extents.length) cells.push(ELLIPSIS);
    return cells.join(GAP).trimEnd();
  }
}

/** A table shows whatever JSON Lines could, so a record that is no object gets a column of its own. */
function withWholeRecords(batch: Batch): Batch {
  if (!batch.backing.shapes.includes(Shape.BARE)) return batch;
  const records = batch.records().map((record) => record instanceof Map ? record : new Map([[WHOLE_RECORD, record]]));
  return Batch.of(records, (index) => batch.lineage(batch.rows[index]));
}

function encoded(lines: string[]): Uint8Array {
  return new TextEncoder().encode(lines.map((line) => `${line}\n`).join(""));
}
