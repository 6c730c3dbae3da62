import type { Cells } from "../../data/cells.ts";
import { type Column, needleOf } from "../../data/column.ts";
import { isDigit } from "../../data/json_read.ts";
import { kernels } from "../../kernels/built/csv_read.ts";
import { kernels as typing } from "../../kernels/built/typing.ts";
import { addressOf, isInside, type KernelArena } from "../../kernels/memory.ts";
import { type Chunk, QUOTE } from "../format.ts";
import type { CsvDialect } from "./dialect.ts";
import { areOfColumnType, MixedField } from "./own_types.ts";
import { type CellTest, CsvField, NotatedField, NumberField, TextField } from "./typed_cells.ts";
import { holdsPlainNumbers, notationIn } from "./typing.ts";

/** What is known of the quotes in some rows. */
export interface Quoting {
  /** By column, 0 if none of its cells is in quotes. */
  isQuoted?: Uint8Array;
  mayBeDoubled: boolean;
}

/** Indexed rows. Each has an offset where each of its fields begins, and then one past its end. */
export class CsvRows {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly stride: number;

  constructor(
    readonly chunk: Chunk,
    readonly offsets: Int32Array,
    readonly rowCount: number,
    readonly dialect: CsvDialect,
    readonly quoting: Quoting,
  ) {
    this.bytes = chunk.bytes;
    this.view = chunk.view;
    this.stride = dialect.columns.length + 1;
  }

  /** Whether kernels should read so many of the rows. Bytes from the heap must first be copied for them. */
  suitsKernels(count: number): boolean {
    return !this.dialect.isSpaced && (isInside(this.bytes) || 16 * count >= this.rowCount);
  }

  /** The text of one field of some rows, or null where a row lacks it or the option `nulls` lists it. */
  texts(index: number, rows: Int32Array, arena: KernelArena): Cells {
    const cells = arena.uint32(2 * rows.length), address = addressOf(cells), quoted = arena.int32(rows.length);
    const count = kernels.fieldCells(
      addressOf(arena.importOnce(this.bytes)),
      addressOf(arena.importOnce(this.offsets)) + 4 * index,
      this.stride,
      addressOf(arena.importOnce(rows)),
      rows.length,
      this.dialect.quotes !== "none" && this.quoting.isQuoted?.[index] !== 0,
      address,
      addressOf(quoted),
    );
    for (let done = 0, room = 32 * count; done < count && this.quoting.mayBeDoubled; room *= 2) {
      const copies = arena.reserve(room);
      done += kernels.undoubleQuotes(address, addressOf(quoted) + 4 * done, count - done, copies, copies + room);
    }
    for (const { view, length } of this.dialect.nulls.map(needleOf)) {
      typing.nullWhere(address, rows.length, addressOf(arena.import(new Uint8Array(view.buffer))), length);
    }
    return cells;
  }

  /** The text of some rows, without their line ends. */
  wholeRows(rows: Int32Array, arena: KernelArena): Cells {
    const cells = arena.uint32(2 * rows.length), { stride } = this;
    const [bytes, offsets, wanted] = [this.bytes, this.offsets, rows].map((array) =>
      addressOf(arena.importOnce(array))
    );
    kernels.rowCells(bytes, offsets, stride, wanted, rows.length, addressOf(cells));
    return cells;
  }

  /** The quickest column that gives what `CsvField` would for these rows. */
  column(index: number): Column {
    const { isSpaced, nulls, columns: { [index]: column } } = this.dialect, { type, notation } = column;
    if (this.dialect.hasOwnTypes && !areOfColumnType(this, index)) return new MixedField(this, index);
    if (isSpaced || nulls.length > 0) return new CsvField(this, index);
    if (type === "date") return new NotatedField(this, index, isIso);
    if (type === "unknown") return new (this.all(index, () => false) ? TextField : CsvField)(this, index);
    if (type === "string") return notation ? new NotatedField(this, index, lacksGroup) : new TextField(this, index);
    const isPlain = holdsPlainNumbers(column) && (notationIn(column) === "point" || this.all(index, lacksPoint));
    return new (isPlain ? NumberField : CsvField)(this, index);
  }

  /** Whether each cell of a column `passes`. */
  all(index: number, test: CellTest): boolean {
    for (let field = index; field < this.rowCount * this.stride; field += this.stride) {
      if (!this.passes(field, test)) return false;
    }
    return true;
  }

  /** Whether the cell that begins at `offsets[field]` is empty or passes the test. */
  passes(field: number, test: CellTest): boolean {
    const { bytes, offsets } = this;
    const quotes = +(bytes[offsets[field]] === QUOTE),
      start = offsets[field] + quotes,
      end = offsets[field + 1] - 1 - quotes;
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
