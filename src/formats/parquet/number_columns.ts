import type { ByteWriter } from "../../bytes/bytes.ts";
import { KEY_END } from "../../data/key.ts";
import { Decimal, numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { INT32, INT64 } from "./metadata.ts";
import { int64At, shortestFloat, wroteDecimal } from "./spelling.ts";
import type { Leaf } from "./types.ts";
import { isNullAt, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

abstract class Numbers extends VectorColumn<Leaf> {
  /** NaN where a double is not the value. */
  protected abstract double(row: number): number;

  override number(row: number): number {
    if (isNullAt(this.vector, row)) return NaN;
    const number = this.double(row);
    return number === number ? number : super.number(row);
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    if (this.vector.nullCount > 0) return super.readNumbers(rows, numbers);
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i], number = this.double(row);
      numbers[row] = number === number ? number : this.number(row);
    }
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (!this.#wrote(row, out)) super.writeJson(row, out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!this.#wrote(row, out)) super.writeText(row, out);
  }

  override writeKey(row: number, out: ByteWriter): void {
    if (this.#wrote(row, out)) out.byte(KEY_END);
    else super.writeKey(row, out);
  }

  #wrote(row: number, out: ByteWriter): boolean {
    const number = isNullAt(this.vector, row) ? NaN : this.double(row);
    if (number === number) out.number(number);
    return number === number;
  }
}

export class Integers extends Numbers {
  constructor(type: Leaf, vector: Vector, readonly isSigned: boolean) {
    super(type, vector);
  }

  protected double(row: number): number {
    if (this.width === 4) return this.isSigned ? this.view.getInt32(4 * row, true) : this.view.getUint32(4 * row, true);
    const number = int64At(this.view, 8 * row);
    return Math.abs(number) < 2 ** 53 && (this.isSigned || number >= 0) ? number : NaN;
  }

  protected present(row: number): Value {
    const number = this.double(row);
    if (number === number) return number;
    const { view } = this;
    return numberFromJson(String(this.isSigned ? view.getBigInt64(8 * row, true) : view.getBigUint64(8 * row, true)));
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

  protected present(row: number): Value {
    const number = this.double(row);
    return number === number ? number : null;
  }

  override isNull(row: number): boolean {
    return this.value(row) === null;
  }
}

export class Decimals extends VectorColumn<Leaf> {
  constructor(type: Leaf, vector: Vector, readonly scale: number) {
    super(type, vector);
  }

  override number(): number {
    return NaN;
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!this.#wrote(row, out)) super.writeText(row, out);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (stored || !this.#wrote(row, out)) super.writeJson(row, out, stored);
  }

  #wrote(row: number, out: ByteWriter): boolean {
    const { view, type: { physical } } = this;
    if (isNullAt(this.vector, row) || physical > INT64) return false;
    return wroteDecimal(physical === INT32 ? view.getInt32(4 * row, true) : int64At(view, 8 * row), this.scale, out);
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
}
