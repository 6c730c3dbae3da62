import { LOG_LEVELS } from "../../contracts/context.ts";
import { toJson } from "../../data/json_write.ts";
import { maskCredentials, maskRecord } from "../../data/masking.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { visitRows } from "../../expr/rows.ts";
import { compileTemplate } from "../../expr/template.ts";

export default defineStep({
  kind: "sink",
  type: "log",
  main: "format",
  summary: "Writes each record to the log, on stderr.",
  details: "Secrets and [credentials](stored-records.md#credentials) are masked.",
  example: `{ type: log, level: warn, format: "\${name} is \${age}" }`,
  options: {
    level: opt.choice(LOG_LEVELS, "The level of the entries.").default("info"),
    format: opt.template("The text of an entry. With `json`, it is the whole record.").default("json"),
  },
  isStateless: true,
  create({ level, format }, context): Operator {
    const template = compileTemplate(format, context.scope);
    return {
      process(batch, out) {
        const textOf = template.constant === "json" ? undefined : template.bind(batch, out);
        // The log itself masks what it can tell from the text alone.
        const render = (row: number) =>
          textOf
            ? maskCredentials(textOf(row), batch.record(row), batch.lineage(row))
            : toJson(maskRecord(batch.record(row), batch.lineage(row), (text) => text));
        visitRows(batch, out, (row) => context.log(level, render(row)));
      },
    };
  },
});
