// Lets the JSON reader index records in the codec's stored form, whose decimals end in a mark that JSON has not. The
// marks are blanked in a copy, and the columns that had some take their values from the original.

import type { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { Column, NULL_COLUMN, type Objects } from "../../data/column.ts";
import { isDigit, JsonReader } from "../../data/json_read.ts";
import { DECIMAL_SUFFIX } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import { BACKSLASH, LF, QUOTE, type Scan } from "../format.ts";
import { JsonCells } from "./cells.ts";

const SPACE = 0x20, MINUS = 0x2d, POINT = 0x2e, LETTER_E = 0x65, PLUS = 0x2b;

/** The marks of some lines, and a copy of those without them. */
export class DecimalMarks {
  readonly blanked: Uint8Array;
  readonly #reader: JsonReader;
  readonly #places: number[] = [];

  constructor(bytes: Uint8Array, end: number) {
    this.blanked = bytes.slice();
    this.#reader = new JsonReader(bytes, end, true);
    for (let at = 0; at < end; at++) {
      if (bytes[at] === QUOTE) {
        while (++at < end && bytes[at] !== QUOTE && bytes[at] !== LF) if (bytes[at] === BACKSLASH) at++;
      } else if (bytes[at] === DECIMAL_SUFFIX && endsPlainNumber(bytes, at)) {
        this.blanked[at] = SPACE;
        this.#places.push(at);
      }
    }
  }

  /** `backing` is that of the blanked copy. */
  restore(backing: Scan["backing"]): Scan["backing"] {
    if (this.#places.length === 0) return backing;
    const whole = this.restored(backing.whole!, backing.rowCount)!;
    return { ...backing, whole, column: (name) => whole.child(name) };
  }

  /** The column with its decimals, or `undefined` if it does not say where its values lie. */
  restored(plain: Column, rowCount: number): Column | undefined {
    if (!(plain instanceof JsonCells)) return plain === NULL_COLUMN ? plain : undefined;
    const places = this.#places;
    for (let row = 0, next = 0; row < rowCount; row++) {
      const start = plain.startOf(row), end = plain.endOf(row);
      if (start === end) continue;
      while (places[next] < start) next++;
      if (places[next] <= end) return new DecimalCells(plain, this, rowCount);
    }
    return plain;
  }

  valueAt(start: number): Value {
    this.#reader.at = start;
    return this.#reader.value();
  }
}

/** The codec writes no exponent, and reading one may fail, which `Column.value` must not. */
function endsPlainNumber(bytes: Uint8Array, end: number): boolean {
  let at = end - 1;
  while (isDigit(bytes[at]) || bytes[at] === POINT || bytes[at] === MINUS) at--;
  return isDigit(bytes[end - 1]) && (bytes[at] | 0x20) !== LETTER_E && bytes[at] !== PLUS;
}

/** Values that are decimals or hold some. As JSON and as text they are spelt as they are without the marks. */
class DecimalCells extends Column {
  readonly #children = new Map<string, Column>();

  constructor(readonly plain: JsonCells, readonly marks: DecimalMarks, readonly rowCount: number) {
    super();
  }

  value(row: number): Value {
    return this.plain.isNull(row) ? null : this.marks.valueAt(this.plain.startOf(row));
  }

  override isNull(row: number): boolean {
    return this.plain.isNull(row);
  }

  override get mayHaveNotation(): boolean {
    return false;
  }

  override child(name: string): Column {
    return this.#children.getOrInsertComputed(
      name,
      () => this.marks.restored(this.plain.child(name), this.rowCount) ?? super.child(name),
    );
  }

  override objectShapes(rows: Int32Array, rowCount: number): Objects | undefined {
    const found = this.plain.objectShapes(rows, rowCount);
    return found && { ...found, column: this };
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (stored) super.writeJson(row, out, stored);
    else this.plain.writeJson(row, out, stored);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const isPlain = spelling === "json" || spelling === "text";
    return isPlain ? this.plain.cells(rows, arena, spelling) : super.cells(rows, arena, spelling);
  }
}
