import type { Column } from "../../data/column.ts";
import { isDigit } from "../../data/json_read.ts";
import { BACKSLASH, type Chunk, QUOTE } from "../format.ts";
import type { MarkedRows } from "../rows/row_code.ts";
import { mayHoldByte } from "../rows/words.ts";
import type { CsvDialect } from "./dialect.ts";
import { Cells, type CellTest, NotatedCells, NumberCells, TextCells } from "./typed_cells.ts";
import { notationIn } from "./typing.ts";

/** Scanned rows. Each has a mark where each of its fields begins, and then one past its end. */
export class CsvRows implements MarkedRows {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly stride: number;
  #hasBackslash?: boolean;

  /** Without `hasControls`, no unquoted cell holds a quote or a control character. */
  constructor(
    readonly chunk: Chunk,
    readonly marks: Int32Array,
    readonly rowCount: number,
    readonly dialect: CsvDialect,
    readonly hasControls: boolean,
    readonly hasQuotes: boolean,
  ) {
    this.bytes = chunk.bytes;
    this.view = chunk.view;
    this.stride = dialect.columns.length + 1;
  }

  /** Whether an unquoted cell may hold something that JSON must escape. */
  get needsEscapes(): boolean {
    return this.hasControls ||
      (this.#hasBackslash ??= mayHoldByte(this.view, this.chunk.start, this.chunk.end, BACKSLASH));
  }

  /** The quickest column that gives what `Cells` would for these rows. */
  column(index: number): Column {
    const { isSpaced, nulls, columns: { [index]: column } } = this.dialect, { type, notation } = column;
    if (isSpaced || nulls.length > 0) return new Cells(this, index);
    if (type === "date") return new NotatedCells(this, index, isIso);
    if (type === "unknown") return new (this.all(index, () => false) ? TextCells : Cells)(this, index);
    if (type === "string") return notation ? new NotatedCells(this, index, lacksGroup) : new TextCells(this, index);
    const isPlain = type === "number" && !column.isDeclared && column.unfit !== "bare" &&
      (notationIn(column) === "point" || this.all(index, lacksPoint));
    return new (isPlain ? NumberCells : Cells)(this, index);
  }

  /** Whether each cell of a column `passes`. */
  all(index: number, test: CellTest): boolean {
    for (let mark = index; mark < this.rowCount * this.stride; mark += this.stride) {
      if (!this.passes(mark, test)) return false;
    }
    return true;
  }

  /** Whether the cell that begins at this mark is empty or passes the test. */
  passes(mark: number, test: CellTest): boolean {
    const { bytes, marks } = this;
    const quotes = +(bytes[marks[mark]] === QUOTE), start = marks[mark] + quotes, end = marks[mark + 1] - 1 - quotes;
    return start >= end || test(bytes, start, end);
  }
}

const POINT = 0x2e, COMMA = 0x2c, DASH = 0x2d;

const isIso: CellTest = (bytes, start, end) =>
  end - start >= 10 && bytes[start + 4] === DASH && bytes[start + 7] === DASH && isDigit(bytes[start + 5]);

const lacksPoint: CellTest = (bytes, start, end) => {
  while (start < end && bytes[start] !== POINT) start++;
  return start === end;
};

/** No mark stands between a digit and three more, as in `1.234`, in a cell that is short enough to be an amount. */
const lacksGroup: CellTest = (bytes, start, end) => {
  for (let at = end - start > 24 ? end : start + 1; at < end - 3; at++) {
    const isMark = (bytes[at] | POINT ^ COMMA) === POINT;
    if (isMark && isDigit(bytes[at - 1]) && isDigit(bytes[at + 1]) && isDigit(bytes[at + 3])) return false;
  }
  return true;
};
