import type { Address, RowSet, Session, Table, WriteOptions } from "../../contracts/database.ts";
import type { CallsOut } from "../../contracts/capabilities.ts";
import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { causedBy } from "../../messaging/event.ts";
import { toText } from "../../data/json_write.ts";
import { recordId } from "../../data/lineage.ts";
import { isSame, type StateChange } from "../../messaging/shared_state.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Output } from "../../contracts/output.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { databasesOf, dialectOf } from "../../sql/mod.ts";
import { quoted } from "../../sql/statement.ts";
import { listOf, namesOf } from "../../sql/table.ts";
import { fieldsOf, keyAmong, matchName } from "./fields.ts";
import { type ColumnMapping, SchemaEvolution, type Widening } from "./schema_evolution.ts";
import { ChangeOutbox } from "./outbox.ts";
import { type ErrorHandler, failRecords, stopOnBadStatement } from "./query.ts";
import { lacksKey, WritePlan } from "./write_plan.ts";

interface Options extends Address {
  table: string;
  upsert: boolean;
  key: string[];
  changes: boolean;
}

/**
 * Writes each batch in one transaction, which has committed before the batch goes on. If the database refuses it, the
 * batch is bisected to find the records at fault.
 */
abstract class TableWriter implements Operator, CallsOut {
  readonly calls = { concurrency: BATCH_ROWS };
  protected table!: Table;
  protected abstract readonly errorOf: ErrorHandler;
  /** Not set if the rows are to be discarded. */
  #evolution?: SchemaEvolution;
  #outbox?: ChangeOutbox;

  constructor(readonly options: Options, readonly context: StepContext) {}

  abstract open(): Promise<void>;

  /** Whether an earlier try, or a process that died before its checkpoint, may have written some of the records. */
  protected abstract mayBeWritten(batch: Batch): boolean;

  /** A write has failed in a way that leaves open whether it committed. */
  protected noteWriteInDoubt?(): void;

  protected async openTable(widening: Widening): Promise<void> {
    const { options, context } = this, table = await databasesOf(context.host).openTable(options, options.table);
    if (!table) return context.log("info", `a dry run writes no rows to the table "${options.table}"`);
    this.table = table;
    this.#evolution = new SchemaEvolution(table, options.key, widening, context.log);
    if (options.changes) this.#outbox = new ChangeOutbox(table, options.table, context);
  }

  async process(input: Batch, out: Output): Promise<void> {
    if (!this.#evolution) return;
    if (fieldsOf(input).length === 0 && input.size === 0) return;
    let plan: WritePlan;
    try {
      plan = await out.attempt(() => this.#prepare(input));
    } catch (error) {
      return this.#failAll(input, this.errorOf(error), out);
    }
    const rejects = plan.rejects();
    // A failure that ends the run is reported last, since no work is attempted after it.
    const [end = Infinity] = out.isStrict ? rejects.keys() : [];
    await this.#write(plan, rejects.size ? input.where((row) => row < end && !rejects.has(row)) : input, out);
    for (const [row, error] of rejects) out.fail(input, row, error);
  }

  async close(): Promise<void> {
    await this.#outbox?.close();
    await this.table?.database.close();
  }

  async #prepare(batch: Batch): Promise<WritePlan> {
    const { upsert, changes } = this.options;
    if (upsert && this.options.key.length === 0 && !(await this.table.describe())?.primaryKey.length) {
      throw new SoharaError(`\`upsert\` needs \`key\`, since there is no table ${this.table.sql} with a primary key`);
    }
    const mapping = await this.#evolution!.fit(batch);
    if (!mapping) throw this.#whyNoTable(batch);
    await this.#outbox?.prepare();
    const needsKey = upsert || this.options.key.length > 0;
    return new WritePlan(batch, mapping, {
      key: this.#keyOf(mapping),
      needsKey,
      isUpsert: upsert,
      tracksChanges: changes,
    });
  }

  #keyOf({ schema: { columns, primaryKey } }: ColumnMapping): string[] {
    const { key } = this.options;
    return key.length > 0 ? keyAmong(key, columns.map(({ name }) => name)) : primaryKey;
  }

  #whyNoTable(batch: Batch): RecordError {
    const fields = fieldsOf(batch), missing = this.options.key.find((name) => matchName(name, fields) === undefined);
    if (batch.backing.hasFixedColumns) keyAmong(this.options.key, fields);
    return new RecordError(missing === undefined ? "the record has no field to make a column of" : lacksKey(missing));
  }

  /** Tells whether the rows that follow are still to be written. */
  async #write(plan: WritePlan, part: Batch, out: Output, mayBeWritten = this.mayBeWritten(part)): Promise<boolean> {
    if (part.size === 0) return true;
    let tries = 0;
    try {
      const recorded = await out.attempt((signal) => {
        // A try that lost its connection may have committed all the same.
        mayBeWritten ||= tries++ > 0;
        // A row that is written twice violates its key. It is in the table, so it must not become a dead letter.
        return this.#commit(plan, part, false, signal).catch((error) => {
          if (!mayBeWritten || plan.rules.isUpsert || !isOfSomeRecords(error)) throw error;
          return this.#commit(plan, part, true, signal);
        });
      });
      if (recorded) await this.#outbox!.send(recorded);
      return true;
    } catch (cause) {
      const error = this.errorOf(this.#withAdvice(cause, plan));
      if (!isOfSomeRecords(error)) this.noteWriteInDoubt?.();
      if (part.size === 1 || !isOfSomeRecords(error)) {
        this.#failAll(part, error, out);
        return !out.isStrict;
      }
    }
    const half = part.size >> 1;
    return await this.#write(plan, part.slice(0, half), out, mayBeWritten) &&
      await this.#write(plan, part.slice(half), out, mayBeWritten);
  }

  #commit(plan: WritePlan, part: Batch, skipsExisting: boolean, signal: AbortSignal) {
    const table = this.table, { key, isUpsert } = plan.rules, statements = plan.of(part);
    const writeAll = async (session: Session) => {
      const changes: StateChange[] = [];
      for (const rowSet of statements) {
        const canSkip = skipsExisting && key.length > 0 && key.every((name) => namesOf(rowSet).includes(name));
        const how: WriteOptions = { mode: isUpsert ? "upsert" : canSkip ? "insert-missing" : "insert", key, signal };
        if (!this.#outbox) await table.write(session, rowSet, how);
        else for (const change of await this.#writeAndGetChanges(session, rowSet, how)) changes.push(change);
      }
      return await this.#outbox?.record(session, changes);
    };
    return table.transaction(writeAll, signal, statements.length === 1 && !this.#outbox);
  }

  async #writeAndGetChanges(session: Session, rowSet: RowSet, how: WriteOptions): Promise<StateChange[]> {
    const origins = Array.from(rowSet.batch.rows, (row) => rowSet.batch.lineage(row));
    const causes = origins.map((origin) => causedBy(origin, this.context.host));
    const written = await this.table.writeReturning(session, rowSet, how);
    // Where the database skipped some records, all get the cause with the most hops, so that the hop limit still holds.
    const longest = causes.reduce((a, b) => b.hops! > a.hops! ? b : a);
    return written.map(({ old, new: now }, index) => {
      const key = how.key.map((name) => now.get(name)!);
      return {
        scope: this.options.table,
        key: key.length === 0 ? recordId(origins[index]) : toText(key.length === 1 ? key[0] : key),
        old: old ?? undefined,
        new: now,
        cause: written.length === causes.length ? causes[index] : longest,
      };
    }).filter((change) => !isSame(change.old, change.new));
  }

  #withAdvice(error: unknown, { rules: { key } }: WritePlan): unknown {
    if (!(error instanceof DatabaseError)) return error;
    const { duplicateKey, noUniqueIndex } = dialectOf(this.options).messages;
    if (error.category === "statement" && noUniqueIndex.test(error.message)) {
      const index = `CREATE UNIQUE INDEX ${quoted(`${key.join("_")}_key`)} ON ${this.table.sql} (${listOf(key)})`;
      return new DatabaseError(`\`upsert\` needs the table to keep its \`key\` unique. Run: ${index}`, "statement");
    }
    const isRepeat = duplicateKey.test(error.message) && !this.options.upsert;
    const fix = "To replace the row that is there, add `upsert: true`";
    return isRepeat ? new DatabaseError(`${error.message.replace(/\.$/, "")}. ${fix}`, "values") : error;
  }

  #failAll(batch: Batch, error: RecordError, out: Output): void {
    // With no record to fail, a table that could not be made must still be reported.
    if (batch.size === 0 && out.isStrict && error instanceof DatabaseError) throw error;
    for (const row of batch.rows) out.fail(batch, row, error);
  }
}

/** On input that ends, the types of a new table follow all the records, and a bad statement ends the run. */
export class BoundedTableWriter extends TableWriter {
  protected readonly errorOf = stopOnBadStatement;

  async open(): Promise<void> {
    // The table may have been created before the run stopped.
    await this.openTable(this.context.state.isRestored ? "any" : "any-once-created");
    await this.table?.database.prepareToWrite?.();
  }

  protected mayBeWritten(): boolean {
    return this.context.state.isRestored;
  }
}

/** It does not wait for a locked file as it opens, since records can wait in the step's backlog. */
export class StreamingTableWriter extends TableWriter {
  protected readonly errorOf = failRecords;
  /** Records from before this time may have been written by a try that never learned so. */
  #inDoubtUntil = 0;

  async open(): Promise<void> {
    await this.openTable("within-family");
    this.noteWriteInDoubt();
  }

  protected mayBeWritten(batch: Batch): boolean {
    return batch.rows.some((row) => batch.lineage(row).timestamp <= this.#inDoubtUntil);
  }

  protected override noteWriteInDoubt(): void {
    this.#inDoubtUntil = this.context.host.clock.now();
  }
}

/** Whether the other records of the batch might be written without some. */
function isOfSomeRecords(error: unknown): boolean {
  if (error instanceof DatabaseError) return error.category === "values";
  return error instanceof RecordError && error.class === "data";
}
