import { ByteWriter } from "../bytes/bytes.ts";
import { kernels } from "../kernels/built/doubles.ts";
import { CONSTANTS } from "../kernels/constants.ts";
import { addressOf, type KernelArena, withScratch } from "../kernels/memory.ts";
import { cellKind, type Cells, cellsByPart, Kind, type Spelling, writeCells } from "./cells.ts";
import { equals } from "./compare.ts";
import { toText, writeJson } from "./json_write.ts";
import { writeKey } from "./key.ts";
import { isText } from "./notation.ts";
import { doubleOf, isNumeric, Respelt } from "./number.ts";
import { firstRows } from "./rows.ts";
import { Shape, ShapeList } from "./shape.ts";
import type { Value } from "./value.ts";

/** Text to compare cells with, ready in both forms. `view` is padded. */
export interface Needle {
  text: string;
  view: DataView;
  length: number;
  /** It holds no quote, backslash or control character, so every format spells it with just these bytes. */
  isPlain: boolean;
}

/** What a source knows of a column without reading it. Bounds may be loose, but never wrong. */
export interface Bounds {
  mayHaveNulls: boolean;
  /** The value of every row, where that is known. It counts in place of `range`. */
  only?: Value;
  /**
   * All other values are numbers, times in ISO 8601, or plain strings in the order of their code points, and lie from
   * `min` to `max`. It is left out if there are none.
   */
  range?: { kind: "number" | "time" | "text"; min: Value; max: Value };
}

/** The objects in some rows of a column. */
export interface Objects {
  /** `Shape.BARE` stands for any other value. */
  shapes: readonly Shape[];
  /** By row, the index into `shapes`. It may be left out when there is one. */
  shapeOf?: Int32Array;
  /** The same values in those rows, in a form whose `child` is cheap. */
  column: Column;
}

/**
 * One field of a batch, by row. Only `value` must be written; a backing that holds bytes overrides the rest to skip
 * building the value, and must give what these defaults would.
 */
export abstract class Column {
  /** `null` for a row without this field. The result shares no memory with the batch. */
  abstract value(row: number): Value;

  /** The value when double arithmetic and comparison are right for it, else NaN: the caller then asks for `value`. */
  number(row: number): number {
    return doubleOf(this.value(row));
  }

  /** Sets `numbers[row]` to `number(row)` for each of the rows. */
  readNumbers(rows: Int32Array, numbers: Float64Array): void {
    for (let i = 0; i < rows.length; i++) numbers[rows[i]] = this.number(rows[i]);
  }

  isNull(row: number): boolean {
    return this.value(row) === null;
  }

  /** `isNull`, or an empty cell of a table, which is missing whatever type its column has. */
  isMissing(row: number): boolean {
    return this.isNull(row);
  }

  /** Whether the input has the value as a date, and not as text that spells one. The value is in ISO 8601 then. */
  isDate(_row: number): boolean {
    return false;
  }

  /** A condition that these settle reads no value of the column. */
  get bounds(): Bounds | undefined {
    return undefined;
  }

  /** False promises that no value is a `Notated` or a `Respelt`. */
  get mayHaveNotation(): boolean {
    return true;
  }

  isRespelt(row: number): boolean {
    return this.mayHaveNotation && this.value(row) instanceof Respelt;
  }

  /** Whether the value is `==` to this text, which spells no number. */
  isText(row: number, needle: Needle): boolean {
    return equals(this.value(row), needle.text);
  }

  /** The field `name` of the objects in this column. */
  child(name: string): Column {
    return new ChildColumn(this, name);
  }

  /**
   * The names in the objects of these rows, or `undefined` if there are none. An empty object may count as a value that
   * is no object. All rows are below `rowCount`.
   */
  objectShapes(rows: Int32Array, rowCount: number): Objects | undefined {
    const list = new ShapeList(), shapeOf = new Int32Array(rowCount), values = new Array<Value>(rowCount);
    const mayHaveSome = withScratch((scratch) => {
      const cells = this.cells(rows, scratch, "text");
      return rows.some((_, index) => cellKind(cells, index) === Kind.JSON);
    });
    for (const row of mayHaveSome ? rows : []) {
      const value = values[row] = this.value(row);
      shapeOf[row] = list.indexOf(value instanceof Map ? Shape.of([...value.keys()]) : Shape.BARE);
    }
    const { shapes } = list;
    return shapes.some((shape) => shape !== Shape.BARE)
      ? { shapes, shapeOf, column: new ValueColumn(values) }
      : undefined;
  }

  /** The item at a position of the arrays in this column, which counts from the end when negative. */
  item(position: number): Column {
    return new ItemColumn(this, position);
  }

  /**
   * The items of all its arrays as one column, if they can be had without building them. Those of a row lie from
   * `bounds[row]` to the next bound, and a row that holds no array has none.
   */
  items(): { column: Column; bounds: Int32Array } | undefined {
    return undefined;
  }

  /** Writes the value as compact JSON, or with `stored` in the codec's form. */
  writeJson(row: number, out: ByteWriter, stored: boolean): void {
    writeJson(out, this.value(row), stored);
  }

  /** Writes `toText` of the value. */
  writeText(row: number, out: ByteWriter): void {
    const value = this.value(row);
    if (typeof value === "number") out.number(value);
    else out.text(toText(value));
  }

  writeKey(row: number, out: ByteWriter): void {
    writeKey(out, this.value(row));
  }

  /**
   * The cells of these rows, which may repeat and come in any order. They lie in `arena` or in the batch's own memory,
   * and the caller must not write to them.
   */
  cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    return this.completed(arena.uint32(2 * rows.length), firstRows(rows.length), rows, arena, spelling);
  }

  /** Sets the cells that a kernel has left, whose indexes are `rest`. */
  protected completed(cells: Cells, rest: Int32Array, rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    return writeCells(cells, rest, arena, (index, out) => this.writeCell(rows[index], out, spelling));
  }

  /** Writes the bytes of one of the `cells`, and gives its kind. */
  writeCell(row: number, out: ByteWriter, spelling: Spelling): Kind {
    if (spelling === "text") {
      const value = this.value(row);
      if (value === null) return Kind.NULL;
      if (typeof value === "string") out.text(value);
      else this.writeText(row, out);
      return isText(value) ? Kind.TEXT : isNumeric(value) ? Kind.NUMBER : Kind.JSON;
    }
    if (spelling === "key") this.writeKey(row, out);
    else this.writeJson(row, out, spelling === "stored");
    return Kind.JSON;
  }
}

export class ValueColumn extends Column {
  constructor(readonly values: readonly Value[]) {
    super();
  }

  value(row: number): Value {
    return this.values[row] ?? null;
  }
}

/** Computed values, mostly numbers. Where `numbers` has NaN, the value is in `others`. */
export class NumberColumn extends Column {
  constructor(readonly numbers: Float64Array, readonly others: readonly Value[]) {
    super();
  }

  value(row: number): Value {
    const number = this.numbers[row];
    return number === number ? number : this.others[row] ?? null;
  }

  /** False promises that each NaN stands for `null`. */
  get hasOthers(): boolean {
    return this.others.length > 0;
  }

  override number(row: number): number {
    return this.numbers[row];
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const number = this.numbers[row];
    if (number === number) out.number(number);
    else super.writeJson(row, out, stored);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const cells = arena.uint32(2 * rows.length), rest = arena.int32(rows.length);
    const left = kernels.numberCells(
      addressOf(arena.import(this.numbers)),
      addressOf(arena.import(rows)),
      rows.length,
      !this.hasOthers,
      CONSTANTS,
      arena.reserve(32 * rows.length),
      addressOf(cells),
      addressOf(rest),
    );
    return this.completed(cells, rest.subarray(0, left), rows, arena, spelling);
  }
}

export class ConstantColumn extends Column {
  constructor(readonly constant: Value) {
    super();
  }

  value(): Value {
    return this.constant;
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const cells = arena.uint32(2 * rows.length), [address, size] = super.cells(rows.subarray(0, 1), arena, spelling);
    for (let at = 0; at < cells.length; at += 2) {
      cells[at] = address;
      cells[at + 1] = size;
    }
    return cells;
  }
}

export const NULL_COLUMN: Column = new ConstantColumn(null);

/** Values that are worked out only when something asks. `derive` must not fail. */
export class DerivedColumn extends Column {
  constructor(readonly derive: (row: number) => Value) {
    super();
  }

  value(row: number): Value {
    return this.derive(row);
  }
}

class ChildColumn extends Column {
  constructor(readonly parent: Column, readonly name: string) {
    super();
  }

  value(row: number): Value {
    const parent = this.parent.value(row);
    return parent instanceof Map ? parent.get(this.name) ?? null : null;
  }
}

class ItemColumn extends Column {
  constructor(readonly parent: Column, readonly position: number) {
    super();
  }

  value(row: number): Value {
    const parent = this.parent.value(row), { position } = this;
    return (Array.isArray(parent) ? parent.at(position) : parent instanceof Map ? parent.get(`${position}`) : null) ??
      null;
  }
}

/** Row `i` is row `rows[i]` of `columns[parts[i]]`, or of the only column when there are no `parts`. */
export class GatheredColumn extends Column {
  constructor(readonly columns: readonly Column[], readonly rows: Int32Array, readonly parts?: Int32Array) {
    super();
  }

  #at(row: number): Column {
    return this.columns[this.parts ? this.parts[row] : 0];
  }

  value(row: number): Value {
    return this.#at(row).value(this.rows[row]);
  }

  override number(row: number): number {
    return this.#at(row).number(this.rows[row]);
  }

  override isNull(row: number): boolean {
    return this.#at(row).isNull(this.rows[row]);
  }

  override isDate(row: number): boolean {
    return this.#at(row).isDate(this.rows[row]);
  }

  override isMissing(row: number): boolean {
    return this.#at(row).isMissing(this.rows[row]);
  }

  override get mayHaveNotation(): boolean {
    return this.columns.some((column) => column.mayHaveNotation);
  }

  override isRespelt(row: number): boolean {
    return this.#at(row).isRespelt(this.rows[row]);
  }

  override isText(row: number, needle: Needle): boolean {
    return this.#at(row).isText(this.rows[row], needle);
  }

  override child(name: string): Column {
    return new GatheredColumn(this.columns.map((column) => column.child(name)), this.rows, this.parts);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    this.#at(row).writeJson(this.rows[row], out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    this.#at(row).writeText(this.rows[row], out);
  }

  override writeKey(row: number, out: ByteWriter): void {
    this.#at(row).writeKey(this.rows[row], out);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const { columns, parts } = this;
    if (!parts) return columns[0].cells(picked(this.rows, rows, arena), arena, spelling);
    return cellsByPart(rows, parts, arena, {
      many: (part, rows) => columns[part].cells(picked(this.rows, rows, arena), arena, spelling),
      one: (row, out) => this.writeCell(row, out, spelling),
    });
  }
}

function picked(from: Int32Array, indexes: Int32Array, arena: KernelArena): Int32Array {
  const items = arena.int32(indexes.length);
  for (let i = 0; i < items.length; i++) items[i] = from[indexes[i]];
  return items;
}

export function needleOf(text: string): Needle {
  const out = new ByteWriter(3 * text.length);
  out.text(text);
  return { text, view: out.view, length: out.at, isPlain: JSON.stringify(text) === `"${text}"` };
}
