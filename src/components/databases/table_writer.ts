import type { Address, Session, Table } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import type { Expression, Template } from "../../contracts/options.ts";
import type { StateChange } from "../../messaging/shared_state.ts";
import type { Output } from "../../contracts/output.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { dialectOf } from "../../sql/mod.ts";
import { namesOf } from "../../sql/table.ts";
import { ChangeTracker } from "./change_tracker.ts";
import { fieldsOf, keyAmong, matchName } from "./fields.ts";
import { type ColumnMapping, SchemaEvolution, type Widening } from "./schema_evolution.ts";
import { lacksKey, type Write } from "./mapped_rows.ts";
import { changeKey } from "./key_change.ts";
import { ChangeOutbox } from "./outbox.ts";
import type { ErrorHandler } from "./query.ts";
import { RowSelector, type SelectedRows } from "./row_selector.ts";
import { UpdateCondition } from "./update_condition.ts";
import { WritePlan } from "./write_plan.ts";

export interface SinkOptions extends Address {
  table: Template;
  upsert: boolean;
  update_if?: Expression;
  delete?: Expression;
  truncate?: Expression;
  row?: Expression;
  key: string[];
  changes: boolean;
}

/** What differs between a run and a server. */
export interface WritePolicy {
  readonly errorOf: ErrorHandler;
  readonly widening: Widening;
  /** Whether an earlier try, or a process that died before its checkpoint, may have written some of the records. */
  mayBeWritten(batch: Batch): boolean;
  /** A write has failed in a way that leaves open whether it committed. */
  noteWriteInDoubt?(): void;
}

/**
 * Writes each batch in one transaction, which has committed before the batch goes on. If the database refuses it, the
 * batch is bisected to find the records at fault.
 */
export class TableWriter {
  readonly #evolution: SchemaEvolution;
  readonly #outbox?: ChangeOutbox;
  readonly #tracker?: ChangeTracker;
  readonly #selector: RowSelector;
  readonly #condition?: UpdateCondition;

  /** `name` is that of the table, as the flow spells it. */
  constructor(
    readonly table: Table,
    name: string,
    readonly options: SinkOptions,
    readonly policy: WritePolicy,
    context: StepContext,
  ) {
    this.#selector = new RowSelector(options, context.scope);
    this.#condition = options.update_if && new UpdateCondition(options.update_if, context.scope);
    this.#evolution = new SchemaEvolution(table, policy.widening, {
      log: context.log,
      dialect: dialectOf(options),
      readsFields: !!(options.delete ?? options.truncate ?? options.row) || name !== options.table.parts[0],
    });
    if (!options.changes) return;
    this.#outbox = new ChangeOutbox(table, name, context);
    this.#tracker = new ChangeTracker(table, name, context.host);
  }

  async truncate(records: Batch, out: Output): Promise<void> {
    const { table } = this;
    try {
      await out.attempt(async (signal) => {
        if (!await table.describe()) return;
        await table.transaction((session) => table.deleteAll(session, signal), signal, false);
      });
    } catch (error) {
      this.#failAll(records, this.policy.errorOf(error), out);
    }
  }

  async write(input: Batch, out: Output): Promise<void> {
    if (fieldsOf(input).length === 0 && input.size === 0) return;
    const selected = this.#selector.select(input, out);
    let plan: WritePlan | RecordError;
    try {
      plan = await out.attempt((signal) => this.#prepare(selected, signal));
    } catch (error) {
      return this.#failAll(input, this.policy.errorOf(error), out);
    }
    // Where there is no table, there is no row to delete, so only the other records fail.
    const refused = plan instanceof WritePlan
      ? plan.rejects()
      : Array.from(selected.writes.rows, (row) => [row, plan] as const);
    const rejects = new Map([...selected.rejects, ...refused].sort(([a], [b]) => a - b));
    const [end = Infinity] = out.isStrict ? rejects.keys() : [];
    const rest = rejects.size ? input.where((row) => row < end && !rejects.has(row)) : input;
    if (plan instanceof WritePlan) await this.#write(plan, rest, out);
    for (const [row, error] of rejects) out.fail(input, row, error);
  }

  async close(): Promise<void> {
    await this.#outbox?.close();
  }

  /** Gives the reason instead, if there is no table and these records can't make one. */
  async #prepare(selected: SelectedRows, signal: AbortSignal): Promise<WritePlan | RecordError> {
    const { upsert, changes, key: givenKey } = this.options, { table } = this, evolution = this.#evolution;
    const byKey = upsert ? "upsert" : this.options.delete && "delete";
    const newKey = givenKey.length > 0 || !byKey ? givenKey : selected.sourceKey;
    if (byKey && givenKey.length === 0 && ((await table.describe())?.primaryKey ?? newKey).length === 0) {
      const problem = `\`${byKey}\` needs \`key\`, since there is no table ${table.sql} with a primary key`;
      throw new DatabaseError(problem, "statement");
    }
    const mapping = await evolution.fit(selected.writes, newKey, signal);
    if (!mapping && this.#selector.onlyDeletes) {
      throw new DatabaseError(`there is no table ${table.sql} to delete from`, "statement");
    }
    if (!mapping) return this.#whyNoTable(selected.writes);
    await this.#outbox?.prepare();
    const key = this.#keyOf(mapping);
    return new WritePlan(selected, mapping, evolution.mapKey(selected.deletes, key), {
      key,
      needsKey: !!byKey || givenKey.length > 0,
      neededColumns: this.#condition?.columnsNeededIn(mapping.schema) ?? [],
      isUpsert: upsert,
      hasCondition: !!this.#condition,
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
  async #write(
    plan: WritePlan,
    part: Batch,
    out: Output,
    mayBeWritten = this.policy.mayBeWritten(part),
  ): Promise<boolean> {
    if (part.size === 0) return true;
    let tries = 0;
    try {
      const recorded = await out.attempt((signal) => {
        // A try that lost its connection may have committed all the same.
        mayBeWritten ||= tries++ > 0;
        return this.#commit(plan, part, false, signal).catch((error) => {
          if (!isOfSomeRecords(error)) throw error;
          // Another writer may have added a row since it was looked for. The condition must decide about that one.
          if (this.#condition && this.#isDuplicate(error)) return this.#commit(plan, part, false, signal);
          // A row that is written twice violates its key. It is in the table, so it must not become a dead letter.
          if (mayBeWritten && !plan.rules.isUpsert) return this.#commit(plan, part, true, signal);
          throw error;
        });
      });
      if (recorded) await this.#outbox!.send(recorded);
      return true;
    } catch (cause) {
      const error = this.policy.errorOf(this.#withAdvice(cause, plan));
      if (!isOfSomeRecords(error)) this.policy.noteWriteInDoubt?.();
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
    const table = this.table, { key } = plan.rules, writes = plan.of(part);
    const writeAll = async (session: Session) => {
      const changes: StateChange[][] = [];
      const run = async ({ rowSet, mode, keyChange }: Write) => {
        if (keyChange) {
          const how = { mode, key, signal }, change = () => changeKey(table, session, keyChange, how);
          const isLeft = await (this.#tracker?.around(session, keyChange, how, change, changes) ?? change());
          if (!isLeft) return;
        }
        if (skipsExisting && mode === "insert" && key.length > 0) {
          if (key.every((name) => namesOf(rowSet).includes(name))) mode = "insert-missing";
        }
        if (this.#tracker) changes.push(await this.#tracker.write(session, rowSet, { mode, key, signal }));
        else await table.write(session, rowSet, { mode, key, signal });
      };
      for (const write of writes) {
        const { rowSet, mode } = write, condition = mode === "upsert" && this.#condition;
        const allowed = condition
          ? condition.allowedOf(rowSet, key, await table.lookUp(session, rowSet, { mode, key, signal }))
          : [write];
        for (const each of allowed) await run(each);
      }
      return await this.#outbox?.record(session, changes.flat());
    };
    const isOneWrite = writes.length === 1 && !writes[0].keyChange && !this.#outbox && !this.#condition;
    return table.transaction(writeAll, signal, isOneWrite);
  }

  #isDuplicate(error: unknown): boolean {
    return error instanceof DatabaseError && dialectOf(this.options).messages.duplicateKey.test(error.message);
  }

  #withAdvice(error: unknown, { rules: { key } }: WritePlan): unknown {
    if (!(error instanceof DatabaseError)) return error;
    const { quote, messages: { noUniqueIndex } } = dialectOf(this.options);
    if (error.category === "statement" && noUniqueIndex.test(error.message)) {
      const table = this.table.sql.replace(/"((?:[^"]|"")*)"/g, (_, name) => quote(name.replaceAll('""', '"')));
      const index = `CREATE UNIQUE INDEX ${quote(`${key.join("_")}_key`)} ON ${table} (${key.map(quote).join(", ")})`;
      return new DatabaseError(`\`upsert\` needs the table to keep its \`key\` unique. Run: ${index}`, "statement");
    }
    const isRepeat = this.#isDuplicate(error) && !this.options.upsert;
    const fix = "To replace the row that is there, add `upsert: true`";
    return isRepeat ? new DatabaseError(`${error.message.replace(/\.$/, "")}. ${fix}`, "values") : error;
  }

  #failAll(batch: Batch, error: RecordError, out: Output): void {
    // With no record to fail, a table that could not be made must still be reported.
    if (batch.size === 0 && out.isStrict && error instanceof DatabaseError) throw error;
    for (const row of batch.rows) out.fail(batch, row, error);
  }
}

/** Whether the other records of the batch might be written without some. */
function isOfSomeRecords(error: unknown): boolean {
  if (error instanceof DatabaseError) return error.category === "values";
  return error instanceof RecordError && error.class === "data";
}
