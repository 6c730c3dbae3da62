import type { CallsOut } from "../../contracts/capabilities.ts";
import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Expression } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Output } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { objectsOf } from "../../expr/rows.ts";
import { type Database, openDatabase, type Params } from "../../sql/database.ts";
import type { Address } from "../../sql/options.ts";
import { batchOf, partOf, recordsOf, type Rows, rowsOf } from "../../sql/rows.ts";
import { changesRows, onlyReads } from "../../sql/statement.ts";
import { isSpared, undoing } from "../../sql/dry_run.ts";
import { GroupCommit } from "./group_commit.ts";
import { claimFor, dialectOf, placingIn, recordErrorOf } from "./query.ts";
import { Reading } from "./reading.ts";

interface Options extends Address {
  query: string;
  params: Map<string, Expression> | Expression[];
}

/** How many queries that change nothing are sent to a server before the first answer is awaited. */
const PIPELINED = 64;

/** What both forms of the `db` transform share. */
abstract class Querier implements Operator, CallsOut {
  readonly calls = { concurrency: PIPELINED };
  protected database!: Database;
  protected readonly onlyReads: boolean;
  readonly #groupsCommits: boolean;
  readonly #params: Compiled[];

  constructor(readonly options: Options, readonly context: StepContext) {
    this.onlyReads = onlyReads(options.query, dialectOf(options));
    // A `timeout` is for each record.
    this.#groupsCommits = !this.onlyReads && options.url === undefined && context.step.timeout === undefined &&
      changesRows(options.query, "sqlite");
    this.#params = [...options.params.values()].map((expression) => compile(expression, context.scope));
  }

  async open(): Promise<void> {
    this.database = await openDatabase(this.options, this.onlyReads ? "read" : "write", placingIn(this.context.host));
    if (this.onlyReads) return;
    if (isSpared(this.options, this.context.plan)) this.database = undoing(this.database);
    await claimFor(this.database, this.context);
  }

  abstract process(batch: Batch, out: Output): Promise<void>;

  async close(): Promise<void> {
    await this.database?.close();
  }

  /** The function throws a `RecordError` for a row that fails. */
  protected bind(batch: Batch, out: Output): (row: number) => Params {
    const { params } = this.options, bound = this.#params.map((compiled) => compiled.bind(batch, out));
    if (Array.isArray(params)) return (row) => bound.map((evaluate) => evaluate(row));
    const names = [...params.keys()];
    return (row) => new Map(bound.map((evaluate, index) => [names[index], evaluate(row)]));
  }

  /** The function gives the whole result for the record at an index of the batch. It is called for each in turn. */
  protected asker(batch: Batch, out: Output): (index: number) => Promise<Rows> {
    const { database, options: { query } } = this, paramsOf = this.bind(batch, out);
    const alone = async (index: number) => {
      const params = paramsOf(batch.rows[index]);
      return await out.attempt((signal) => database.query(query, params, signal));
    };
    if (!this.#groupsCommits) return alone;
    const group = new GroupCommit(database, query, batch, paramsOf, out);
    return async (index) => await group.resultAt(index) ?? await alone(index);
  }
}

/** Gives each record its result as a field. */
export class Attacher extends Querier {
  constructor(options: Options, context: StepContext, readonly field: string, readonly isFirstOnly: boolean) {
    super(options, context);
  }

  async process(input: Batch, out: Output): Promise<void> {
    const batch = objectsOf(input, out), resultAt = this.asker(batch, out), { url } = this.options;
    const values = new Array<Value>(batch.backing.rowCount);
    const ask = async (index: number) => {
      const records = recordsOf(await resultAt(index));
      values[batch.rows[index]] = this.isFirstOnly ? records[0] ?? null : records;
    };
    // A `timeout` would count the wait behind the queries ahead.
    const width = url && this.onlyReads && this.context.step.timeout === undefined ? PIPELINED : 1;
    for (let first = 0, hasFailed = false; first < batch.size && !(hasFailed && out.isStrict); first += width) {
      const rows = Array.from(batch.rows.subarray(first, first + width));
      (await Promise.allSettled(rows.map((_, index) => ask(first + index)))).forEach((result, index) => {
        if (result.status === "fulfilled") return;
        out.fail(batch, rows[index], recordErrorOf(result.reason, this.context));
        hasFailed = true;
      });
    }
    const answered = batch.where((row) => values[row] !== undefined);
    await out.emit(answered.with(batch.match(this.field), new ValueColumn(values)));
  }
}

/** Makes a record of each row of each result, which may be of any size. */
export class Expander extends Querier {
  async process(batch: Batch, out: Output): Promise<void> {
    const partsAt = this.#parter(batch, out), results = new Results(batch), passed = new Set<number>();
    for (const [index, row] of batch.rows.entries()) {
      let count = 0;
      try {
        for await (const part of partsAt(index)) {
          if (part.columns.length === 0) passed.add(row);
          else results.add(part, row, count);
          count += part.rows.length;
          if (results.size >= BATCH_ROWS) await out.emit(results.take());
        }
        if (count === 0 && !passed.has(row)) out.filtered(1);
      } catch (cause) {
        const error = recordErrorOf(cause, this.context);
        results.dropFrom(row);
        // Once a failure that ends the run is reported, nothing more is sent on.
        if (out.isStrict) await this.#flush(results, passed, out);
        out.fail(batch, row, error);
        if (out.isStrict) return;
      }
    }
    await this.#flush(results, passed, out);
  }

  async #flush(results: Results, passed: Set<number>, out: Output): Promise<void> {
    if (passed.size > 0) await out.emit(results.input.where((row) => passed.has(row)));
    else if (results.columns) await out.emit(results.take());
  }

  /** As `asker`, with each result in parts. */
  #parter(batch: Batch, out: Output): (index: number) => AsyncGenerator<Rows> {
    // A statement that writes can't be run again to pass over its first rows.
    if (!this.onlyReads) {
      const resultAt = this.asker(batch, out);
      return async function* (index) {
        yield await resultAt(index);
      };
    }
    const { database, options: { query }, context: { host, step } } = this, paramsOf = this.bind(batch, out);
    return async function* (index) {
      const reading = new Reading(database, query, paramsOf(batch.rows[index]), host.mode === "serve" || !!step.retry);
      for await (const part of reading.parts(out.attempt)) yield rowsOf(part);
    };
  }
}

/** Rows that are yet to be sent on, and the records that they come from. */
class Results {
  columns?: Rows["columns"];
  #rows: Value[][] = [];
  #parents: number[] = [];
  #positions: number[] = [];

  constructor(readonly input: Batch) {}

  get size(): number {
    return this.#rows.length;
  }

  add({ columns, rows }: Rows, parent: number, firstPosition: number): void {
    this.columns = columns;
    rows.forEach((row, index) => {
      this.#rows.push(row);
      this.#parents.push(parent);
      this.#positions.push(firstPosition + index);
    });
  }

  /** Forgets the rows of the latest record. */
  dropFrom(parent: number): void {
    const kept = this.#parents.findLastIndex((each) => each !== parent) + 1;
    this.#rows.length = this.#parents.length = this.#positions.length = kept;
  }

  take(): Batch {
    const parents = this.#parents.splice(0), positions = this.#positions.splice(0), { lineage } = this.input;
    return batchOf(partOf({ columns: this.columns!, rows: this.#rows.splice(0) }), (row) => {
      const parent = lineage(parents[row]);
      return { ...parent, path: [...parent.path ?? [], positions[row]] };
    });
  }
}
