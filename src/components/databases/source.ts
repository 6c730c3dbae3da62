import { countedLineage } from "../../data/lineage.ts";
import { opt } from "../../contracts/options.ts";
import type { SourceRun } from "../../contracts/source.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { openDatabase } from "../../sql/database.ts";
import { ADDRESS_OPTIONS } from "../../sql/options.ts";
import { batchOf } from "../../sql/rows.ts";
import { checkQuery, paramsOption, placingIn, queryOption } from "./query.ts";
import { Reading } from "./reading.ts";

export default defineStep({
  kind: "source",
  type: "db",
  summary: "Gives the rows of a query on SQLite or PostgreSQL.",
  details: "The rows are read by cursor, so the result may be of any size. See [databases](connectors.md#databases).",
  example: `{ kind: source, type: db, path: shop.db, query: "select * from orders where total > $1", params: [100] }`,
  options: { ...ADDRESS_OPTIONS, query: queryOption, params: paramsOption(opt.value(), "Values to bind") },
  check: checkQuery,
  create: ({ query, params, ...address }, { step, host, state }) => ({
    async *read({ position, attempt }: SourceRun) {
      const [count = 0, digest = ""] = (position ?? []) as [number?, string?];
      const mayRestart = state.isDurable || host.mode === "serve" || step.retry !== undefined;
      const database = await openDatabase(address, "read", placingIn(host));
      try {
        const reading = new Reading(database, query, params, mayRestart, { count, digest });
        for await (const part of reading.parts(attempt)) {
          const { count, digest } = reading.progress;
          const lineage = countedLineage(step.id, count - part.size, host.clock.now());
          yield { batch: batchOf(part, lineage), position: [count, digest] };
        }
      } finally {
        await database.close();
      }
    },
  }),
});
