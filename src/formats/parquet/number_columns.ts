import type { Cells, Spelling } from "../../data/cells.ts";
import { NumberColumn } from "../../data/column.ts";
import { Decimal, numberFromJson } from "../../data/number.ts";
import { firstRows } from "../../data/rows.ts";
import type { Value } from "../../data/value.ts";
import { kernels } from "../../kernels/built/parquet_spell.ts";
import { addressOf, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { INT32, INT64 } from "./metadata.ts";
import { int64At, shortestFloat } from "./spelling.ts";
import type { Leaf } from "./types.ts";
import { isNullAt, storedCells, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

/** Integers and floats, most of which a double holds. */
export abstract class Numbers extends VectorColumn<Leaf> {
  /** NaN where a double is not the value. */
  protected abstract double(row: number): number;

  /** `number` for each of the rows, in their order. */
  abstract doubles(rows: Int32Array, arena: KernelArena): Float64Array;

  override number(row: number): number {
    return isNullAt(this.vector, row) ? NaN : this.double(row);
  }

  /** `readNumbers` for rows whose values are at `picks` in this column. */
  readNumbersAt(picks: Int32Array, rows: Int32Array, numbers: Float64Array, scratch: KernelArena): void {
    const doubles = this.doubles(picks, scratch);
    if (rows.length === numbers.length) return numbers.set(doubles);
    for (let i = 0; i < rows.length; i++) numbers[rows[i]] = doubles[i];
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    withScratch((scratch) => this.readNumbersAt(rows, rows, numbers, scratch));
  }

  protected converted(rows: Int32Array, areFloats: boolean, isSigned: boolean, arena: KernelArena): Float64Array {
    const cells = storedCells(this.type, this.vector, rows, arena), doubles = arena.float64(rows.length);
    kernels.readDoubles(addressOf(cells), rows.length, areFloats, isSigned, addressOf(doubles));
    return doubles;
  }
}

/** A sign, 19 digits, a point and a zero ahead of it. */
const NUMBER_BYTES = 22, MAX_KERNEL_SCALE = 18;

export class Integers extends Numbers {
  constructor(type: Leaf, vector: Vector, readonly isSigned: boolean) {
    super(type, vector);
  }

  protected double(row: number): number {
    if (this.width === 4) return this.isSigned ? this.view.getInt32(4 * row, true) : this.view.getUint32(4 * row, true);
    const number = int64At(this.view, 8 * row);
    return Math.abs(number) < 2 ** 53 && (this.isSigned || number >= 0) ? number : NaN;
  }

  doubles(rows: Int32Array, arena: KernelArena): Float64Array {
    return this.converted(rows, false, this.isSigned, arena);
  }

  protected present(row: number): Value {
    const number = this.double(row);
    if (number === number) return number;
    const { view } = this;
    return numberFromJson(String(this.isSigned ? view.getBigInt64(8 * row, true) : view.getBigUint64(8 * row, true)));
  }

  protected override kernelCells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const spell = (cells: number, text: number, rest: number) =>
      kernels.spellDecimals(cells, rows.length, this.isSigned, false, 0, text, rest);
    return this.spelt(rows, arena, spelling, NUMBER_BYTES, spell);
  }
}

/** JSON has no NaN and no infinity, so those are null. */
export class Floats extends Numbers {
  protected double(row: number): number {
    const { view, width } = this;
    const number = width === 8
      ? view.getFloat64(8 * row, true)
      : width === 4
      ? shortestFloat(view.getFloat32(4 * row, true))
      : shortestFloat(view.getFloat16(2 * row, true), Math.f16round);
    return Math.abs(number) < Infinity ? number : NaN;
  }

  doubles(rows: Int32Array, arena: KernelArena): Float64Array {
    if (this.width === 8) return this.converted(rows, true, true, arena);
    const doubles = arena.float64(rows.length);
    for (let i = 0; i < rows.length; i++) doubles[i] = this.number(rows[i]);
    return doubles;
  }

  protected present(row: number): Value {
    const number = this.double(row);
    return number === number ? number : null;
  }

  override isNull(row: number): boolean {
    return this.value(row) === null;
  }

  protected override kernelCells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    return new NumberColumn(this.doubles(rows, arena), []).cells(firstRows(rows.length), arena, spelling);
  }
}

export class Decimals extends VectorColumn<Leaf> {
  constructor(type: Leaf, vector: Vector, readonly scale: number) {
    super(type, vector);
  }

  override number(): number {
    return NaN;
  }

  protected present(row: number): Value {
    const { view, scale, type: { physical } } = this, start = this.startOf(row), end = this.startOf(row + 1);
    if (physical === INT32) return new Decimal(BigInt(view.getInt32(start, true)), scale);
    if (physical === INT64) return new Decimal(view.getBigInt64(start, true), scale);
    let units = 0n, at = start;
    for (; at + 8 <= end; at += 8) units = units << 64n | view.getBigUint64(at);
    for (; at < end; at++) units = units << 8n | BigInt(view.getUint8(at));
    return new Decimal(BigInt.asIntN(8 * (end - start), units), scale);
  }

  /** A key drops a decimal's closing zeros, and its stored form has a suffix. */
  protected override kernelCells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells | undefined {
    if (spelling === "key" || spelling === "stored" || this.scale > MAX_KERNEL_SCALE) return undefined;
    const spell = (cells: number, text: number, rest: number) =>
      kernels.spellDecimals(cells, rows.length, true, this.type.physical > INT64, this.scale, text, rest);
    return this.spelt(rows, arena, spelling, NUMBER_BYTES, spell);
  }
}
