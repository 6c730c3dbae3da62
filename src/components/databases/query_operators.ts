import type { Address, Database, Params, Rows } from "../../contracts/database.ts";
import type { CallsOut } from "../../contracts/capabilities.ts";
import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Expression } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { type Output, type Report, SILENT_REPORT } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { compile } from "../../expr/compile.ts";
import { objectsOf } from "../../expr/rows.ts";
import { databasesOf, dialectOf } from "../../sql/mod.ts";
import { batchOf, chunkOf, recordsOf, rowsOf } from "../../sql/rows.ts";
import { changesRows, onlyReads } from "../../sql/statement.ts";
import { RecordError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import type { Incremental } from "../incremental/options.ts";
import { IncrementalTransform } from "../incremental/transform.ts";
import { GroupCommit } from "./group_commit.ts";
import { QueryReader } from "./incremental.ts";
import { type ErrorHandler, placementOf } from "./query.ts";
import { ResumableCursor } from "./resumable_cursor.ts";

interface Options extends Address {
  query: string;
  params: Map<string, Expression> | Expression[];
  as?: string;
  first: boolean;
  incremental?: Incremental;
}

interface QuerySettings {
  isServed: boolean;
  /** A query may be run again after it has given some rows. See `ResumableCursor`. */
  mayRestart: boolean;
  errorOf: ErrorHandler;
}

/** How many records a server lets the step work on at once. */
const CONCURRENCY = 64;

export function queryOperator(options: Options, context: StepContext, settings: QuerySettings): Operator {
  const { incremental, params } = options, { isServed, mayRestart, errorOf } = settings;
  if (!incremental) return new (options.as === undefined ? EmitRows : AttachRows)(options, context, settings);
  const bind = paramsBinder(params, context);
  const reader = new QueryReader(options, context, {
    placement: placementOf(isServed),
    // A server tries the whole record again.
    mayRestart: mayRestart && !isServed,
    paramsOf: (input) => bind(input, SILENT_REPORT)(input.rows[0]),
    spelling: [...params.values()].map(({ source }) => source).join("\n"),
  });
  return new IncrementalTransform(incremental, reader, context, isServed, errorOf);
}

/** The innermost function throws a `RecordError` for a row that fails. */
function paramsBinder(
  params: Options["params"],
  { scope }: StepContext,
): (batch: Batch, report: Report) => (row: number) => Params {
  const compiled = [...params.values()].map((expression) => compile(expression, scope));
  return (batch, report) => {
    const bound = compiled.map((each) => each.bind(batch, report));
    if (Array.isArray(params)) return (row) => bound.map((evaluate) => evaluate(row));
    const names = [...params.keys()];
    return (row) => new Map(bound.map((evaluate, index) => [names[index], evaluate(row)]));
  };
}

/** What both forms of the `db` transform share. */
abstract class QueryOperator implements Operator, CallsOut {
  readonly calls = { concurrency: CONCURRENCY };
  protected database!: Database;
  protected readonly onlyReads: boolean;
  protected readonly pipelineDepth: number = 1;
  readonly #beginGroupCommit?: string;
  /** It is set for a statement that may begin a transaction, which no other record's statement must join. */
  readonly #turns?: Mutex;
  protected readonly bind: ReturnType<typeof paramsBinder>;

  constructor(readonly options: Options, readonly context: StepContext, readonly settings: QuerySettings) {
    const dialect = dialectOf(options);
    this.onlyReads = onlyReads(options.query, dialect);
    // A `timeout` is for each record, and must not count the wait for other records.
    if (context.step.timeout === undefined) {
      if (this.onlyReads) this.pipelineDepth = dialect.pipelineDepth;
      else if (changesRows(options.query, dialect)) this.#beginGroupCommit = dialect.beginGroupCommit;
    }
    if (!this.onlyReads && !changesRows(options.query, dialect)) this.#turns = new Mutex();
    this.bind = paramsBinder(options.params, context);
  }

  async open(): Promise<void> {
    const access = this.onlyReads ? "read" : "write";
    this.database = await databasesOf(this.context.host).open(
      this.options,
      access,
      placementOf(this.settings.isServed),
    );
    if (!this.onlyReads) await this.database.prepareToWrite?.();
  }

  abstract process(batch: Batch, out: Output): Promise<void>;

  async close(): Promise<void> {
    await this.database?.close();
  }

  /** The function gives the whole result for the record at an index of the batch. It is called for each index in order. */
  protected resultGetter(batch: Batch, out: Output): (index: number) => Promise<Rows> {
    const { database, options: { query } } = this, paramsOf = this.bind(batch, out);
    const alone = async (index: number) => {
      const params = paramsOf(batch.rows[index]);
      return await out.attempt((signal) => this.#query(params, signal));
    };
    if (!this.#beginGroupCommit) return alone;
    const group = new GroupCommit(database, this.#beginGroupCommit, query, batch, paramsOf, out);
    return async (index) => await group.resultAt(index) ?? await alone(index);
  }

  #query(params: Params, signal: AbortSignal): Promise<Rows> {
    const { database } = this, query = () => database.query(this.options.query, params, signal);
    if (!this.#turns) return query();
    return this.#turns.run(async () => {
      signal.throwIfAborted();
      const result = await query().catch(async (error) => {
        await database.rollBack();
        throw error;
      });
      if (!await database.rollBack()) return result;
      throw new RecordError(
        "the query left a transaction open, so it was rolled back. Commit in the same procedure, or use a script",
      );
    });
  }
}

/** Gives each record its result as a field. */
class AttachRows extends QueryOperator {
  async process(input: Batch, out: Output): Promise<void> {
    const batch = objectsOf(input, out), resultAt = this.resultGetter(batch, out), width = this.pipelineDepth;
    const values = new Array<Value>(batch.backing.rowCount);
    const ask = async (index: number) => {
      const records = recordsOf(await resultAt(index));
      values[batch.rows[index]] = this.options.first ? records[0] ?? null : records;
    };
    for (let first = 0, hasFailed = false; first < batch.size && !(hasFailed && out.isStrict); first += width) {
      const rows = Array.from(batch.rows.subarray(first, first + width));
      (await Promise.allSettled(rows.map((_, index) => ask(first + index)))).forEach((result, index) => {
        if (result.status === "fulfilled") return;
        out.fail(batch, rows[index], this.settings.errorOf(result.reason));
        hasFailed = true;
      });
    }
    const answered = batch.where((row) => values[row] !== undefined);
    await out.emit(answered.with(batch.match(this.options.as!), new ValueColumn(values)));
  }
}

/** Makes a record of each row of each result, which may be of any size. */
class EmitRows extends QueryOperator {
  async process(batch: Batch, out: Output): Promise<void> {
    const chunksAt = this.#chunkGetter(batch, out), results = new Results(batch), passed = new Set<number>();
    for (const [index, row] of batch.rows.entries()) {
      let count = 0;
      try {
        for await (const chunk of chunksAt(index)) {
          if (chunk.columns.length === 0) passed.add(row);
          else results.add(chunk, row, count);
          count += chunk.rows.length;
          if (results.size >= BATCH_ROWS) await out.emit(results.take());
        }
        if (count === 0 && !passed.has(row)) out.filtered(1);
      } catch (cause) {
        const error = this.settings.errorOf(cause);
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

  /** As `resultGetter`, with each result in chunks. */
  #chunkGetter(batch: Batch, out: Output): (index: number) => AsyncGenerator<Rows> {
    // A statement that writes can't be run again to skip its first rows.
    if (!this.onlyReads) {
      const resultAt = this.resultGetter(batch, out);
      return async function* (index) {
        yield await resultAt(index);
      };
    }
    const { database, options: { query }, settings } = this, paramsOf = this.bind(batch, out);
    return async function* (index) {
      const cursor = new ResumableCursor(database, query, paramsOf(batch.rows[index]), settings.mayRestart);
      for await (const chunk of cursor.chunks(out.attempt)) yield rowsOf(chunk);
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
    return batchOf(chunkOf({ columns: this.columns!, rows: this.#rows.splice(0) }), (row) => {
      const parent = lineage(parents[row]);
      return { ...parent, path: [...parent.path ?? [], positions[row]] };
    });
  }
}
