import type { EventScoped, HoldsRecords, MultipleInputs, Replicable } from "../../contracts/capabilities.ts";
import { heap } from "../../bytes/arena.ts";
import { Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { concat, gather } from "../../data/gather.ts";
import { show } from "../../data/json_write.ts";
import { checkMemory, type MemoryLimits } from "../../contracts/memory_limits.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Arrival, Mapper, Operator } from "../../contracts/step.ts";
import type { Output, Report } from "../../contracts/output.ts";
import { nameIn } from "../../expr/field_name.ts";
import { objectsOf } from "../../expr/rows.ts";
import { pack, type Packed } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import { KernelArena } from "../../kernels/memory.ts";
import { keyColumns, type KeyNames } from "./key_fields.ts";
import { MatchFlags } from "./match_flags.ts";
import { CellCache } from "./matched_column.ts";
import { RowStore } from "./row_store.ts";
import { TableIndex } from "./table_index.ts";

/** The right side, once it is whole. */
export interface Table {
  index: TableIndex;
  cache: CellCache;
}

/** What is done with the two sides once the right one is whole. */
export interface Combiner {
  /** Whether `rest` is to be called. */
  keepsRest: boolean;
  /** It gives one result at most for a left record, even where keys repeat. */
  neverRepeats?: boolean;
  /** May put another table in the place of the right side before it is indexed. */
  arrange?(table: Batch, report: Report): Batch;
  /** The result for left records. It adds each right row that it uses to `flags`. */
  pair(left: Batch, table: Table, report: Report, flags?: MatchFlags): Iterable<Batch>;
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
/**
 * A table between these sizes lies in kernel memory. A smaller one is cheap to copy there, and a larger one would take too
 * much of what all steps of a thread share.
 */
const LEAST_KERNEL_BYTES = 2 ** 18, MOST_KERNEL_BYTES = 128 * 2 ** 20;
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
  #table?: Table;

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
    const { keepsRest, neverRepeats } = this.combiner, index = this.#table?.index;
    const isLookup = this.#isRightWhole && !keepsRest && index && (neverRepeats || !index.hasRepeats);
    return isLookup && this.#right.byteSize <= MOST_SHARED_BYTES ? this.#parts : undefined;
  }

  asMapper(parts: Packed[]): Mapper {
    let table = this.#table;
    return {
      apply: (batch, report) => {
        table ??= this.#tableOf(parts, report);
        return concat([...this.combiner.pair(objectsOf(batch, report), table, report)]);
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

  async #indexed(report: Report): Promise<Table> {
    if (this.#table) return this.#table;
    this.#parts = await Array.fromAsync(this.#right.parts(TABLE_PART_BYTES));
    this.#table = this.#tableOf(this.#parts, report);
    this.#warnOfMissingKeys(this.#table.index.table);
    this.#matched.begin(this.#table.index.table.size);
    return this.#table;
  }

  /** The run's own warning misses these, as the left side has such a field. */
  #warnOfMissingKeys(table: Batch): void {
    for (const name of table.size > 0 ? this.options.on.right : []) {
      const { root } = nameIn(table, name);
      if (root === undefined || table.has(table.match(root))) continue;
      this.context.log(
        "warn",
        `no row of \`with\` has the field ${show(root)}; name its key as in on: { ${name.text}: KEY }`,
      );
    }
  }

  #tableOf(parts: Packed[], report: Report): Table {
    const size = parts.reduce((sum, { bytes }) => sum + bytes.length, 0), fits = size <= MOST_KERNEL_BYTES;
    const arena = fits && size >= LEAST_KERNEL_BYTES ? new KernelArena() : heap;
    const nothing = Batch.of([], countedLineage(this.options.with, 0, 0));
    const whole = parts.length > 0 ? concat(parts.map((part) => unpack(part, arena))) : nothing;
    const onHeap = new Batch({ ...whole.backing, arena: heap }),
      table = this.combiner.arrange?.(onHeap, report) ?? onHeap;
    const index = new TableIndex(table, keyColumns(table, this.options.on.right, report));
    return { index, cache: new CellCache(table.size, fits && table.size > 0) };
  }

  async #release(out: Output): Promise<void> {
    for await (const batch of this.#waiting.batches()) await this.#pair(batch, out);
    this.#waiting.clear();
  }

  async #pair(left: Batch, out: Output): Promise<void> {
    const table = await this.#indexed(out), flags = this.combiner.keepsRest ? this.#matched : undefined;
    for (const batch of this.combiner.pair(left, table, out, flags)) await this.emit(batch, table.index, out);
  }

  protected emit(batch: Batch, _index: TableIndex, out: Output): Promise<void> {
    return out.emit(batch);
  }

  async #emitRest(out: Output): Promise<void> {
    if (!this.combiner.keepsRest) return;
    const rest = (await this.#indexed(out)).index.table.where((row) => !this.#matched.has(row));
    this.#matched.clear();
    for (let start = 0; start === 0 || start < rest.size; start += BATCH_ROWS) {
      await out.emit(this.combiner.rest(gather([rest], rest.rows.slice(start, start + BATCH_ROWS)), out));
    }
  }

  protected forgetRight(): void {
    this.#right.clear();
    this.#rightCount = 0;
    this.#parts = [];
    this.#table?.index.close();
    this.#table = undefined;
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
