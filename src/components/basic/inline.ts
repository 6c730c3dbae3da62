import { Batch } from "../../core/batch.ts";
import { countedLineage } from "../../core/lineage.ts";
import { opt } from "../../core/options.ts";
import type { SourceRun } from "../../core/source.ts";
import { defineStep } from "../../core/step.ts";

export default defineStep({
  kind: "source",
  type: "inline",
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
