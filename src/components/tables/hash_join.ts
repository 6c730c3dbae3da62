import type { EventScoped, HoldsRecords, MultipleInputs, Replicable } from "../../contracts/capabilities.ts";
import { Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { concat, gather } from "../../data/gather.ts";
import { checkMemory, type MemoryLimits } from "../../contracts/memory_limits.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Arrival, Mapper, Operator } from "../../contracts/step.ts";
import type { Output, Report } from "../../contracts/output.ts";
import { objectsOf } from "../../expr/rows.ts";
import { pack, type Packed } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import { keyColumns, type KeyNames } from "./key_fields.ts";
import { MatchFlags } from "./match_flags.ts";
import { RowStore } from "./row_store.ts";
import { TableIndex } from "./table_index.ts";

/** What is done with the two sides once the right one is whole. */
export interface Combiner {
  /** Whether `rest` is to be called. */
  keepsRest: boolean;
  /** May put another table in the place of the right side before it is indexed. */
  arrange?(table: Batch, report: Report): Batch;
  /** The result for left records. It calls `matched` with each right row that it uses. */
  pair(left: Batch, index: TableIndex, matched: (row: number) => void, report: Report): Iterable<Batch>;
  /** The result for right records that nothing matched. */
  rest(right: Batch, report: Report): Batch;
}

export interface HashJoinOptions extends MemoryLimits {
  with: string;
  on: KeyNames;
}

/** Offsets into one part of the table are 31-bit. */
const TABLE_PART_BYTES = 2 ** 28;
/** Each thread takes a copy of the table and indexes it. */
const MOST_SHARED_BYTES = 32 * 2 ** 20;
const RIGHT_COUNT = "right count";

/**
 * Keeps the right side as a table and streams the left side past it. Left records that come before the table is whole
 * wait on disk, as the two sides may be branches of one source.
 */
export class HashJoin implements Operator, MultipleInputs, HoldsRecords, EventScoped, Replicable {
  readonly #right: RowStore;
  readonly #waiting: RowStore;
  readonly #matched: MatchFlags;
  #rightCount = 0;
  #isRightWhole = false;
  #hasHadLeft = false;
  #parts: Packed[] = [];
  #index?: TableIndex;

  constructor(readonly options: HashJoinOptions, readonly combiner: Combiner, readonly context: StepContext) {
    this.#right = new RowStore(context, "right");
    this.#waiting = new RowStore(context, "waiting");
    this.#matched = new MatchFlags(context.state);
  }

  open(): void {
    for (const part of [this.#right, this.#waiting, this.#matched]) part.restore();
    this.#rightCount = Number(this.context.state.get(RIGHT_COUNT) ?? 0);
  }

  async process(given: Batch, out: Output, _from: string, { isSide }: Arrival): Promise<void> {
    const batch = objectsOf(given, out);
    if (isSide) return this.#addRight(batch, out);
    this.#hasHadLeft = true;
    if (this.#isRightWhole) return await this.#pair(batch, out);
    keyColumns(batch, this.options.on.left, out);
    this.#waiting.add(pack(batch));
  }

  async inputEnded(from: string, out: Output): Promise<void> {
    if (from !== this.options.with) return;
    this.#isRightWhole = true;
    await this.#indexed(out);
    await this.#release(out);
  }

  /** A lookup in a small table is worth doing on every thread. With repeated keys, a result could be of any size. */
  snapshot(): Packed[] | undefined {
    const isLookup = this.#isRightWhole && !this.combiner.keepsRest && this.#index?.hasRepeats === false;
    return isLookup && this.#right.byteSize <= MOST_SHARED_BYTES ? this.#parts : undefined;
  }

  asMapper(parts: Packed[]): Mapper {
    let index: TableIndex | undefined;
    return {
      apply: (batch, report) => {
        index ??= this.#indexOf(parts, report);
        return concat([...this.combiner.pair(objectsOf(batch, report), index, () => {}, report)]);
      },
    };
  }

  isHolding(): boolean {
    return this.#waiting.byteSize > 0 || (this.combiner.keepsRest && this.#rightCount > 0);
  }

  async end(out: Output): Promise<void> {
    await this.#emitRest(out);
    this.forgetRight();
  }

  /** A right side that has ended, such as a file, serves every event. Any other is part of the event. */
  async endEvent(out: Output): Promise<void> {
    await this.#release(out);
    if (this.#hasHadLeft || !this.#isRightWhole) await this.#emitRest(out);
    this.#hasHadLeft = false;
    if (!this.#isRightWhole) this.forgetRight();
  }

  ignoresEvents(): boolean {
    return this.#isRightWhole && !this.combiner.keepsRest;
  }

  save(): void {
    for (const part of [this.#right, this.#waiting, this.#matched]) part.save();
    const { state } = this.context;
    if (state.get(RIGHT_COUNT) !== this.#rightCount) state.set(RIGHT_COUNT, this.#rightCount);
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

  async #indexed(report: Report): Promise<TableIndex> {
    if (this.#index) return this.#index;
    this.#parts = await Array.fromAsync(this.#right.parts(TABLE_PART_BYTES));
    this.#index = this.#indexOf(this.#parts, report);
    this.#matched.begin(this.#index.table.size);
    return this.#index;
  }

  #indexOf(parts: Packed[], report: Report): TableIndex {
    const nothing = Batch.of([], countedLineage(this.options.with, 0, 0));
    const whole = parts.length > 0 ? concat(parts.map((part) => unpack(part))) : nothing;
    const table = this.combiner.arrange?.(whole, report) ?? whole;
    return new TableIndex(table, keyColumns(table, this.options.on.right, report));
  }

  async #release(out: Output): Promise<void> {
    for await (const batch of this.#waiting.batches()) await this.#pair(batch, out);
    this.#waiting.clear();
  }

  async #pair(left: Batch, out: Output): Promise<void> {
    const index = await this.#indexed(out);
    const matched = (row: number) => this.combiner.keepsRest && this.#matched.add(row);
    for (const batch of this.combiner.pair(left, index, matched, out)) await this.emit(batch, index, out);
  }

  protected emit(batch: Batch, _index: TableIndex, out: Output): Promise<void> {
    return out.emit(batch);
  }

  async #emitRest(out: Output): Promise<void> {
    if (!this.combiner.keepsRest) return;
    const rest = (await this.#indexed(out)).table.where((row) => !this.#matched.has(row));
    this.#matched.clear();
    for (let start = 0; start === 0 || start < rest.size; start += BATCH_ROWS) {
      await out.emit(this.combiner.rest(gather([rest], rest.rows.slice(start, start + BATCH_ROWS)), out));
    }
  }

  protected forgetRight(): void {
    this.#right.clear();
    this.#rightCount = 0;
    this.#parts = [];
    this.#index = undefined;
  }
}

/** A hash join on input that never ends. Its unmatched rows leave with each event. */
export class EventHashJoin extends HashJoin {
  override end(): Promise<void> {
    return Promise.resolve(this.forgetRight());
  }

  /** An event may have no right side. Its columns are then unknown, and reading one must not stop the flow. */
  protected override emit(batch: Batch, { table }: TableIndex, out: Output): Promise<void> {
    if (table.size > 0) return out.emit(batch);
    const column = (name: string) => batch.column(name);
    return out.emit(new Batch({ ...batch.backing, column, hasFixedColumns: false }, batch.rows));
  }
}
