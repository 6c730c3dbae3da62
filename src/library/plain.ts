import { heap } from "../bytes/arena.ts";
import { Batch } from "../data/batch.ts";
import { type Column, ValueColumn } from "../data/column.ts";
import type { Lineage } from "../data/lineage.ts";
import { Shape } from "../data/shape.ts";
import { fromPlain, isLeftOut, toPlain, type Value } from "../data/value.ts";

/** Records as JavaScript callers see them, unless they name a type of their own. */
// deno-lint-ignore no-explicit-any
export type PlainRecord = Record<string, any>;

/**
 * Gathers a caller's records for one batch. Each is converted at once, so the caller may change it afterwards. Those
 * that are like the first go straight into columns, without a `Map` for each.
 */
export class BatchBuilder {
  size = 0;
  #names?: string[];
  #columns: Value[][] = [];
  /** By row, the records that are not in the columns. */
  readonly #others = new Map<number, Value>();

  /** If it throws, the record is left out. */
  add(record: unknown): void {
    if (!this.#addToColumns(record)) this.#others.set(this.size, fromPlain(record));
    this.size++;
  }

  #addToColumns(record: unknown): boolean {
    if (!isPlainObject(record)) return false;
    if (!this.#names) {
      this.#names = Object.keys(record);
      this.#columns = this.#names.map(() => []);
    }
    const names = this.#names, columns = this.#columns, row = this.size;
    let index = 0;
    for (const name in record) {
      const item = record[name];
      if (name !== names[index] || isLeftOut(item)) return false;
      columns[index++][row] = typeof item === "string" ? item : fromPlain(item, 1);
    }
    return index === names.length;
  }

  batch(lineage: Lineage): Batch {
    const names = this.#names ?? [], columns = this.#columns, others = this.#others, rowCount = this.size;
    if (others.size > 0) {
      const recordAt = (_: unknown, row: number) =>
        others.has(row) ? others.get(row)! : new Map(names.map((name, index) => [name, columns[index][row]]));
      return Batch.of(Array.from({ length: rowCount }, recordAt), lineage);
    }
    const shape = Shape.of(names), column = (name: string) => new ValueColumn(columns[shape.indexOf(name)]);
    return new Batch({ rowCount, shapes: [shape], hasFixedColumns: false, column, lineage, arena: heap });
  }
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype &&
    !("toJSON" in value);
}

type Convert = (value: Value) => unknown;
type ObjectMaker = (columns: Column[], row: number, convert: Convert) => unknown;

/** A batch of more shapes than this has too few rows of each to repay compiling. */
const FEW_SHAPES = 8;
const makers = new WeakMap<Shape, ObjectMaker>();

/** An object literal is several times as fast as setting fields by name. Names enter it as JSON strings. */
function compileMaker({ names }: Shape): ObjectMaker {
  const fields = names.map((name, index) => {
    // Only in brackets is `__proto__` an ordinary name.
    const key = name === "__proto__" ? '["__proto__"]' : JSON.stringify(name);
    return `${key}: convert(columns[${index}].value(row))`;
  });
  return new Function("columns", "row", "convert", `return { ${fields.join()} };`) as ObjectMaker;
}

/** Gives the function that makes a row's plain record. `convert` gets each field, or else the whole record. */
export function plainReader(batch: Batch, convert: Convert = toPlain): (row: number) => unknown {
  const { shapes, shapeOf } = batch.backing;
  const readWhole = (row: number) => convert(batch.record(row));
  if (shapes.length > FEW_SHAPES) return readWhole;
  const readers = shapes.map((shape) => {
    if (shape === Shape.BARE) return readWhole;
    const make = makers.getOrInsertComputed(shape, compileMaker),
      columns = shape.names.map((name) => batch.column(name));
    return (row: number) => make(columns, row, convert);
  });
  return shapeOf ? (row) => readers[shapeOf[row]](row) : readers[0];
}

/** Hands over each record of the batch in turn. */
export function eachPlain(batch: Batch, take: (record: unknown) => void): void {
  const read = plainReader(batch), { rows } = batch;
  for (let i = 0; i < rows.length; i++) take(read(rows[i]));
}
