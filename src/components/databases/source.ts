import type { Address, Params, Placement } from "../../contracts/database.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { StepContext } from "../../contracts/context.ts";
import { opt } from "../../contracts/options.ts";
import type { Source } from "../../contracts/source.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { databasesOf } from "../../sql/mod.ts";
import { ADDRESS_OPTIONS, DATABASE_NAMES } from "../../sql/options.ts";
import { batchOf } from "../../sql/rows.ts";
import { checkQuery, paramsOption, queryOption } from "./query.ts";
import { ResumableCursor } from "./resumable_cursor.ts";

export default defineStep({
  kind: "source",
  type: "db",
  main: "query",
  summary: `Gives the rows of a query on ${DATABASE_NAMES}.`,
  details: "The rows are read by cursor, so the result may be of any size. See [databases](databases.md).",
  example: `{ kind: source, type: db, path: shop.db, query: "select * from orders where total > $1", params: [100] }`,
  options: { ...ADDRESS_OPTIONS, query: queryOption, params: paramsOption(opt.value(), "Values to bind") },
  check: checkQuery,
  // Only a run that retries or has checkpoints can read a result again.
  create: (options, context) =>
    querySource(options, context, "inline", context.folder !== undefined || context.step.retry !== undefined),
  // A slow query must not hold up requests and other flows.
  createStreaming: (options, context) => querySource(options, context, "thread", true),
});

function querySource(
  { query, params, ...address }: Address & { query: string; params: Params },
  { step, host }: StepContext,
  placement: Placement,
  mayRestart: boolean,
): Source {
  return {
    async *read({ position, attempt }) {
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
    },
  };
}
