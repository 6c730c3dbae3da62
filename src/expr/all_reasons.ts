import type { Batch } from "../data/batch.ts";
import type { Report } from "../contracts/output.ts";
import { RecordError } from "../util/errors.ts";
import { rowsOutside } from "./rows.ts";

/** Gathers what several checks find wrong with the rows of a batch, so that each row fails once, with all its reasons. */
export class AllReasons implements Report {
  readonly #errors = new Map<number, RecordError>();

  constructor(readonly input: Batch, readonly report: Report) {}

  fail(_batch: Batch, row: number, error: RecordError): void {
    const earlier = this.#errors.get(row);
    if (!earlier) return void this.#errors.set(row, error);
    const reasons = [...earlier.reasons ?? [earlier.message], error.message];
    this.#errors.set(row, Object.assign(new RecordError(reasons.join("; ")), { reasons }));
  }

  filtered(count: number): void {
    this.report.filtered(count);
  }

  read(field: string, wasPresent: boolean): void {
    this.report.read(field, wasPresent);
  }

  /** Reports the failed rows as they were in the input, and gives the result without them. */
  settle(result: Batch): Batch {
    const failed = Int32Array.from(this.#errors.keys()).sort();
    for (const row of failed) this.report.fail(this.input, row, this.#errors.get(row)!);
    return rowsOutside(result, failed);
  }
}
