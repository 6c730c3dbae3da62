import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Table } from "../../contracts/database.ts";
import type { Output, Report } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import { isInSequence } from "../../messaging/sequence.ts";
import { databasesOf } from "../../sql/mod.ts";
import { RecordError } from "../../util/errors.ts";
import { type ErrorHandler, failRecords, stopOnBadStatement } from "./query.ts";
import type { Widening } from "./schema_evolution.ts";
import { byTable, type Part, TableRouter } from "./table_router.ts";
import { type SinkOptions, TableWriter, type WritePolicy } from "./table_writer.ts";

/** The writers of a templated `table` that are kept. One that has been let go is made again when it is needed. */
const MOST_WRITERS = 1000;

/** Hands the parts of each batch to the writers of their tables, which share one connection. */
abstract class TableSink implements Operator, CallsOut, WritePolicy {
  readonly calls: CallsOut["calls"];
  abstract readonly errorOf: ErrorHandler;
  abstract readonly widening: Widening;
  /** It has the connection. It is not set if the rows are to be discarded. */
  protected table?: Table;
  readonly #router: TableRouter;
  readonly #writers = new Map<string, TableWriter>();

  constructor(readonly options: SinkOptions, readonly context: StepContext) {
    this.#router = new TableRouter(options, context.scope);
    this.calls = { concurrency: BATCH_ROWS, inSequenceAt: `${options.url ?? options.path} ${this.#router.spelling}` };
  }

  abstract mayBeWritten(batch: Batch): boolean;

  async open(): Promise<void> {
    const { options, context } = this, { spelling } = this.#router;
    this.table = await databasesOf(context.host).openTable(options, spelling);
    if (!this.table) context.log("info", `a dry run writes no rows to the table "${spelling}"`);
  }

  async process(input: Batch, out: Output): Promise<void> {
    if (!this.table) return;
    // Failures are reported last and in order, since no work is attempted after one that ends the run.
    const failures = new Map<number, RecordError>();
    let end = Infinity;
    const fail: Report["fail"] = (_, row, error) => {
      failures.getOrInsert(row, error);
      if (out.isStrict) end = Math.min(end, row);
    };
    const own = { ...out, fail };
    for (const { table, records, truncates } of await this.#partsOf(input, own)) {
      const due = end === Infinity ? records : records.where((row) => row < end), writer = this.#writerOf(table);
      if (due.size === 0 && input.size > 0) continue;
      await (truncates ? writer.truncate(due, own) : writer.write(due, own));
    }
    for (const [row, error] of [...failures].sort(([a], [b]) => a - b)) out.fail(input, row, error);
  }

  async close(): Promise<void> {
    for (const writer of this.#writers.values()) await writer.close();
    await this.table?.database.close();
  }

  /** Each part takes a transaction, so those of a table are joined unless a foreign key may need their order. */
  async #partsOf(input: Batch, out: Output): Promise<Part[]> {
    const parts = this.#router.partsOf(input, out), tables = new Set(parts.map(({ table }) => table));
    if (tables.size === 1 || tables.size === parts.length) return parts;
    const hasForeignKeys = async () => {
      for (const name of tables) if ((await this.#writerOf(name).table.describe())?.hasForeignKeys) return true;
      return false;
    };
    // What went wrong happens again as the parts are written, and fails their records.
    const needsOrder = await out.attempt(hasForeignKeys).catch((error) => !!failRecords(error));
    return needsOrder ? parts : byTable(parts);
  }

  #writerOf(name: string): TableWriter {
    const writers = this.#writers;
    if (writers.size === MOST_WRITERS && !writers.has(name)) writers.delete(writers.keys().next().value!);
    return writers.getOrInsertComputed(
      name,
      () => new TableWriter(this.table!.other(name), name, this.options, this, this.context),
    );
  }
}

/** On input that ends, the types of a new table follow all the records, and a bad statement ends the run. */
export class BoundedTableSink extends TableSink {
  readonly errorOf = stopOnBadStatement;

  /** The table may have been created before the run stopped. */
  get widening(): Widening {
    return this.context.state.isRestored ? "any" : "any-once-created";
  }

  override async open(): Promise<void> {
    await super.open();
    await this.table?.database.prepareToWrite?.();
  }

  mayBeWritten(): boolean {
    return this.context.state.isRestored;
  }
}

/** It does not wait for a locked file as it opens, since records can wait in the step's backlog. */
export class StreamingTableSink extends TableSink {
  readonly errorOf = failRecords;
  readonly widening = "within-family";
  /** Records from before this time may have been written by a try that never learned so. */
  #inDoubtUntil = 0;

  override async open(): Promise<void> {
    await super.open();
    this.noteWriteInDoubt();
  }

  override process(input: Batch, out: Output): Promise<void> {
    const keepsSequence = input.rows.some((row) => isInSequence(input.lineage(row)));
    return super.process(input, keepsSequence ? withoutRetries(out) : out);
  }

  mayBeWritten(batch: Batch): boolean {
    return batch.rows.some((row) => batch.lineage(row).timestamp <= this.#inDoubtUntil);
  }

  noteWriteInDoubt(): void {
    this.#inDoubtUntil = this.context.host.clock.now();
  }
}

/**
 * A record that is parked for a retry would be overtaken. So a deadlock or a timeout counts as an outage, and the records
 * at hand and all later ones wait in the backlog, which keeps their order.
 */
function withoutRetries(out: Output): Output {
  let outage: RecordError | undefined;
  return {
    ...out,
    async attempt(work) {
      if (outage) throw outage;
      try {
        return await out.attempt(work);
      } catch (error) {
        const mayPass = error instanceof RecordError && error.class !== "data" && !error.isFinal;
        if (!mayPass || error.outage || error === out.interruption()) throw error;
        throw outage = new RecordError(error.message, { class: "io", outage: true, affectsAll: true });
      }
    },
  };
}
