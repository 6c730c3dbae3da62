import type { Output } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { gather } from "../../data/gather.ts";

/**
 * The instances of a keyed step take their parts of a batch one after another. This puts the rows that they pass on back in the
 * batch's order, which is that of time.
 */
export class OrderedOutput {
  readonly output: Output;
  readonly #parts: Batch[] = [];

  constructor(readonly input: Batch, readonly out: Output) {
    this.output = { ...out, emit: (batch, target) => this.#emit(batch, target) };
  }

  async flush(): Promise<void> {
    const parts = this.#parts.splice(0), [first] = parts;
    if (parts.length < 2) return first && await this.out.emit(first);
    const partOf = new Int32Array(this.input.backing.rowCount).fill(-1);
    parts.forEach(({ rows }, number) => rows.forEach((row) => partOf[row] = number));
    const rows = this.input.rows.filter((row) => partOf[row] >= 0);
    const isUnchanged = parts.every(({ backing }) => backing === this.input.backing);
    await this.out.emit(isUnchanged ? this.input.select(rows) : gather(parts, rows, rows.map((row) => partOf[row])));
  }

  /** Other records, such as a window's results, go on at once, and overtake none of their own partition. */
  async #emit(batch: Batch, target?: string): Promise<void> {
    if (batch.lineage === this.input.lineage && target === undefined) return void this.#parts.push(batch);
    await this.flush();
    await this.out.emit(batch, target);
  }
}
