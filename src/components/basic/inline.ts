import { Batch } from "../../data/batch.ts";
import { countedLineage } from "../../data/lineage.ts";
import { opt } from "../../contracts/options.ts";
import type { SourceRun } from "../../contracts/source.ts";
import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "source",
  type: "inline",
  main: "records",
  summary: "Gives the records written in the flow.",
  example: "{ type: inline, records: [{ name: Ada, age: 36 }, { name: Ben, age: 12 }] }",
  options: { records: opt.list(opt.value(), "The records.") },
  create: ({ records }, { step, host }) => ({
    *read({ position }: SourceRun) {
      if (position !== undefined) return;
      yield { batch: Batch.of(records, countedLineage(step.id, 0, host.clock.now())), position: records.length };
    },
  }),
});
