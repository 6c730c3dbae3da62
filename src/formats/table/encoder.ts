import widthOf from "string-width";
import type { Batch } from "../../data/batch.ts";
import { toText } from "../../data/json_write.ts";
import { isNumeric } from "../../data/number.ts";
import type { Report } from "../../contracts/output.ts";
import type { Encoder } from "../format.ts";
import type { WriteOptions } from "../options.ts";
import { OutputColumns } from "../rows/output_columns.ts";

/** One long cell should not push the columns of every row apart. */
const MAX_PADDED_WIDTH = 60;

/** Aligned columns for people. Each batch may widen them, so rows are written as they come. */
export class TableEncoder implements Encoder {
  readonly #columns: OutputColumns;
  #widths: number[] = [];
  #alignsRight: boolean[] = [];

  constructor(options: WriteOptions) {
    this.#columns = new OutputColumns(options.columns);
  }

  encode(given: Batch, report: Report): Uint8Array {
    const { batch, columns } = this.#columns.fit(given, report);
    const rows = Array.from(batch.rows, (): string[] => []);
    columns.forEach((column, index) => {
      const values = Array.from(batch.rows, (row) => column.value(row));
      this.#alignsRight[index] ??= values.some(isNumeric) &&
        values.every((value) => value === null || isNumeric(value));
      values.forEach((value, row) => rows[row].push(printable(toText(value))));
    });
    if (rows.length > 0) this.#widen([this.#names(), ...rows]);
    return this.#lines(rows);
  }

  share(): undefined {}

  adopt(): void {}

  begin(encoded: Uint8Array): Uint8Array[] {
    return [this.end(true), encoded];
  }

  end(isEmpty: boolean): Uint8Array {
    const names = this.#names();
    if (!isEmpty || names.length === 0) return new Uint8Array();
    this.#widen([names]);
    return this.#lines([names, this.#widths.map((width) => "-".repeat(width))]);
  }

  #names(): string[] {
    return this.#columns.header?.map(printable) ?? [];
  }

  #widen(rows: string[][]): void {
    for (const row of rows) {
      row.forEach((cell, index) => {
        this.#widths[index] = Math.max(this.#widths[index] ?? 0, Math.min(widthOf(cell), MAX_PADDED_WIDTH));
      });
    }
  }

  #lines(rows: string[][]): Uint8Array {
    const lines = rows.map((row) =>
      row.map((cell, index) => {
        const padding = " ".repeat(Math.max(0, this.#widths[index] - widthOf(cell)));
        return this.#alignsRight[index] ? padding + cell : cell + padding;
      }).join("  ").trimEnd() + "\n"
    );
    return new TextEncoder().encode(lines.join(""));
  }
}

/** Control characters would break the line or steer the terminal. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => {
    const escape = JSON.stringify(control).slice(1, -1);
    return escape === control ? `\\x${control.charCodeAt(0).toString(16)}` : escape;
  });
}
