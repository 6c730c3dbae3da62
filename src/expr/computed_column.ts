import type { Batch } from "../data/batch.ts";
import type { ByteWriter } from "../bytes/bytes.ts";
import { NumberColumn } from "../data/column.ts";
import { Decimal } from "../data/number.ts";
import { POWERS_OF_TEN } from "../bytes/powers_of_ten.ts";
import type { Value } from "../data/value.ts";

/**
 * Results that are mostly numbers, filled in row by row. Short decimals are kept as numbers too: as objects they would
 * outlive a collection of the young heap, which costs more than calculating them.
 */
export class ComputedColumn extends NumberColumn {
  declare readonly others: Value[];
  /** By row, the nearest double and one more than the scale; 0 where the row has no such decimal. */
  #decimals?: { doubles: Float64Array; scales: Uint8Array };

  constructor(readonly batch: Batch) {
    super(batch.arena.float64(batch.backing.rowCount), []);
  }

  set(row: number, value: Value): void {
    this.numbers[row] = typeof value === "number" ? value : NaN;
    if (typeof value === "number" || value === null) return;
    if (!(value instanceof Decimal && value.isShort)) return void (this.others[row] = value);
    const { arena } = this.batch, { length } = this.numbers;
    const { doubles, scales } = this.#decimals ??= {
      doubles: arena.float64(length),
      scales: arena.bytes(length).fill(0),
    };
    doubles[row] = value.number;
    scales[row] = value.scale + 1;
  }

  override get hasOthers(): boolean {
    return this.#decimals !== undefined || super.hasOthers;
  }

  override value(row: number): Value {
    const scale = this.#scaleAt(row);
    return scale < 0
      ? super.value(row)
      : new Decimal(Math.round(this.#decimals!.doubles[row] * POWERS_OF_TEN[scale]), scale);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (stored || !this.#wroteDecimal(row, out)) super.writeJson(row, out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!this.#wroteDecimal(row, out)) super.writeText(row, out);
  }

  #scaleAt(row: number): number {
    return this.#decimals ? this.#decimals.scales[row] - 1 : -1;
  }

  /** From a millionth on, the double prints as the decimal does, but for the zeros at its end. */
  #wroteDecimal(row: number, out: ByteWriter): boolean {
    const scale = this.#scaleAt(row), start = out.at;
    if (scale < 0 || Math.abs(this.#decimals!.doubles[row]) < 1e-6) return false;
    out.number(this.#decimals!.doubles[row]);
    if (scale === 0) return true;
    let point = start;
    while (point < out.at && out.bytes[point] !== 0x2e) point++;
    if (point === out.at) out.byte(0x2e);
    while (out.at <= point + scale) out.byte(0x30);
    return true;
  }
}
