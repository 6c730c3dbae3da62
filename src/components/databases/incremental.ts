import type { StepContext } from "../../contracts/context.ts";
import type { Address, Database, Params, Placement } from "../../contracts/database.ts";
import { opt } from "../../contracts/options.ts";
import type { SourceRun } from "../../contracts/source.ts";
import type { Batch } from "../../data/batch.ts";
import { countedLineage } from "../../data/lineage.ts";
import { isNumeric, numberFromJson } from "../../data/number.ts";
import { readIso } from "../../data/time/iso.ts";
import type { Value } from "../../data/value.ts";
import { parse } from "../../expr/parse.ts";
import { fieldPath } from "../../expr/syntax.ts";
import type { Dialect } from "../../sql/dialect.ts";
import { DATE, INSTANT, LOCAL_TIME } from "../../sql/kinds.ts";
import { databasesOf, dialectOf } from "../../sql/mod.ts";
import { batchOf, chunkOf } from "../../sql/rows.ts";
import { onlyReads, tokensOf, withoutEnd } from "../../sql/statement.ts";
import { SoharaError } from "../../util/errors.ts";
import { BOOKMARK, type Incremental, INCREMENTAL_SUMMARY, incrementalFields } from "../incremental/options.ts";
import type { Subject } from "../incremental/origin.ts";
import { justBefore, type Point } from "../incremental/point.ts";
import type { Portion, Reader } from "../incremental/sync.ts";
import { ResumableCursor } from "./resumable_cursor.ts";

export const incrementalOption = opt.object(incrementalFields, INCREMENTAL_SUMMARY).optional();

interface Options extends Address {
  query: string;
  params: Map<string, unknown> | unknown[];
  incremental?: Incremental;
}

interface ReaderSettings {
  placement: Placement;
  /** See `ResumableCursor`. */
  mayRestart: boolean;
  paramsOf(input: Batch): Params;
  /** The params as the flow has them. */
  spelling: string;
}

/** A transaction takes its times when it begins, and may commit after a sync has read later ones. */
const DEFAULT_LOOKBACK = 60_000;
/** How many rows are looked at to learn how a column spells its values. */
const SAMPLE_ROWS = 100;
/** No zone's clock is further behind UTC. */
const MOST_BEHIND = 12 * 3_600_000;

/** Gives the params that the statement will have. */
export function checkIncremental(options: Options): Options["params"] {
  const { query, params, incremental } = options, dialect = dialectOf(options);
  if (!incremental) return params;
  if (!onlyReads(query, dialect)) throw new SoharaError("`incremental` is for a query that only reads");
  if (outerWords(query, dialect).some((word) => word === "limit" || word === "fetch")) {
    throw new SoharaError("`incremental` would never get to the rows past the query's limit, so take that out");
  }
  if (!namesBookmark(options)) return params;
  if (Array.isArray(params) && params.length > 0) {
    throw new SoharaError(`beside :${BOOKMARK} the other params need names too, so give \`params\` as a mapping`);
  }
  if (incremental.start === undefined) {
    throw new SoharaError(`:${BOOKMARK} needs a value for the first sync; give \`incremental\` a \`start\``);
  }
  return new Map(Array.isArray(params) ? [] : params).set(BOOKMARK, null);
}

/** Runs a query for its rows from the bookmark on. The database only narrows them down, and may give too many. */
export class QueryReader implements Reader {
  readonly isPaged = false;
  readonly defaultLookback = DEFAULT_LOOKBACK;
  readonly subject: Subject;
  readonly #dialect: Dialect;
  #database!: Database;

  constructor(readonly options: Options, readonly context: StepContext, readonly settings: ReaderSettings) {
    const { path, url, query } = options, words = outerWords(query, this.#dialect = dialectOf(options));
    const database = url?.replace(/^.*?\/\/([^/]*@)?|\?.*/g, "") ?? path!.replace(`${context.plan.folder}/`, "");
    const table = /(?:^| )from ((?:\S+ \. )*\S+)/.exec(words.join(" "))?.[1].replace(/[ "`]/g, "");
    this.subject = { place: table ? `${table} in ${database}` : database, details: [query, settings.spelling] };
  }

  async open(): Promise<void> {
    this.#database = await databasesOf(this.context.host).open(this.options, "read", this.settings.placement);
  }

  async close(): Promise<void> {
    await this.#database?.close();
  }

  async *read(input: Batch, since: Point | undefined, attempt: SourceRun["attempt"]): AsyncGenerator<Portion> {
    const { step, host } = this.context, given = this.settings.paramsOf(input);
    const [query, params] = since ? await this.#narrowed(given, since, attempt) : [this.options.query, given];
    for await (
      const chunk of new ResumableCursor(this.#database, query, params, this.settings.mayRestart).chunks(attempt)
    ) {
      yield { batch: batchOf(chunk, countedLineage(step.id, 0, host.clock.now())) };
    }
  }

  async #narrowed(params: Params, since: Point, attempt: SourceRun["attempt"]): Promise<[string, Params]> {
    const { query, incremental } = this.options, dialect = this.#dialect;
    const named = (value: Value) => new Map(Array.isArray(params) ? [] : params).set(BOOKMARK, value);
    if (namesBookmark(this.options)) return [query, named(justBefore(since))];
    const path = fieldPath(parse(incremental!.field.source, { vars: this.context.step.vars, hasState: true }));
    if (path?.length !== 1) return [query, params];

    const rows = `SELECT * FROM (${withoutEnd(query, dialect)}) AS incremental`;
    const sample = await attempt((signal) => this.#database.query(`${rows} LIMIT ${SAMPLE_ROWS}`, params, signal));
    const name = batchOf(chunkOf(sample), countedLineage("", 0, 0)).match(path[0]);
    const index = sample.columns.findIndex((column) => column.name === name);
    if (index < 0) return [query, params];
    const example = sample.rows.find((row) => row[index] !== null && row[index] !== "")?.[index];
    const least = leastOf(since, sample.columns[index].kinds, example ?? null);
    if (least === undefined) return [query, params];

    const isList = Array.isArray(params) && params.length > 0, column = dialect.quote(name);
    const hasNumbers = tokensOf(query, dialect).some(([token]) => /^[$?]\d/.test(token));
    const placeholder = !isList ? `:${BOOKMARK}` : hasNumbers ? `$${params.length + 1}` : "?";
    // Empty text and MySQL's zero date come before the year 1.
    const hasNoValue = `${column} IS NULL${since.kind === "time" ? ` OR ${column} < '0001-01-01'` : ""}`;
    return [`${rows} WHERE ${column} >= ${placeholder} OR ${hasNoValue}`, isList ? [...params, least] : named(least)];
  }
}

/** A value that the database puts at or before all those from `since` on, if it can be trusted to order the column. */
function leastOf({ kind, rank, value }: Point, kinds: number, example: Value): Value | undefined {
  if (kind === "number") return isNumeric(example) ? numberFromJson(String(value).replace(/^0+\B/, "")) : undefined;
  if (kind !== "time") return undefined;
  const time = (before: number) => new Date(rank as number - before).toISOString();
  if (kinds === INSTANT || kinds === LOCAL_TIME) return `${time(0).slice(0, 19)}Z`;
  if (kinds === DATE) return time(0).slice(0, 10);
  // Text is compared by its letters, and only its day is spelt alike whatever the offset and the separator.
  return typeof example === "string" && readIso(example) ? time(MOST_BEHIND).slice(0, 10) : undefined;
}

function namesBookmark(options: Options): boolean {
  return tokensOf(options.query, dialectOf(options)).some(([token]) => token === `:${BOOKMARK}`);
}

/** The tokens outside brackets, in lower case. */
function outerWords(query: string, dialect: Dialect): string[] {
  let depth = 0;
  return tokensOf(query, dialect).map(([token]) => token.toLowerCase())
    .filter((token) => (token === "(" ? depth++ : token === ")" ? --depth : depth) === 0);
}
