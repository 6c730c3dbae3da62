import { type Arena, heap } from "../bytes/arena.ts";
import type { ByteWriter } from "../bytes/bytes.ts";
import type { KernelArena } from "../kernels/memory.ts";
import { type Cells, cellsByPart, type Spelling } from "./cells.ts";
import { Column, GatheredColumn, type Needle, needleOf, NULL_COLUMN, NumberColumn, ValueColumn } from "./column.ts";
import { SoharaError } from "../util/errors.ts";
import type { Lineage } from "./lineage.ts";
import { jsonRowCells, objectRow } from "./row_writer.ts";
import { firstRows } from "./rows.ts";
import { Shape, ShapeList, someHas } from "./shape.ts";
import { didYouMean, looseName } from "../util/suggest.ts";
import type { Fields, Value } from "./value.ts";

export { firstRows };

/** Where a step may make any number of records, the most that it puts in one batch. */
export const BATCH_ROWS = 16_384;

/** Each of more shapes than this has too few rows to warm up code of its own, so their records are best kept whole. */
export const FEW_SHAPES = 8;

/** What a format supplies: rows numbered from 0, which a batch selects from. */
export interface Backing {
  readonly rowCount: number;
  readonly shapes: readonly Shape[];
  /** Each row's index into `shapes`; left out when there is one shape. */
  readonly shapeOf?: Int32Array;
  /** The columns are declared, as by a CSV header, so a name outside them is a mistake and not a missing value. */
  readonly hasFixedColumns: boolean;
  /** Called at most once per name, and only for names in `shapes`. */
  column(name: string): Column;
  /** Whole records, where the backing has them. It is required for rows of `Shape.BARE`. */
  readonly whole?: Column;
  /** A field has been set or removed, so `whole` is right only for bare rows. */
  readonly isEdited?: boolean;
  /** For rows of CSV, which are cheapest to keep as their text. Like `whole`, it is wrong once `isEdited`. */
  readonly csv?: { dialect: unknown; texts(rows: Int32Array, arena: KernelArena): Cells };
  /** Where parsing numbers is costly: the columns that have been read for every row. */
  readonly numbers?: Map<Column, Float64Array>;
  readonly lineage: Lineage;
  readonly arena: Arena;
}

/**
 * Records in columns. A batch is immutable: a filter narrows `rows`, a map lays a column over the others, and the
 * bytes underneath are decoded only where a column is asked for a value.
 *
 * A "row" in every signature is an entry of `rows`, not an index into it.
 */
export class Batch {
  readonly #columns: Map<string, Column>;

  /** `rows` ascends. */
  constructor(
    readonly backing: Backing,
    readonly rows: Int32Array = firstRows(backing.rowCount),
    columns: Map<string, Column> = new Map(),
  ) {
    this.#columns = columns;
  }

  /** A batch of finished values. */
  static of(records: readonly Value[], lineage: Lineage): Batch {
    const list = new ShapeList();
    const shapeOf = new Int32Array(records.length);
    let shape = Shape.BARE;
    records.forEach((record, row) => {
      shape = record instanceof Map ? shapeOfFields(record, shape) : Shape.BARE;
      shapeOf[row] = list.indexOf(shape);
    });
    const whole = new ValueColumn(records);
    return new Batch({
      rowCount: records.length,
      shapes: list.shapes,
      shapeOf: list.shapes.length > 1 ? shapeOf : undefined,
      hasFixedColumns: false,
      column: (name) => whole.child(name),
      whole,
      lineage,
      arena: heap,
    });
  }

  /** A table: every row has every column. */
  static table(columns: ReadonlyMap<string, Column>, rowCount: number, lineage: Lineage, arena = heap): Batch {
    const shapes = [Shape.of([...columns.keys()])];
    const column = (name: string) => columns.get(name)!;
    return new Batch({ rowCount, shapes, hasFixedColumns: true, column, lineage, arena });
  }

  get size(): number {
    return this.rows.length;
  }

  get lineage(): Lineage {
    return this.backing.lineage;
  }

  get arena(): Arena {
    return this.backing.arena;
  }

  shape(row: number): Shape {
    const { shapes, shapeOf } = this.backing;
    return shapes[shapeOf ? shapeOf[row] : 0];
  }

  /** Whether any row of the backing has this field. */
  has(name: string): boolean {
    return someHas(this.backing.shapes, name);
  }

  /** The field of exactly this name; all `null` if there is none. */
  column(name: string): Column {
    let column = this.#columns.get(name);
    if (!column) this.#columns.set(name, column = this.has(name) ? this.backing.column(name) : NULL_COLUMN);
    return column;
  }

  /** `column.number` by row, for this batch's rows. One loop over a column is far faster than a call per row. */
  numbers(column: Column): Float64Array {
    if (column instanceof NumberColumn) return column.numbers;
    const known = this.backing.numbers?.get(column);
    if (known) return known;
    const numbers = this.arena.float64(this.backing.rowCount);
    column.readNumbers(this.rows, numbers);
    if (this.size === numbers.length) this.backing.numbers?.set(column, numbers);
    return numbers;
  }

  /** The field that a name written in a flow means: among fixed columns, the only one with its `looseName`. */
  match(name: string): string {
    if (!this.backing.hasFixedColumns || this.has(name)) return name;
    const loose = looseName(name), matches = this.backing.shapes[0].names.filter((each) => looseName(each) === loose);
    return matches.length === 1 ? matches[0] : name;
  }

  /** `match` for a field that is to be read, which ends the run if the columns are fixed and it is not among them. */
  resolve(name: string): string {
    const matched = this.match(name);
    if (!this.backing.hasFixedColumns || this.has(matched)) return matched;
    const { names } = this.backing.shapes[0];
    const listed = names.slice(0, 30).join(", ") + (names.length > 30 ? ", …" : "");
    const hint = names.length ? `${didYouMean(name, names)} The columns are: ${listed}` : "";
    const fix = listed === "line"
      ? ". To take lines apart, name their format, as in `--from access`, or set a `pattern`"
      : "";
    throw new SoharaError(`there is no column ${JSON.stringify(name)}.${hint}${fix}`);
  }

  /** The whole record, sharing no memory with the batch. */
  record(row: number): Value {
    const { whole, isEdited } = this.backing;
    const shape = this.shape(row);
    if (whole && (!isEdited || shape === Shape.BARE)) return whole.value(row);
    const fields: Fields = new Map();
    for (const name of shape.names) fields.set(name, this.column(name).value(row));
    return fields;
  }

  records(): Value[] {
    return Array.from(this.rows, (row) => this.record(row));
  }

  /** The whole records as a column. */
  whole(): Column {
    return this.backing.whole && !this.backing.isEdited ? this.backing.whole : new RecordColumn(this);
  }

  /** `rows` is an ascending subset of this batch's rows. */
  select(rows: Int32Array): Batch {
    return rows.length === this.size ? this : new Batch(this.backing, rows, this.#columns);
  }

  where(keep: (row: number) => boolean): Batch {
    // A typed array's own `filter` takes several times as long.
    const { rows } = this, kept = new Int32Array(rows.length);
    let count = 0;
    for (let i = 0; i < rows.length; i++) if (keep(rows[i])) kept[count++] = rows[i];
    return this.select(kept.subarray(0, count));
  }

  /** By index into `rows`. */
  slice(start: number, end?: number): Batch {
    return this.select(this.rows.subarray(start, end));
  }

  /** Sets the field in its place, or adds it at the end. Bare rows stay as they are. */
  with(name: string, column: Column): Batch {
    const edited = this.#edited((shape) => shape.with(name), (each) => each === name ? column : this.column(each));
    const { shapes, whole, isEdited } = this.backing;
    if (shapes.length <= FEW_SHAPES || !whole || isEdited || shapes.includes(Shape.BARE) || this.has(name)) {
      return edited;
    }
    const extended = new ExtendedColumn(edited, whole, name);
    return new Batch({ ...edited.backing, whole: extended, isEdited: false }, this.rows);
  }

  without(name: string): Batch {
    return this.#edited((shape) => shape.without(name), (each) => this.column(each));
  }

  /** Rows that have `from` get it as `to`, in the same place, and lose any `to` they had. */
  renamed(from: string, to: string): Batch {
    let column = this.column(from);
    if (this.has(to) && !this.backing.shapes.every((shape) => shape.has(from))) {
      const all = firstRows(this.backing.rowCount);
      column = new GatheredColumn([this.column(to), column], all, all.map((row) => Number(this.shape(row).has(from))));
    }
    return this.#edited((shape) => shape.renamed(from, to), (each) => each === to ? column : this.column(each));
  }

  /** The same rows with exactly these columns. */
  project(columns: ReadonlyMap<string, Column>): Batch {
    return Batch.table(columns, this.backing.rowCount, this.lineage, this.arena).select(this.rows);
  }

  withLineage(lineage: Lineage): Batch {
    return new Batch({ ...this.backing, lineage }, this.rows, this.#columns);
  }

  #edited(reshape: (shape: Shape) => Shape, column: (name: string) => Column): Batch {
    return new Batch({ ...this.backing, shapes: this.backing.shapes.map(reshape), column, isEdited: true }, this.rows);
  }
}

interface Member {
  label: Needle;
  column: Column;
}

class RecordColumn extends Column {
  /** A batch may have as many shapes as rows, so they share what is needed to write a name. */
  readonly #byName = new Map<string, Member>();
  readonly #byShape = new Map<Shape, Member[]>();
  readonly #membersOf = ({ names }: Shape) => names.map((name) => this.member(name));

  constructor(readonly batch: Batch) {
    super();
  }

  value(row: number): Value {
    return this.batch.record(row);
  }

  override child(name: string): Column {
    return this.batch.column(name);
  }

  protected member(name: string): Member {
    const make = () => ({ label: needleOf(`${JSON.stringify(name)}:`), column: this.batch.column(name) });
    return this.#byName.getOrInsertComputed(name, make);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const { batch } = this, shape = batch.shape(row);
    if (shape === Shape.BARE) return batch.backing.whole!.writeJson(row, out, stored);
    const members = this.#byShape.getOrInsertComputed(shape, this.#membersOf);
    if (members.length === 0) out.byte(0x7b);
    for (let i = 0; i < members.length; i++) {
      const { label, column } = members[i];
      out.byte(i === 0 ? 0x7b : 0x2c);
      out.copyText(label.view, 0, label.length);
      column.writeJson(row, out, stored);
    }
    out.byte(0x7d);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    if (spelling === "text" || spelling === "key" || rows.length === 0) return super.cells(rows, arena, spelling);
    const { batch } = this, { shapes, shapeOf } = batch.backing;
    const many = (shape: number, rows: Int32Array) => {
      const { names } = shapes[shape], cellsOf = (name: string) => batch.column(name).cells(rows, arena, spelling);
      if (names.length > 0) return jsonRowCells(objectRow(names, cellsOf), rows.length, arena);
      return super.cells(rows, arena, spelling);
    };
    if (!shapeOf) return many(0, rows);
    return cellsByPart(rows, shapeOf, arena, { many, one: (row, out) => this.writeCell(row, out, spelling) });
  }
}

/** Objects with one more field, which are written without being taken apart. */
class ExtendedColumn extends RecordColumn {
  readonly #added: Member;

  constructor(batch: Batch, readonly objects: Column, name: string) {
    super(batch);
    this.#added = this.member(name);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const start = out.at;
    this.objects.writeJson(row, out, stored);
    // Its closing brace gives way to a comma, unless it is empty.
    if (--out.at > start + 1) out.byte(0x2c);
    out.copyText(this.#added.label.view, 0, this.#added.label.length);
    this.#added.column.writeJson(row, out, stored);
    out.byte(0x7d);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    return Column.prototype.cells.call(this, rows, arena, spelling);
  }
}

function shapeOfFields(fields: Fields, likely: Shape): Shape {
  let index = 0;
  if (likely !== Shape.BARE && likely.names.length === fields.size) {
    for (const name of fields.keys()) if (name === likely.names[index]) index++;
    if (index === fields.size) return likely;
  }
  return Shape.of([...fields.keys()]);
}
