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
import type { Session } from "../../sql/database.ts";
import { DatabaseError } from "../../sql/errors.ts";
import type { Address } from "../../sql/options.ts";
import { quoted } from "../../sql/statement.ts";
import { listOf, namesOf, openTable, type Run, type Table, type Writing } from "../../sql/table.ts";
import { fieldsOf, keyAmong, meant } from "./fields.ts";
import { type Fit, SchemaEvolution } from "./schema_evolution.ts";
import { Outbox } from "./outbox.ts";
import { claimFor, recordErrorOf } from "./query.ts";
import { lacksKey, Runs } from "./runs.ts";

interface Options extends Address {
  table: string;
  upsert: boolean;
  key: string[];
  changes: boolean;
}

/**
 * Writes each batch in one transaction, which has committed before the batch goes on. If the database refuses it, the
 * batch is halved until the records at fault stand alone.
 */
export class TableWriter implements Operator, CallsOut {
  readonly calls = { concurrency: BATCH_ROWS };
  #table!: Table;
  #fitter!: SchemaEvolution;
  #outbox?: Outbox;
  /** Records from before this time may have been written by a try that did not learn so. */
  #doubtfulUntil = 0;

  constructor(readonly options: Options, readonly context: StepContext) {}

  async open(): Promise<void> {
    const { options, context } = this;
    this.#table = await openTable(options, options.table);
    this.#fitter = new SchemaEvolution(this.#table, options.key, context);
    // A trial's store is thrown away, and must not take the changes that wait for the real one.
    if (options.changes && !context.plan.isDryRun) this.#outbox = new Outbox(this.#table, options.table, context);
    this.#doubtfulUntil = context.host.clock.now();
    await claimFor(this.#table.database, context);
  }

  async process(input: Batch, out: Output): Promise<void> {
    if (fieldsOf(input).length === 0 && input.size === 0) return;
    let runs: Runs;
    try {
      runs = await out.attempt(() => this.#prepare(input));
    } catch (error) {
      return this.#failAll(input, recordErrorOf(error, this.context), out);
    }
    const misfits = runs.misfits();
    // A failure that ends the run is reported last, since no work is attempted after it.
    const [end = Infinity] = out.isStrict ? misfits.keys() : [];
    await this.#write(runs, misfits.size ? input.where((row) => row < end && !misfits.has(row)) : input, out);
    for (const [row, error] of misfits) out.fail(input, row, error);
  }

  async close(): Promise<void> {
    await this.#outbox?.close();
    await this.#table?.database.close();
  }

  async #prepare(batch: Batch): Promise<Runs> {
    const { upsert, changes } = this.options;
    if (upsert && this.options.key.length === 0 && !(await this.#table.describe())?.primaryKey.length) {
      throw new SoharaError(`\`upsert\` needs \`key\`, since there is no table ${this.#table.sql} with a primary key`);
    }
    const fit = await this.#fitter.fit(batch);
    if (!fit) throw this.#whyNoTable(batch);
    await this.#outbox?.prepare();
    const needsKey = upsert || this.options.key.length > 0;
    return new Runs(batch, fit, { key: this.#keyOf(fit), needsKey, isUpsert: upsert, isWatched: changes });
  }

  #keyOf({ layout: { columns, primaryKey } }: Fit): string[] {
    const { key } = this.options;
    return key.length > 0 ? keyAmong(key, columns.map(({ name }) => name)) : primaryKey;
  }

  #whyNoTable(batch: Batch): RecordError {
    const fields = fieldsOf(batch), missing = this.options.key.find((name) => meant(name, fields) === undefined);
    if (batch.backing.hasFixedColumns) keyAmong(this.options.key, fields);
    return new RecordError(missing === undefined ? "the record has no field to make a column of" : lacksKey(missing));
  }

  /** Tells whether the rows that follow are still to be written. */
  async #write(runs: Runs, part: Batch, out: Output, mayBeWritten = this.#isReplayed(part)): Promise<boolean> {
    if (part.size === 0) return true;
    let tries = 0;
    try {
      const noted = await out.attempt((signal) => {
        // A try that lost its connection may have committed all the same.
        mayBeWritten ||= tries++ > 0;
        // A row that is written again breaks its key, and must not become a dead letter though it is in the table.
        return this.#commit(runs, part, false, signal).catch((error) => {
          if (!mayBeWritten || runs.rules.isUpsert || !isOfSomeRecords(error)) throw error;
          return this.#commit(runs, part, true, signal);
        });
      });
      if (noted) await this.#outbox!.send(noted);
      return true;
    } catch (cause) {
      const error = recordErrorOf(this.#explained(cause, runs), this.context);
      if (!isOfSomeRecords(error)) this.#doubtfulUntil = this.context.host.clock.now();
      if (part.size === 1 || !isOfSomeRecords(error)) {
        this.#failAll(part, error, out);
        return !out.isStrict;
      }
    }
    const half = part.size >> 1;
    return await this.#write(runs, part.slice(0, half), out, mayBeWritten) &&
      await this.#write(runs, part.slice(half), out, mayBeWritten);
  }

  /** Whether an earlier try, or a process that died before it could note that, may have written some of the records. */
  #isReplayed(batch: Batch): boolean {
    const { mode, isResumed = false } = this.context.host;
    if (mode === "run") return isResumed;
    return batch.rows.some((row) => batch.lineage(row).timestamp <= this.#doubtfulUntil);
  }

  #commit(runs: Runs, part: Batch, isRestoring: boolean, signal: AbortSignal) {
    const table = this.#table, { key, isUpsert } = runs.rules, statements = runs.of(part);
    const writeAll = async (session: Session) => {
      const changes: StateChange[] = [];
      for (const run of statements) {
        const isRestored = isRestoring && key.length > 0 && key.every((name) => namesOf(run).includes(name));
        const writing: Writing = { mode: isUpsert ? "upsert" : isRestored ? "restore" : "insert", key, signal };
        if (!this.#outbox) await table.write(session, run, writing);
        else for (const change of await this.#watch(session, run, writing)) changes.push(change);
      }
      return await this.#outbox?.note(session, changes);
    };
    return table.transaction(writeAll, signal, statements.length === 1 && !this.#outbox);
  }

  async #watch(session: Session, run: Run, writing: Writing): Promise<StateChange[]> {
    const origins = Array.from(run.batch.rows, (row) => run.batch.lineage(row));
    const causes = origins.map((origin) => causedBy(origin, this.context.host));
    const written = await this.#table.watch(session, run, writing);
    // Where the database passed over some records, the longest chain stands for all, so that the hop limit still holds.
    const longest = causes.reduce((a, b) => b.hops! > a.hops! ? b : a);
    return written.map(({ old, new: now }, index) => {
      const key = writing.key.map((name) => now.get(name)!);
      return {
        scope: this.options.table,
        key: key.length === 0 ? recordId(origins[index]) : toText(key.length === 1 ? key[0] : key),
        old: old ?? undefined,
        new: now,
        cause: written.length === causes.length ? causes[index] : longest,
      };
    }).filter((change) => !isSame(change.old, change.new));
  }

  #explained(error: unknown, { rules: { key } }: Runs): unknown {
    if (!(error instanceof DatabaseError)) return error;
    if (error.blame === "statement" && error.message.includes("ON CONFLICT")) {
      const index = `CREATE UNIQUE INDEX ${quoted(`${key.join("_")}_key`)} ON ${this.#table.sql} (${listOf(key)})`;
      return new DatabaseError(`\`upsert\` needs the table to keep its \`key\` unique. Run: ${index}`, "statement");
    }
    const isRepeat = /UNIQUE constraint|duplicate key/.test(error.message) && !this.options.upsert;
    const fix = "To replace the row that is there, add `upsert: true`";
    return isRepeat ? new DatabaseError(`${error.message.replace(/\.$/, "")}. ${fix}`, "values") : error;
  }

  #failAll(batch: Batch, error: RecordError, out: Output): void {
    // With no record to fail, a table that could not be made must still be told of.
    if (batch.size === 0 && out.isStrict && error instanceof DatabaseError) throw error;
    for (const row of batch.rows) out.fail(batch, row, error);
  }
}

/** Whether the other records of the batch might be written without some. */
function isOfSomeRecords(error: unknown): boolean {
  if (error instanceof DatabaseError) return error.blame === "values";
  return error instanceof RecordError && error.class === "data";
}
