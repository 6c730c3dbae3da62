import { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { SoharaError } from "../../core/errors.ts";
import { concat, gather } from "../../core/gather.ts";
import { checkMemory, type MemoryLimits } from "../../core/key_table.ts";
import { countedLineage } from "../../core/lineage.ts";
import type { Operator, Output, Report } from "../../core/step.ts";
import { objectsOf } from "../../expr/rows.ts";
import { pack } from "../../formats/packed.ts";
import { keyColumns, type KeyNames } from "./key_fields.ts";
import { RowStore } from "./row_store.ts";
import { TableIndex } from "./table_index.ts";

/** What is done with the two sides once the right one is whole. */
export interface Pairing {
  /** Whether `rest` is to be called. */
  keepsRest: boolean;
  /** May put another table in the place of the right side before it is indexed. */
  arrange?(table: Batch, report: Report): Batch;
  /** The result for left records. It calls `matched` with each right row that it uses. */
  pair(left: Batch, index: TableIndex, matched: (row: number) => void, report: Report): Iterable<Batch>;
  /** The result for right records that nothing matched. */
  rest(right: Batch, report: Report): Batch;
}

export interface TwoSidedOptions extends MemoryLimits {
  with: string;
  on: KeyNames;
}

/** The most rows of a batch that is put together here. */
export const BATCH_ROWS = 16_384;
/** Offsets into one part of the table are 31-bit. */
const TABLE_PART_BYTES = 2 ** 28;

/**
 * Keeps the right side as a table and streams the left side past it. Left records that come before the table is whole
 * wait on disk, as the two sides may be branches of one source.
 */
export class TwoSided implements Operator {
  readonly #right: RowStore;
  readonly #waiting: RowStore;
  #rightCount = 0;
  #isRightWhole = false;
  #hasHadLeft = false;
  #index?: TableIndex;
  #isMatched = new Uint8Array();

  constructor(readonly options: TwoSidedOptions, readonly pairing: Pairing, readonly context: StepContext) {
    this.#right = new RowStore(context, "right");
    this.#waiting = new RowStore(context, "waiting");
  }

  async process(given: Batch, out: Output, from: string): Promise<void> {
    const batch = objectsOf(given, out);
    if (from === this.options.with) return this.#addRight(batch, out);
    this.#hasHadLeft = true;
    if (this.#isRightWhole) return await this.#pair(batch, out);
    keyColumns(batch, this.options.on.left, out);
    this.#waiting.add(pack(batch));
  }

  async inputEnded(from: string, out: Output): Promise<void> {
    if (from !== this.options.with) return;
    this.#isRightWhole = true;
    await this.#release(out);
  }

  isHolding(): boolean {
    return this.#waiting.byteSize > 0 || (this.pairing.keepsRest && this.#rightCount > 0);
  }

  async end(out: Output): Promise<void> {
    if (this.context.host.mode === "run") await this.#emitRest(out);
    this.#forgetRight();
  }

  /** A right side that has ended, such as a file, serves every event. Any other is part of the event. */
  async endEvent(out: Output): Promise<void> {
    await this.#release(out);
    if (this.#hasHadLeft || !this.#isRightWhole) await this.#emitRest(out);
    this.#hasHadLeft = false;
    if (!this.#isRightWhole) this.#forgetRight();
  }

  close(): void {
    this.#right.close();
    this.#waiting.close();
  }

  #addRight(batch: Batch, out: Output): void {
    try {
      keyColumns(batch, this.options.on.right, out);
    } catch (error) {
      throw error instanceof SoharaError ? new SoharaError(`in \`with\`, ${error.message}`) : error;
    }
    this.#right.add(pack(batch));
    this.#rightCount += batch.size;
    checkMemory(this.options, this.#rightCount, this.#right.byteSize, "or put the smaller input under `with`");
  }

  async #indexed(out: Output): Promise<TableIndex> {
    if (this.#index) return this.#index;
    const parts = await Array.fromAsync(this.#right.batches(TABLE_PART_BYTES));
    const whole = parts.length > 0 ? concat(parts) : Batch.of([], countedLineage(this.options.with, 0, 0));
    const table = this.pairing.arrange?.(whole, out) ?? whole;
    this.#isMatched = new Uint8Array(table.size);
    return this.#index = new TableIndex(table, keyColumns(table, this.options.on.right, out));
  }

  async #release(out: Output): Promise<void> {
    for await (const batch of this.#waiting.drain()) await this.#pair(batch, out);
  }

  async #pair(left: Batch, out: Output): Promise<void> {
    const index = await this.#indexed(out);
    const matched = (row: number) => void (this.#isMatched[row] = 1);
    for (const batch of this.pairing.pair(left, index, matched, out)) await out.emit(batch);
  }

  async #emitRest(out: Output): Promise<void> {
    if (!this.pairing.keepsRest) return;
    const rest = (await this.#indexed(out)).table.where((row) => !this.#isMatched[row]);
    this.#isMatched.fill(0);
    for (let start = 0; start === 0 || start < rest.size; start += BATCH_ROWS) {
      await out.emit(this.pairing.rest(gather([rest], rest.rows.slice(start, start + BATCH_ROWS)), out));
    }
  }

  #forgetRight(): void {
    this.#right.clear();
    this.#rightCount = 0;
    this.#index = undefined;
  }
}
