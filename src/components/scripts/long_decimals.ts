import { Batch } from "../../data/batch.ts";
import { fitsDouble, isNumeric, type Numeric, toDouble } from "../../data/number.ts";
import { isLong, visit } from "../../data/restore.ts";
import type { Value } from "../../data/value.ts";

/** A source makes any number of queries in its one call, so the oldest numbers are forgotten. */
const MOST_NUMBERS = 100_000;

/** Numbers with more digits than a double, which get them back where a script passes them on to or from a query. */
export class LongDecimals {
  /** By their double. It is null if that is itself among the numbers or several round to it, as any could be meant. */
  readonly #known = new Map<number, Numeric | null>();
  #hasAny = false;

  note(value: Value): void {
    const known = this.#known;
    visit(value, [], (item) => {
      if (!isNumeric(item) || isLong(item)) return;
      const double = toDouble(item), isLongDecimal = !fitsDouble(item);
      this.#hasAny ||= isLongDecimal;
      known.set(
        double,
        isLongDecimal && (!known.has(double) || String(known.get(double)) === String(item)) ? item : null,
      );
    });
    if (known.size <= 2 * MOST_NUMBERS) return;
    for (const double of known.keys().take(known.size - MOST_NUMBERS)) known.delete(double);
  }

  restore(value: Value): Value {
    if (!this.#hasAny) return value;
    if (Array.isArray(value)) return value.map((item) => this.restore(item));
    if (value instanceof Map) return new Map(Array.from(value, ([name, item]) => [name, this.restore(item)]));
    return isNumeric(value) && fitsDouble(value) ? this.#known.get(toDouble(value)) ?? value : value;
  }

  restoreAll(batch: Batch): Batch {
    if (!this.#hasAny) return batch;
    const records = new Array<Value>(batch.backing.rowCount).fill(null);
    for (const row of batch.rows) records[row] = this.restore(batch.record(row));
    return Batch.of(records, batch.lineage).select(batch.rows);
  }
}
