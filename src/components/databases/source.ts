import type { Address, Params, Placement } from "../../contracts/database.ts";
import { toJson } from "../../data/json_write.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { StepContext } from "../../contracts/context.ts";
import { opt } from "../../contracts/options.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { databasesOf } from "../../sql/mod.ts";
import { ADDRESS_OPTIONS, DATABASE_NAMES } from "../../sql/options.ts";
import { batchOf } from "../../sql/rows.ts";
import { type Incremental, keepsBookmark } from "../incremental/options.ts";
import { pollIntervalOption, polls, wholePoll } from "../incremental/polling.ts";
import { IncrementalSource } from "../incremental/source.ts";
import { checkIncremental, incrementalOption, QueryReader } from "./incremental.ts";
import { checkQuery, paramsOption, placementOf, queryOption } from "./query.ts";
import { ResumableCursor } from "./resumable_cursor.ts";

export default defineStep({
  kind: "source",
  type: "db",
  main: "query",
  summary: `Gives the rows of a query on ${DATABASE_NAMES}.`,
  details: "The rows are read by cursor, so the result may be of any size. See [databases](databases.md).",
  example: `{ kind: source, type: db, path: shop.db, query: "select * from orders where total > $1", params: [100] }`,
  options: {
    ...ADDRESS_OPTIONS,
    query: queryOption,
    params: paramsOption(opt.value(), "Values to bind"),
    poll_interval: pollIntervalOption,
    incremental: incrementalOption,
  },
  check: (options) => checkQuery({ ...options, params: checkIncremental(options) }),
  keepsBookmark,
  create: (options, context) => dbSource(options, context, false),
  createStreaming: (options, context) => dbSource(options, context, true),
});

interface Options extends Address {
  query: string;
  params: Params;
  poll_interval?: number;
  incremental?: Incremental;
}

function dbSource(options: Options, context: StepContext, isServed: boolean): Source {
  const { params, poll_interval, incremental } = options;
  const placement = placementOf(isServed), mayRetry = isServed || context.step.retry !== undefined;
  if (incremental) {
    const settings = { placement, mayRestart: mayRetry, paramsOf: () => params, spelling: toJson(params) };
    return new IncrementalSource(options, new QueryReader(options, context, settings), context, isServed);
  }
  // Only a run that retries or has checkpoints can read a result again.
  const read = (run: Pick<SourceRun, "position" | "attempt">) =>
    resultOf(options, context, run, placement, mayRetry || context.folder !== undefined);
  if (poll_interval === undefined) return { read };
  return {
    isEndless: true,
    read: ({ attempt }) => polls(poll_interval, context, (timestamp) => wholePoll(read({ attempt }), timestamp)),
  };
}

async function* resultOf(
  { query, params, ...address }: Options,
  { step, host }: StepContext,
  { position, attempt }: Pick<SourceRun, "position" | "attempt">,
  placement: Placement,
  mayRestart: boolean,
): AsyncGenerator<Piece> {
  const [count = 0, digest = ""] = (position ?? []) as [number?, string?];
  const database = await databasesOf(host).open(address, "read", placement);
  try {
    const cursor = new ResumableCursor(database, query, params, mayRestart, { count, digest });
    for await (const chunk of cursor.chunks(attempt)) {
      const { count, digest } = cursor.progress;
      const lineage = countedLineage(step.id, count - chunk.size, host.clock.now());
      yield { batch: batchOf(chunk, lineage), position: [count, digest] };
    }
  } finally {
    await database.close();
  }
}
